"""Checks for `kith doctor` that each web search engine finds results."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial

from init.environment import Environment
from init.wiring.http import lazy_client
from init.wiring.web_tools import OFF, search_engines
from locales import SetupError, Texts
from tools.web.chain import WebEngineError
from tools.web.client import WebEngineClient
from tools.web.search.engine import TEST_QUERY, SearchCategory, SearchEngine


async def check_search(environment: Environment, texts: Texts) -> str:
    """Send one query to each engine of the chain."""
    if OFF in environment.search_engines:
        return texts("web.doctor.off")
    async with AsyncExitStack() as exit_stack:
        engines = search_engines(environment, partial(WebEngineClient, lazy_client(exit_stack)))
        names = list(dict.fromkeys(environment.search_engines or engines))
        problems = await asyncio.gather(*(_problem(name, engines.get(name), texts) for name in names))
    findings = " ".join(
        problem or texts("web.doctor.works", engine=name) for name, problem in zip(names, problems, strict=True)
    )
    if any(problems):
        raise SetupError("web.doctor.failed", findings=findings)
    return findings


async def _problem(name: str, engine: SearchEngine | None, texts: Texts) -> str | None:
    if not engine:
        return texts("web.doctor.not_set_up", engine=name, cause=texts(f"web.absent.{name}"))
    try:
        async with asyncio.timeout(engine.seconds):
            if await engine.search(TEST_QUERY, SearchCategory.TEXT):
                return None
        cause = texts("web.doctor.no_results")
    except WebEngineError as failure:
        cause = str(failure)
    except TimeoutError:
        cause = texts("web.doctor.too_slow", seconds=engine.seconds)
    return texts("web.doctor.fails", engine=name, cause=cause, advice=texts(f"web.doctor.advice.{name}"))
