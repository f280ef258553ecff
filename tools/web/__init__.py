"""The tools that reach the web. Each is one tool to the model, over a chain of engines."""
