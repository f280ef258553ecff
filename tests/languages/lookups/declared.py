"""Says where the variable part of a key is declared, for the keys that the source alone does not spell out."""

from bot.chat.admission.access import rules
from bot.commands.admin.access_view import LISTS
from bot.commands.built_in import built_in_commands
from bot.commands.framework.pickers import PickerValue
from bot.config.chat import ReplyMode
from bot.config.registry import built_in_settings
from bot.config.setting import SettingOrigin
from bot.core.messages import network_of
from bot.providers.errors import ModelErrorKind
from bot.providers.registry import PROVIDERS
from bot.transfer.formats import BUILT_IN_FORMATS
from bot.transfer.report import TAVERN_FORMATS
from bot.web.api.built_in import built_in_routes
from repositories.memory.scene_recaps import DEFECTS
from repositories.records import AdmissionVerdict
from repositories.spending.records import Period
from repositories.transfer.import_checks import MEASURES
from tools.images.tool import ImageFeature

# Only what the source spells out of these is checked: the rest comes from SQL, or is passed on as a plain `str`.
PARTLY_KNOWN = {
    "*",  # a whole key, which is checked where it is written
    "commands.privacy.view.item.*",
    "commands.why.rule.*",
    "memory.edited.*",
    "operator.doctor.check.*",
    "reminders.doubt.*",
    "transfer.field.*",
    "transfer.left_out.*",
    "transfer.part.*",
    "transfer.remark.*",
    "transfer.remark.sillytavern.*",
    "transfer.remark.telegram.*",
    "transfer.visibility.*",
    "web.absent.*",
    "web.doctor.advice.*",
}
# The types allow these, and the code never gets there.
NEVER_ASKED_FOR = {
    "attachments.line.unknown",  # such a file has no text
    "commands.access.view.where.admins",  # with no rules, every channel is allowed
    "commands.errors.needs_member",  # nobody is less
    *(f"commands.usage.withheld.{unit}" for unit in ("paid_calls", "seconds")),  # limits of a group only
    "commands.why.rule.edited",  # told to listeners, and not stored
    *(f"dashboard.overview.each.{unit}" for unit in ("paid_calls", "seconds")),  # limits of a group only
    "dashboard.settings.origin.default",  # it gets no badge
    # Nobody sets or lists a plugin's post.
    *(f"{each}.post" for each in ("commands.remind.list", "reminders.group_full", "reminders.set", "reminders.window")),
    "mcp.client",  # a logger
    "models.fault.over_budget",  # a trial of a key is not metered
    *(f"setup.key_page.{server}" for server in ("lmstudio", "local", "ollama")),  # not hosted
    *(f"web.absent.{engine}" for engine in ("builtin", "ddgs", "duckduckgo", "none")),  # they need no setting up
    "web.doctor.advice.none",
}


def declared_parts(finder):
    """For each key with a `*`, what can stand there. A tuple fills several."""
    commands, routes = {".".join(each.path): each for each in built_in_commands()}, built_in_routes()
    options = [(name, option) for name, command in commands.items() for option in command.options]
    in_forms = [(name, option.name) for name, option in options if option.in_form]
    kinds = [each.removesuffix(":") for each in (rules.PERSONA, rules.TOOL, rules.COMMAND)]
    guarded = {rules.CHAT, *kinds} - {"tool"}  # a tool that is not allowed is just not offered
    networks = {network_of(each) for each in finder.class_constants("name", "bot/platforms")} | {"other"}
    return {
        "api.parameters.*": {name for each in routes for name in each.parameters.model_fields},
        "api.routes.*": {each.name for each in routes},
        "chat.failed.*": {*ModelErrorKind, *_given(finder, "note_failed_send", "bot/platforms")},
        "chat.marks.*": finder.class_constants("mark", "tools"),
        "commands.*.about": {*commands, *(each.path[0] for each in commands.values())},
        "commands.*.example": {name for name, each in commands.items() if each.featured},
        "commands.*.field.*": in_forms,
        "commands.*.option.*": [(name, option.name) for name, option in options],
        "commands.*.title": {*(name for name, each in commands.items() if each.in_menu), *dict(in_forms)},
        "commands.access.unknown.*": kinds,
        "commands.access.view.feature.*": {rules.CHAT, *kinds, *LISTS},
        "commands.access.view.mode.*": ReplyMode,
        "commands.errors.not_*": {each.type.__name__ for _, each in options if each.type in (bool, int, float)},
        "commands.picked.unknown.*": {each.__name__ for each in PickerValue.__subclasses__()},
        "commands.why.rule.*": {
            each for each in finder.written(AdmissionVerdict, "rule") if "over_budget_" not in each
        },
        "commands.why.rule.*_not_for_you": guarded,
        "commands.why.rule.*_not_here": guarded,
        "commands.why.source.*": finder.class_constants("name", "bot/chat/context"),
        "dashboard.settings.origin.*": SettingOrigin,
        "media.doctor.failed.*": _given(finder, "media_error", "tools", 0),
        "media.image.unsupported.*": {
            ImageFeature.TXT2IMG,
            ImageFeature.IMG2IMG,
        },  # the others are offered only if they work
        "models.fault.*": ModelErrorKind,
        "money.doctor.*": Period,
        "prompt.opening.*.direct": networks - {"terminal", "web"},  # they have no direct chats
        "prompt.opening.*.shared": networks,
        "settings.about.*": {each.key for each in built_in_settings()},
        "setup.key_page.*": {name for name, each in PROVIDERS.items() if each.is_hosted},
        "setup.provider.*": set(PROVIDERS),
        "story.doctor.*": DEFECTS,
        "transfer.format.*": {each.name for each in BUILT_IN_FORMATS},
        "transfer.quota.*": MEASURES,
        "tavern.summary.*.*": [("group", each) for each in TAVERN_FORMATS[1:]],
        **{f"tavern.summary.{scope}.*": TAVERN_FORMATS[1:] for scope in ("conversation", "group")},
        **{
            f"tools.{name}.*_argument": set().union(*arguments)
            for [name], _, *arguments in finder.arguments("_spec", "tools/memory.py")
        },
    }


def _given(finder, function, folder, position=1):
    return {each for call in finder.arguments(function, folder) for each in call[position]}
