"""Scenes and recaps: what keeps a long story coherent once its beginning has left the window."""
