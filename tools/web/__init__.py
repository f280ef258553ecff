"""Holds the tools that reach the web. Each is one tool to the model, and tries a chain of engines."""
