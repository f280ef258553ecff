"""The generation stage, which calls the model and runs its tools."""
