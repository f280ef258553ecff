"""Chat commands: one module a topic, each command declared once for every platform."""
