"""The reads and writes of exports and imports."""
