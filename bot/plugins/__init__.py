"""The plugin API: all that a plugin needs to import. See docs/extending/plugins.md."""

from bot.chat.admission.message_hooks import IncomingText, MessageEvent
from bot.chat.context.source import ContextSource, Material
from bot.chat.delivery.hooks import ReplyEvent
from bot.chat.delivery.reply_filters import DraftReply
from bot.chat.generation.run import Outcome
from bot.chat.plugin_hooks import Veto
from bot.chat.plugin_schedules import ScheduleEvent
from bot.commands.framework.call import Call, CommandForm, FormField, Reply
from bot.commands.framework.declaration import Command, InForm
from bot.config.setting import Setting, SettingOrigin, Settings
from bot.config.setting_types import Choice, SettingType, Switch, Text, WholeNumber
from bot.core.formatting.splitting import utf16_length
from bot.core.formatting.tables import flatten_tables
from bot.core.log import Log
from bot.core.messages import (
    BotAddressedBy,
    ChannelInfo,
    ChatWorkspace,
    CommandCaller,
    IncomingMessage,
    MessageExtra,
    MessageExtraKind,
    ThreadInfo,
    poll_extra,
)
from bot.core.platform.actions import Capabilities, PlatformActions
from bot.core.platform.errors import (
    ConversationGone,
    MessageGone,
    MessageNotSent,
    PlatformError,
    PlatformRefused,
    PlatformUnavailable,
)
from bot.core.platform.protocol import Button, PlatformTraits, SupportsPing
from bot.core.platform.roles import HasChatAdmins, KnowsAdmins
from bot.core.platform.topics import ConversationTopic, HasTopics
from bot.core.prompt import PromptImage, PromptMessage, ToolCall
from bot.core.uploads import Upload
from bot.plugins.chat import Chat
from bot.plugins.platform_inbox import PlatformInbox
from bot.plugins.platform_spec import PlatformContext, PlatformSettings, PlatformState, Variable
from bot.plugins.plugin import Plugin
from bot.plugins.text_platform import TextPlatform
from bot.providers.catalogue import ModelInfo
from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.function_model import ProviderCall
from bot.providers.model import Completion, FinishReason, ModelRequest, TokenUsage
from bot.providers.streaming import ModelEndpoint
from bot.transfer.chat_log import ImportedChat, ImportedMessage, ImportedReaction
from bot.transfer.json_stream import JsonStream
from locales import Refusal, SetupError, Texts
from repositories.db.database import StorageError
from repositories.groups.conversations import Conversation
from repositories.groups.plugin_data import MemberValue, PluginStore
from repositories.memory.lists import ItemState
from repositories.messages.media import MediaRepository
from repositories.messages.message_data import MISSING, MessageDataStore, Namespace, rename_keys
from repositories.messages.reactions import ReactionAction, ReactionChange
from repositories.records import AuthorKind, Member, Message, Poll, ReactionCount, ReactionKind, Role, TimelinePosition
from tools.chat import Ability, ChatActions, ChatActionTarget, OutgoingFile
from tools.context import (
    BillingRate,
    DeclaredSetting,
    MemoryAccess,
    SettingsView,
    ToolBudget,
    TurnContext,
    UnbilledRefusal,
)
from tools.guard import Guard
from tools.tool import Tool, ToolSpec

__all__ = [
    "MISSING",
    "Ability",
    "AuthorKind",
    "BillingRate",
    "BotAddressedBy",
    "Button",
    "Call",
    "Capabilities",
    "ChannelInfo",
    "Chat",
    "ChatActionTarget",
    "ChatActions",
    "ChatWorkspace",
    "Choice",
    "Command",
    "CommandCaller",
    "CommandForm",
    "Completion",
    "ContextSource",
    "Conversation",
    "ConversationGone",
    "ConversationTopic",
    "DeclaredSetting",
    "DraftReply",
    "FinishReason",
    "FormField",
    "Guard",
    "HasChatAdmins",
    "HasTopics",
    "ImportedChat",
    "ImportedMessage",
    "ImportedReaction",
    "InForm",
    "IncomingMessage",
    "IncomingText",
    "ItemState",
    "JsonStream",
    "KnowsAdmins",
    "Log",
    "Material",
    "MediaRepository",
    "Member",
    "MemberValue",
    "MemoryAccess",
    "Message",
    "MessageDataStore",
    "MessageEvent",
    "MessageExtra",
    "MessageExtraKind",
    "MessageGone",
    "MessageNotSent",
    "ModelEndpoint",
    "ModelError",
    "ModelErrorKind",
    "ModelInfo",
    "ModelRequest",
    "Namespace",
    "Outcome",
    "OutgoingFile",
    "PlatformActions",
    "PlatformContext",
    "PlatformError",
    "PlatformInbox",
    "PlatformRefused",
    "PlatformSettings",
    "PlatformState",
    "PlatformTraits",
    "PlatformUnavailable",
    "Plugin",
    "PluginStore",
    "Poll",
    "PromptImage",
    "PromptMessage",
    "ProviderCall",
    "ReactionAction",
    "ReactionChange",
    "ReactionCount",
    "ReactionKind",
    "Refusal",
    "Reply",
    "ReplyEvent",
    "Role",
    "ScheduleEvent",
    "Setting",
    "SettingOrigin",
    "SettingType",
    "Settings",
    "SettingsView",
    "SetupError",
    "StorageError",
    "SupportsPing",
    "Switch",
    "Text",
    "TextPlatform",
    "Texts",
    "ThreadInfo",
    "TimelinePosition",
    "TokenUsage",
    "Tool",
    "ToolBudget",
    "ToolCall",
    "ToolSpec",
    "TurnContext",
    "UnbilledRefusal",
    "Upload",
    "Variable",
    "Veto",
    "WholeNumber",
    "flatten_tables",
    "poll_extra",
    "rename_keys",
    "utf16_length",
]
