"""Checks for `kith doctor` that each of the operator's models and keys can serve a turn."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from bot.core.clock import system_clock
from bot.platforms.terminal.platform import TerminalPlatform
from bot.platforms.terminal.session import terminal_channel, terminal_member
from bot.providers.errors import ModelError
from bot.providers.model import LanguageModel
from bot.providers.operator_models import OperatorModels
from bot.services.model_trial import ModelCapabilityTestResult, run_trial
from init.environment import Environment
from init.wiring.assemble import assemble
from init.wiring.dependencies import BotDependencies
from init.wiring.models import open_models
from init.wiring.recall import open_recall
from locales import Catalog, SetupError, Texts
from repositories.groups.group import new_group_id
from repositories.records import Role
from repositories.storage import open_storage
from tools.registry import OfferedTool

CUTS_PROMPTS = "models.trial.cuts_prompts"


async def check_replies(environment: Environment, texts: Texts) -> str:
    async with open_models(environment) as models:
        offers: Sequence[OfferedTool] = ()
        notices = []
        try:
            offers = await _tools_of_a_turn(environment, models)
        except SetupError as error:  # not the model's fault, and the check of that part will fail
            notices.append(texts("models.trial.tools_untested", cause=error.explain(texts)))
        wanted = dict.fromkeys(models.for_vision, ()) | dict.fromkeys([*models.for_replies, *models.near_limit], offers)
        return " ".join([await _check(models, wanted, texts), *notices])


async def check_background(environment: Environment, texts: Texts) -> str:
    async with open_models(environment) as models:
        return await _check(models, dict.fromkeys(models.for_background, ()), texts)


async def _tools_of_a_turn(environment: Environment, models: OperatorModels) -> Sequence[OfferedTool]:
    """List the tools that a throwaway group's admin is offered, with those of plugins and MCP servers."""
    with tempfile.TemporaryDirectory() as folder:
        terminal = TerminalPlatform(Console(quiet=True), environment.bot_name, Path(folder))
        async with (
            open_storage(Path(folder), None) as storage,
            open_recall(environment.model_copy(update={"embeddings": "off"})) as recall,
        ):
            plugins, platforms = environment.plugins, {terminal.name: terminal}
            bot = assemble(
                BotDependencies(
                    environment=environment,
                    catalog=Catalog(),
                    storage=storage,
                    models=models,
                    recall=recall,
                    platforms=platforms,
                    plugins=plugins,
                )
            )
            try:
                channel, now = terminal_channel(group_id := new_group_id(), environment.bot_name), system_clock()
                group = await storage.group(group_id).profile.ensure(environment.bot_name, channel.workspace.id, now)
                await storage.directory.map(channel.id, group, now)
                if not (room := await bot.intake.rooms.resolve_or_map(channel)):
                    raise LookupError(f"{channel.id} was mapped, but has no room")
                admin = terminal_member(environment.bot_name)
                turn = bot.pipeline.planner.preview_turn(room, Role.ADMIN, admin)
                return await bot.pipeline.generator.toolbox_factory.potential_offers(turn, admin)
            finally:
                await bot.close()


async def _check(models: OperatorModels, wanted: dict[str, Sequence[OfferedTool]], texts: Texts) -> str:
    """Try each model with each of its keys. Only a real request proves a key, the credit and the model's name."""
    findings = []
    for link, offers in zip(models.links(list(wanted)), wanted.values(), strict=True):
        name, _, model = link.reference.partition("/")
        clients: list[LanguageModel] = [link.model] if link is models.local else [*models.accounts[name].clients(model)]
        for number, client in enumerate(clients, 1):
            await client.prepare()
            try:
                result = await run_trial(client, offers, texts)
            except ModelError as error:
                if len(wanted) == len(clients) == 1:
                    raise SetupError(f"operator.model.{error.kind}", cause=error.detail) from error
                advice = error.advice(texts)
                raise SetupError("models.operator.failed", model=link.reference, key=number, advice=advice) from error
            if result.cut_at:
                raise SetupError(CUTS_PROMPTS, model=client.name, tokens=result.cut_at)
        findings += _describe(client, result, len(offers), texts)
    return " ".join(findings)


def _describe(model: LanguageModel, result: ModelCapabilityTestResult, offered: int, texts: Texts) -> list[str]:
    lines = [texts("operator.doctor.model", model=model.name)]
    if offered and not model.calls_tools:
        lines.append(texts("models.trial.no_tools"))
    elif offered:
        lines.append(texts(f"models.trial.{'called' if result.called_a_tool else 'did_not_call'}"))
        if result.tools_taken < offered:
            lines.append(texts("models.trial.tools_left_out", taken=result.tools_taken, offered=offered))
    if model.context_tokens:
        lines.append(texts("models.trial.context", tokens=model.context_tokens))
    else:
        lines.append(texts("models.trial.context_unknown"))
    if day := model.info.retires_on:
        lines.append(texts("models.retires", day=day))
    return lines
