"""`kith doctor` checks the settings, database, models, tools and platforms, and says how to mend each."""

from argparse import Namespace
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from bot.core.messages import platform_of
from bot.plugins.platform_spec import PlatformSpec
from init.checks.budget import check_budget
from init.checks.mcp import check_mcp_servers
from init.checks.media import check_pictures, check_transcription, check_videos, check_voice
from init.checks.models import check_background, check_replies
from init.checks.plugins import check_plugins
from init.checks.search import check_search
from init.environment import Environment
from init.logs import redact
from init.wiring.mcp import servers_file
from locales import Catalog, SetupError, Texts
from repositories.storage import open_storage

Check = Callable[[Environment, Texts], Awaitable[str]]
TITLES = {
    "search": "web.doctor.title",
    "pictures": "media.doctor.pictures",
    "videos": "media.doctor.videos",
    "voice": "media.doctor.voice",
}


async def main(arguments: Namespace, environment: Environment, catalog: Catalog) -> int:
    (registry := environment.registry).add_texts(catalog)
    texts = catalog.operator
    checks: dict[str, Check] = {
        "settings": _settings,
        "database": _database,
        "memory": partial(_working_memory, keep=None if arguments.repair == "recaps" else arguments.repair),
        "recaps": partial(_recaps, repair=arguments.repair == "recaps"),
        "model": check_replies,
        "budget": check_budget,
        "plugins": check_plugins,
        "search": check_search,
        "pictures": check_pictures,
        "videos": check_videos,
        "voice": check_voice,
        "transcription": check_transcription,
    }
    if environment.llm_background_model:
        checks["background_model"] = check_background
    if servers_file(environment):
        checks["mcp"] = check_mcp_servers
    titled = [(texts(TITLES.get(name, f"operator.doctor.check.{name}")), check) for name, check in checks.items()]
    specs = [registry.platforms[name] for name in environment.platforms]
    titled += [(spec.shown(texts), partial(_platform, spec=spec)) for spec in specs]
    if not specs:
        titled.append((texts("operator.doctor.check.platforms"), _no_platform))
    problems = set()
    for title, check in titled:
        try:
            verdict, finding = "passed", await check(environment, texts)
        except SetupError as error:
            verdict, finding = "failed", error.explain(texts)
            if finding in problems:  # a database that cannot be opened fails each check that needs it
                continue
            problems.add(finding)
        line = texts(f"operator.doctor.{verdict}", check=title, finding=finding)
        print(redact(line, [*environment.secrets, *registry.secrets]), flush=True)
    return 1 if problems else 0


async def _settings(environment: Environment, texts: Texts) -> str:
    """Always pass: wrong settings have ended the command before it began."""
    return texts("operator.doctor.settings", name=environment.bot_name)


async def _database(environment: Environment, texts: Texts) -> str:
    async with open_storage(environment.data_dir, environment.postgres_url) as storage:
        await storage.verify()
        groups = await storage.directory.groups()
    return texts("operator.doctor.database", path=environment.data_dir.absolute(), groups=len(groups))


async def _working_memory(environment: Environment, texts: Texts, keep: Literal["scene", "fallback"] | None) -> str:
    found = []
    async with open_storage(environment.data_dir, environment.postgres_url) as storage:
        for group in await storage.directory.groups():
            memory = storage.group(group.id).working_memory
            duplicates = await memory.duplicates()
            found += [
                texts("operator.doctor.doubled_part", part=part, conversation=where, group=group.name)
                for where, part in duplicates
            ]
            if duplicates and keep:
                await memory.repair(keep)
    if found and not keep:
        raise SetupError("operator.doctor.doubled", parts="; ".join(found))
    return texts(
        "operator.doctor.repaired" if found else "operator.doctor.working_memory", kept=keep, parts="; ".join(found)
    )


async def _recaps(environment: Environment, texts: Texts, repair: bool) -> str:
    found = []
    async with open_storage(environment.data_dir, environment.postgres_url) as storage:
        for group in await storage.directory.groups():
            recaps = storage.group(group.id).scene_recaps
            defects = await recaps.defects()
            found += [
                texts(f"story.doctor.{problem}", kind=kind, conversation=where, group=group.name)
                for _, where, kind, problem in defects
            ]
            if defects and repair:
                await recaps.discard(defects)
    listed = "; ".join(dict.fromkeys(found))
    if found and not repair:
        raise SetupError("story.doctor.flawed", flaws=listed)
    return texts("story.doctor.repaired" if found else "story.doctor.sound", flaws=listed)


async def _platform(environment: Environment, texts: Texts, spec: PlatformSpec) -> str:
    finding = await environment.registry.check(spec, texts)
    if spec.needs_owner and spec.name not in map(platform_of, environment.owners):
        return f"{finding} {texts('platforms.no_owner', name=spec.shown(texts), prefix=spec.name)}"
    return finding


async def _no_platform(environment: Environment, texts: Texts) -> str:
    if environment.http_port:
        return texts("api.only_http", host=environment.http_host, port=environment.http_port)
    return texts("platforms.only_the_terminal")
