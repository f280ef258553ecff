"""Where a command is typed in front of everyone, the link goes to its caller alone, and holds while they are admin."""

import aiohttp
import pytest

from bot.core.clock import MINUTE
from tests.contract.drivers import LinkedDevice, Matrix, Telegram
from tests.support.dashboard import Tab, link_in
from tests.support.graph import free_port
from tests.support.homeserver import BEN


async def make_ben_admin(on, chat, is_admin):
    if isinstance(on, Matrix):
        on.far.set_state(chat, "m.room.power_levels", {"users": {BEN: 50 * is_admin}})
    elif isinstance(on, Telegram):
        on.far.set_status(chat, on.people["Ben"], "administrator" if is_admin else "member")
    else:
        chat.admins = [on._people["Ben"]] * is_admin
        on._far.announce_change(chat)
    await on.settle()


@pytest.mark.parametrize("kind", [LinkedDevice, Matrix, Telegram])
async def test_a_link_is_sent_directly_and_its_session_ends_with_the_role(stage, start, kind):
    stage.more_variables["HTTP_PORT"] = str(free_port())
    [on] = await start(kind)
    chat = await on.open("Family")
    await make_ben_admin(on, chat, True)

    await on.say(chat, "Ben", "/dashboard")
    assert "http" not in str(chat.shown)
    link = link_in(await on.command(chat, "Ben", "dashboard"))
    async with aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True)) as http:
        tab = Tab(http, link, "")
        assert "Family" in (await tab.enter(link)).text

        await make_ben_admin(on, chat, False)
        stage.clock.advance(MINUTE)
        assert (await tab.open("/dashboard")).is_sign_in
