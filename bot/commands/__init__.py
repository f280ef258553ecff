"""Chat commands. Each module holds one topic, and each command is declared once for every platform."""
