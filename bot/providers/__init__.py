"""Model back ends, on one streaming base."""
