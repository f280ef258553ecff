"""What the tools that make pictures and speech share."""
