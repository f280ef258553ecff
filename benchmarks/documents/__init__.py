"""Measures how often the passage that answers a question is found among a group's documents."""
