"""How well recall finds answers (`python -m benchmarks.recall FILE`), and how fast (`.scale`)."""
