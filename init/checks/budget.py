"""Checks the installation's budget for `kith doctor`, and says how the model counts toward it."""

from bot.chat.spending import TYPICAL_USAGE
from bot.core.clock import system_clock
from bot.providers.catalogue import ModelInfo
from bot.providers.spending.prices import ASSUMED_INPUT, ASSUMED_OUTPUT, for_tokens
from bot.services.model_accounts import load_learned
from bot.services.usage_text import describe_use
from init.environment import Environment
from init.wiring.models import open_models
from init.wiring.spending import make_meter
from locales import SetupError, Texts
from repositories.storage import open_storage


async def check_budget(environment: Environment, texts: Texts) -> str:
    """Report what has been spent. It fails only at a limit that keeps the model from answering."""
    meter = make_meter(environment, system_clock)
    async with (
        open_storage(environment.data_dir, environment.postgres_url) as storage,
        open_models(environment) as models,
    ):
        statuses = await storage.ledger.limit_statuses(meter.caps.installation, meter.today)
        await load_learned(models.accounts.values(), storage.state)
        await (model := models.default).refresh()
    if not statuses:
        return texts("money.doctor.none")
    spent = " ".join(texts(f"money.doctor.{each.limit.period}", figures=describe_use(each, texts)) for each in statuses)
    pricing = texts(
        f"money.doctor.{_pricing(model.info)}", model=model.name, input=ASSUMED_INPUT, output=ASSUMED_OUTPUT
    )
    values = {"budget": environment.budget_installation, "spent": spent, "pricing": pricing}
    if any(each.is_reached and for_tokens(TYPICAL_USAGE, model.info).of(each.limit.unit) for each in statuses):
        raise SetupError("money.doctor.reached", **values)
    return texts("money.doctor.within", **values)


def _pricing(info: ModelInfo) -> str:
    figures = for_tokens(TYPICAL_USAGE, info)
    return "unpriced" if figures.assumed_cost else "priced" if figures.cost else "free"
