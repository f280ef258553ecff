"""Runs a subcommand of `kith` in this process, which saves the seconds that a new one needs to start."""

import contextlib
import importlib
import io

from init.cli import build_parser
from init.environment import Environment
from locales import Catalog, Refusal, SetupError

CATALOG = Catalog()


async def run(world, *words):
    """Gives what it printed, or why it refused."""
    arguments = build_parser(CATALOG.default).parse_args(list(map(str, words)))
    environment = Environment(**{name.lower(): value for name, value in world.variables.items() if value != ""})
    subcommand = importlib.import_module(f"init.subcommands.{arguments.subcommand}")
    try:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            await subcommand.main(arguments, environment, CATALOG)
    except (SetupError, Refusal) as error:
        return error.explain(CATALOG.default)
    return printed.getvalue()
