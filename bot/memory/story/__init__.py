"""Finds scene breaks and writes recaps, which keep a long story coherent once its beginning has left the window."""
