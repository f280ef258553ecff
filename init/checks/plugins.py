"""Checks for `kith doctor` that the operator's plugins load."""

from init.environment import Environment
from init.wiring.built_ins import install_plugins
from init.wiring.components import SharedComponents
from init.wiring.dependencies import BotDependencies
from init.wiring.models import open_models
from init.wiring.recall import open_recall
from locales import Catalog, SetupError, Texts
from repositories.storage import open_storage


async def check_plugins(environment: Environment, texts: Texts) -> str:
    """Install them beside the built-in ones, as a start would, since a name may be taken."""
    if not (found := environment.plugins):
        return texts("plugins.none")
    async with (
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_models(environment) as models,
        open_recall(environment) as recall,
    ):
        deps = BotDependencies(
            environment=environment,
            catalog=Catalog(),
            storage=storage,
            models=models,
            recall=recall,
            platforms={},
            plugins=found,
        )
        shared = SharedComponents(deps)
        async with shared.exit_stack:
            installed = install_plugins(deps, shared)
    if installed.broken:
        left_out = (texts("plugins.left_out", name=each.name, cause=each.cause) for each in installed.broken)
        raise SetupError("plugins.findings", findings=" ".join(left_out))
    return ", ".join(installed.names)
