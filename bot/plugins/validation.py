"""Rejects a plugin that would break more than itself. For example, one bad command makes Discord refuse them all."""

import re
import typing
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC

import orjson

from bot.chat.delivery.hooks import ReplyStage
from bot.commands.framework.declaration import Command
from bot.commands.general.help import about_topic, by_topic
from bot.config.setting import Setting
from bot.config.setting_types import Switch
from bot.plugins.plugin import Plugin
from bot.providers.private_accounts import ACCOUNT_NAME
from locales import SetupError, Texts
from tools.registry import PORTABLE_NAME

LOWER_NAME = re.compile(r"[a-z][a-z0-9_-]{0,31}")
PLATFORM_NAME, VARIABLE_NAME = re.compile(r"[a-z][a-z0-9]{0,31}"), re.compile(r"[A-Z][A-Z0-9_]*")
RESERVED_PROVIDERS = ("local", "custom")
RESERVED_PLATFORMS = ("api", "none", "terminal", "web", "whatsapp")  # they begin ids, or are a value of AUTO_MAP
LONGEST_DESCRIPTION, MOST_OPTIONS, MOST_TOPICS = 100, 25, 100
TITLE, MOST_MENU_ENTRIES = re.compile(r".{1,32}"), 15


def validate_plugin(plugin: Plugin, others: Plugin, texts: Texts) -> None:
    """Raise `SetupError` if the plugin is invalid or clashes with `others`, the plugins accepted so far.

    `texts` must include the plugin's own.
    """
    _require_names([plugin.name], ())
    validate_integrations(plugin, [others])
    _require_names((each.key for each in plugin.settings), (each.key for each in others.settings))
    _require_names(_topics(plugin), _topics(others))
    _require_names((each.spec.name for each in plugin.tools), (each.spec.name for each in others.tools), PORTABLE_NAME)
    _require_names(_source_names(plugin), _source_names(others), PORTABLE_NAME)
    if len(_topics(plugin)) + len(_topics(others)) > MOST_TOPICS:
        raise SetupError("plugins.too_many", limit=MOST_TOPICS)
    _check_menu([each.title(texts) for each in (*others.commands, *plugin.commands) if each.in_menu])
    for commands in by_topic(plugin.commands).values():
        _check_topic(commands, texts)
    for tool in plugin.tools:
        _check_schema(dict(tool.spec.parameters))
    for setting in plugin.settings:
        _check_setting(setting, texts)
    for source in (*plugin.steady_sources, *plugin.sources):
        texts(f"commands.why.source.{source.name}")
        if not 0 < (source.share or 0) <= 1:
            raise SetupError("plugins.bad_share", name=source.name)
    for hook in plugin.hooks:
        if hook.stage not in typing.get_args(ReplyStage):
            raise SetupError("plugins.bad_stage", stage=hook.stage, stages=", ".join(typing.get_args(ReplyStage)))
    _check_schedules(plugin)


def _check_setting(setting: Setting[object], texts: Texts) -> None:
    setting.about(texts)
    try:
        expected = setting.kind.expects(texts)
        if (shown := setting.kind.show(setting.default)) not in ("", None):  # an empty default stands for "not set"
            setting.kind.parse(shown)
    except ValueError:
        raise SetupError("plugins.bad_default", name=setting.key, value=setting.default, expected=expected) from None
    except (TypeError, AttributeError) as error:
        raise SetupError("plugins.bad_setting", name=setting.key, cause=error) from None


def _check_schedules(plugin: Plugin) -> None:
    switches = [each for each in plugin.settings if isinstance(each.kind, Switch) and each.per_conversation]
    for schedule in plugin.schedules:
        if schedule.switch not in switches or schedule.switch.default:
            raise SetupError("plugins.bad_switch", cron=schedule.cron)
        try:
            schedule.next_after(0, UTC)
        except ValueError:
            raise SetupError("plugins.bad_cron", cron=schedule.cron) from None


def validate_integrations(plugin: Plugin, others: Sequence[Plugin], own_variables: Iterable[str] = ()) -> None:
    """Raise `SetupError` if the name of a provider, a format, a platform or its variable is invalid or taken."""
    providers = (each.name for other in others for each in other.providers)
    _require_names((each.name for each in plugin.providers), [*providers, *RESERVED_PROVIDERS], ACCOUNT_NAME)
    formats = (each.name for other in others for each in other.import_formats)
    _require_names((each.name for each in plugin.import_formats), formats)
    platforms = [each for other in others for each in other.platforms]
    taken = [*(each.name for each in platforms), *RESERVED_PLATFORMS]
    _require_names((each.name for each in plugin.platforms), taken, PLATFORM_NAME)
    taken = [*(each.name for spec in platforms for each in spec.variables), *own_variables]
    _require_names((each.name for spec in plugin.platforms for each in spec.variables), taken, VARIABLE_NAME)


def _topics(plugin: Plugin) -> set[str]:
    return {each.path[0] for each in plugin.commands}


def _check_menu(titles: list[str]) -> None:
    _require_names(titles, (), TITLE)
    if len(titles) > MOST_MENU_ENTRIES:
        raise SetupError("plugins.too_many", limit=MOST_MENU_ENTRIES)


def _source_names(plugin: Plugin) -> Iterator[str]:
    return (each.name for each in (*plugin.steady_sources, *plugin.sources))


def _require_names(names: Iterable[str], taken: Iterable[str], form: re.Pattern[str] = LOWER_NAME) -> None:
    seen = set(taken)
    for name in names:
        if not form.fullmatch(name):
            raise SetupError("plugins.bad_name", name=name, form=form.pattern)
        if name in seen:
            raise SetupError("plugins.name_taken", name=name)
        seen.add(name)


def _check_topic(commands: list[Command], texts: Texts) -> None:
    if {len(each.path) for each in commands} != {2} and [len(each.path) for each in commands] != [1]:
        raise SetupError("plugins.bad_topic", name=commands[0].path[0])
    _require_names((each.path[-1] for each in commands), ())
    descriptions = [about_topic(commands, texts)]
    for each in commands:
        _require_names((option.name for option in each.options), ())
        descriptions += [each.about(texts), *(each.about_option(option, texts) for option in each.options)]
        if max(len(commands), len(each.options), *(len(option.choices) for option in each.options)) > MOST_OPTIONS:
            raise SetupError("plugins.too_many", limit=MOST_OPTIONS)
    for description in descriptions:
        if not 0 < len(description) <= LONGEST_DESCRIPTION:
            raise SetupError("plugins.bad_description", text=description, limit=LONGEST_DESCRIPTION)


def _check_schema(schema: dict[str, object]) -> None:
    import jsonschema  # slow to import, and most installations have no plugin

    jsonschema.Draft202012Validator.check_schema(orjson.loads(orjson.dumps(schema)))
