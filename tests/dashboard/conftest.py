import contextlib

import aiohttp
import jinja2
import pytest

from tests.support.api import OWNER_TOKEN, ApiClient
from tests.support.dashboard import Tab, link_in


@pytest.fixture(autouse=True, scope="package")
def _templates_are_compiled_once():
    compiled, compile_anew = {}, jinja2.Environment.compile

    def compile_once(environment, source, *rest):
        return compiled.get(source) or compiled.setdefault(source, compile_anew(environment, source, *rest))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(jinja2.Environment, "compile", compile_once)
        yield


@pytest.fixture
async def new_tab(stage):
    """Starts the bot, and makes tabs that share no cookies. Their group is that of the server Harbour."""
    async with contextlib.AsyncExitStack() as opened:
        api = ApiClient.of_the_owner(stage, await opened.enter_async_context(aiohttp.ClientSession()))
        await stage.start()
        await stage.say(stage.ben, "We settled on the lighthouse for the picnic")

        def make():
            http = aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True))
            opened.push_async_callback(http.close)
            return Tab(http, api.address, api.group)

        yield make


@pytest.fixture
async def owner(new_tab):
    await (tab := new_tab()).request("POST", "/dashboard/sign-in", data={"token": OWNER_TOKEN}, allow_redirects=False)
    return tab


@pytest.fixture
async def admin(stage, new_tab):
    """Ada's."""
    link = link_in((await stage.command(stage.ada, "dashboard")).text)
    await (tab := new_tab()).request("POST", link, allow_redirects=False)
    return tab
