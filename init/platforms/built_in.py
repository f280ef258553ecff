"""Declares Kith's own platforms. Each one's module is imported on demand, so one that is not used costs nothing."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from bot.plugins.platform_spec import PlatformContext, PlatformSettings, PlatformSpec, PlatformTransport, Variable
from bot.plugins.text_platform import TextPlatform, spec_of
from init.environment import Environment
from locales import SetupError

if TYPE_CHECKING:
    from init.platforms.supervisor import BotContext

TELEGRAM_VARIABLES = (
    Variable("TELEGRAM_TOKEN", "telegram.operator.ask_token", is_secret=True),
    Variable("TELEGRAM_API_BASE", default="https://api.telegram.org"),
)


def built_in_platforms(environment: Environment) -> list[PlatformSpec]:
    def declare(name: str, *variables: str, is_set_up: bool = False, connections: Sequence[str] = ()) -> PlatformSpec:
        """The module has `transport(deps)` and `check(environment, texts)`, and itself says what is missing."""
        module = f"init.platforms.{name}"

        def transport(context: PlatformContext) -> PlatformTransport:
            return cast(PlatformTransport, importlib.import_module(module).transport(cast("BotContext", context).deps))

        async def check(settings: PlatformSettings) -> str:
            return str(await importlib.import_module(module).check(environment, settings.texts))

        declared = [Variable(each, default="") for each in variables]
        return PlatformSpec(name, transport, check, declared, is_set_up=is_set_up, connections=connections)

    shards = sorted(environment.shard_ids or range(environment.shard_count or 1))
    return [
        declare("discord", "DISCORD_TOKEN", connections=[f"discord shard {shard}" for shard in shards]),
        PlatformSpec(
            "telegram",
            lambda context: spec_of(_telegram()).transport(context),
            lambda settings: _telegram().check(settings),
            TELEGRAM_VARIABLES,
            recent_senders=lambda settings: _telegram().recent_senders(settings),
            needs_owner=True,
        ),
        declare("whatsapp_device", is_set_up=WhatsAppSessionFiles(environment.data_dir).was_paired),
        declare(
            "whatsapp_cloud", "WHATSAPP_TOKEN", "WHATSAPP_PHONE_ID", "WHATSAPP_APP_SECRET", "WHATSAPP_VERIFY_TOKEN"
        ),
        declare("matrix", "MATRIX_HOMESERVER", "MATRIX_TOKEN"),
    ]


def _telegram() -> type[TextPlatform]:
    try:
        from bot.platforms.telegram.platform import TelegramPlatform
    except ModuleNotFoundError:
        raise SetupError("telegram.operator.no_extra") from None
    return TelegramPlatform
