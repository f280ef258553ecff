"""Clients for language models, embeddings and transcription, with retries, fallbacks and budgets."""
