"""Holds the tools that the model can call. They go registry -> availability -> assembly -> execution."""

from tools.chat import Ability, OutgoingFile

__all__ = ["Ability", "OutgoingFile"]
