"""Turns incoming messages into replies. `pipeline.Pipeline.handle` names every stage."""
