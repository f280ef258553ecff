"""The context stage: a list of sources under one token budget."""
