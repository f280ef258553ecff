"""Platform-neutral messages and prompts, the interfaces of a platform, text handling, and small shared primitives."""
