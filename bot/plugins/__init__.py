"""The plugin API: all that a plugin needs to import. See docs/extending/plugins.md."""

from bot.chat.admission.message_hooks import IncomingText, MessageEvent
from bot.chat.context.source import Material
from bot.chat.delivery.hooks import ReplyEvent
from bot.chat.delivery.reply_filters import DraftReply
from bot.chat.generation.run import Outcome
from bot.chat.plugin_hooks import Veto
from bot.chat.plugin_schedules import ScheduleEvent
from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import InForm
from bot.config.setting import Setting, Settings
from bot.config.setting_types import Choice, Switch, Text, WholeNumber
from bot.core.messages import CommandCaller
from bot.core.platform.protocol import Button
from bot.plugins.chat import Chat
from bot.plugins.plugin import Plugin
from locales import Refusal, Texts
from repositories.groups.plugin_data import MemberValue, PluginStore
from repositories.messages.message_data import MISSING, MessageDataStore, Namespace, rename_keys
from repositories.records import AuthorKind, Member, Message, Role
from tools.chat import Ability, ChatActions, OutgoingFile
from tools.context import BillingRate, TurnContext
from tools.guard import Guard
from tools.tool import Tool, ToolSpec

__all__ = [
    "MISSING",
    "Ability",
    "AuthorKind",
    "BillingRate",
    "Button",
    "Call",
    "Chat",
    "ChatActions",
    "Choice",
    "CommandCaller",
    "DraftReply",
    "Guard",
    "InForm",
    "IncomingText",
    "Material",
    "Member",
    "MemberValue",
    "Message",
    "MessageDataStore",
    "MessageEvent",
    "Namespace",
    "Outcome",
    "OutgoingFile",
    "Plugin",
    "PluginStore",
    "Refusal",
    "Reply",
    "ReplyEvent",
    "Role",
    "ScheduleEvent",
    "Setting",
    "Settings",
    "Switch",
    "Text",
    "Texts",
    "Tool",
    "ToolSpec",
    "TurnContext",
    "Veto",
    "WholeNumber",
    "rename_keys",
]
