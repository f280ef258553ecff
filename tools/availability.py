"""Decides whether a tool may be offered in a turn. No other filter does."""

from tools.context import TurnContext
from tools.tool import Tool


def why_unavailable(tool: Tool, turn: TurnContext) -> str | None:
    """Return the key of a text that says why the tool may not be offered, or None if it may."""
    if tool.spec.name in turn.disabled_tools or (tool.switch and not turn.settings[tool.switch]):
        return "tools.withheld.settings"
    if turn.role < tool.role:
        return "tools.withheld.role"
    if tool.spec.name in turn.forbidden_tools:
        return "tools.withheld.access"
    if tool.platforms is not None and turn.platform not in tool.platforms:
        return "tools.withheld.platform"
    if not turn.model_calls_tools:
        return "tools.withheld.model"
    if tool.is_paid and not turn.spending.has_room:
        return "tools.withheld.budget"
    return None
