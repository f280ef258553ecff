"""What the whole bot costs, seen from outside."""
