"""The context stage, which builds the prompt from a list of sources under one token budget."""
