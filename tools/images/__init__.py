"""`generate_image` and its back ends."""
