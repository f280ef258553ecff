"""The plugin API: all that a plugin needs to import. See docs/extending/plugins.md."""

from bot.chat.context.source import Material
from bot.chat.delivery.hooks import ReplyEvent
from bot.chat.generation.run import Outcome
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import InForm
from bot.config.setting_types import Choice, Switch, Text, WholeNumber
from bot.core.platform.protocol import Button
from bot.plugins.plugin import Plugin
from locales import Refusal
from repositories.messages.message_data import MISSING, Namespace, rename_keys
from repositories.records import Role
from tools.context import TurnContext
from tools.tool import Tool, ToolSpec

__all__ = [
    "MISSING",
    "Button",
    "Call",
    "Choice",
    "InForm",
    "Material",
    "Namespace",
    "Outcome",
    "Plugin",
    "Refusal",
    "Reply",
    "ReplyEvent",
    "Role",
    "Switch",
    "Text",
    "Tool",
    "ToolSpec",
    "TurnContext",
    "WholeNumber",
    "rename_keys",
]
