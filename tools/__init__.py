"""Holds the tools that the model can call. Start at `tool.py` for the base class, and `registry.py` for their use."""

from tools.chat import Ability, OutgoingFile

__all__ = ["Ability", "OutgoingFile"]
