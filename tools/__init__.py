"""What the model can call: registry -> availability -> assembly -> execution."""

from tools.chat import Ability, OutgoingFile

__all__ = ["Ability", "OutgoingFile"]
