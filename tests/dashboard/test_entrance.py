"""Who gets in, for how long, and what a request must bring."""

import pytest

from bot.core.clock import HOUR, MINUTE
from bot.web.dashboard.serving import ROUTES
from tests.support.api import OWNER_TOKEN
from tests.support.dashboard import link_in

ACTIONS = [route for route in ROUTES if route.method == "POST"]


async def test_every_route_turns_away_those_with_no_session_or_with_another_groups(stage, new_tab):
    far_away = stage.discord.channel(stage.discord.server("Moor", admins=[stage.cleo]), "general")
    await stage.start()
    nobody, neighbour = new_tab(), new_tab()
    assert (
        "Moor" in (await neighbour.enter(link_in((await stage.command(stage.cleo, "dashboard", far_away)).text))).text
    )
    form = {"csrf": await neighbour.csrf()}

    for route in ROUTES:
        assert (await nobody.request(route.method, route.path, data=form)).is_sign_in, route.path
        refused = await neighbour.request(route.method, route.path, data=form)
        assert (refused.status, "Harbour" in refused.text) == (404, False), route.path
    for tab in (nobody, neighbour):
        assert "Harbour" not in (await tab.open("/dashboard")).text
        assert (await tab.request("POST", "/dashboard/new-group", data=form | {"name": "Mine"})).is_sign_in
    assert len(ROUTES) > 25


async def test_every_form_needs_its_sessions_token_and_its_own_site(owner, admin):
    own, anothers = await owner.csrf(), await admin.csrf()

    for path in [*(route.path for route in ACTIONS), "/dashboard/new-group", "/dashboard/sign-out"]:
        assert (await owner.request("POST", path, data={"csrf": anothers})).status == 403, path
        assert (await owner.request("POST", path)).status == 403, path
    for headers in ({"Sec-Fetch-Site": "same-site"}, {"Origin": "http://elsewhere.example"}, {"Origin": "null"}):
        for path in ("facts/add", "/dashboard/sign-in"):
            form = {"csrf": own, "text": "Forged", "token": OWNER_TOKEN}
            assert (await owner.request("POST", path, data=form, headers=headers)).status == 403


@pytest.mark.parametrize("junk", ["", "\x00²<b>" + "9" * 30])
async def test_no_route_fails_on_junk(admin, junk):
    fields = "id text key value scene version name book keys persona speaker what fingerprint form"
    form = dict.fromkeys(fields.split(), junk) | {"csrf": await admin.csrf()}

    for route in ROUTES:
        query = dict.fromkeys(["q", "page", "before", "message", "persona"], junk)
        assert (await admin.request(route.method, route.path, data=form, params=query)).status in (200, 404), route.path


async def test_a_body_that_is_too_large_or_broken_is_refused(owner, new_tab):
    async def without_a_length():
        yield b"text=" + b"a" * 300_000

    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    assert "up to 256 KB" in (await owner.request("POST", "facts/add", data=without_a_length(), headers=kind)).notice
    assert (await new_tab().sign_in("a" * 5000)).status == 413
    for broken in ("multipart/form-data", "multipart/form-data; boundary=x", f"{kind['Content-Type']}; charset=no"):
        refused = await owner.request("POST", "facts/add", data=b"--x", headers={"Content-Type": broken})
        assert "arrived incomplete" in refused.notice


async def test_guessing_the_token_is_stopped_for_a_while_but_links_still_work(stage, new_tab):
    tab = new_tab()

    assert [(await tab.sign_in(f"guess {number}")).status for number in range(11)] == [403] * 10 + [429]
    assert (await tab.sign_in(OWNER_TOKEN)).status == 429
    assert "Harbour" in (await new_tab().enter(link_in((await stage.command(stage.ada, "dashboard")).text))).text
    stage.clock.advance(5 * MINUTE)
    assert "Harbour" in (await tab.sign_in(OWNER_TOKEN)).text


async def test_a_link_is_private_survives_previews_and_works_once(stage, new_tab):
    assert "http" not in (await stage.command(stage.ben, "dashboard")).text
    answer = await stage.command(stage.ada, "dashboard")
    link, previewer, ada = link_in(answer.text), new_tab(), new_tab()

    assert answer.is_private
    assert link.rpartition("=")[2].encode() not in stage.stored_bytes()
    assert "Harbour" not in (await previewer.open(link)).text
    assert (await previewer.open("overview")).is_sign_in
    assert "Harbour" in (await ada.enter(link)).text
    [cookie] = ada.http.cookie_jar
    assert (cookie["httponly"], cookie["samesite"]) == (True, "Lax")
    assert (await previewer.request("POST", link)).status == 410


async def test_a_link_ends_with_time_or_with_the_next(stage, new_tab):
    first, second = [link_in((await stage.command(stage.ada, "dashboard")).text) for _ in range(2)]

    assert [(await new_tab().open(link)).status for link in (first, second)] == [410, 200]
    stage.clock.advance(10 * MINUTE)
    assert (await new_tab().request("POST", second)).status == 410


async def test_with_no_server_there_is_no_link(world):
    assert "HTTP_PORT" in (await world.typed(world.ada, "/dashboard")).text


async def test_a_former_admin_can_change_nothing_from_that_moment(stage, admin):
    page = await admin.open("facts")
    stage.server.admins.remove(stage.ada)

    assert (await admin.press(page, "Remember", text="A parting shot")).is_sign_in
    assert stage.query("SELECT 1 FROM facts") == []


@pytest.mark.parametrize("change", ["demoted", "unlinked"])
async def test_a_former_admin_can_read_nothing_a_minute_later(stage, admin, change):
    if change == "demoted":
        stage.server.admins.remove(stage.ada)
    else:
        await stage.command(stage.ada, "group unlink")
    stage.clock.advance(MINUTE)

    assert (await admin.open("turns")).is_sign_in


async def test_a_session_ends_by_signing_out_or_with_time(stage, new_tab, owner, admin):
    copy = new_tab()
    copy.http.cookie_jar.update_cookies({cookie.key: cookie.value for cookie in admin.http.cookie_jar})
    await admin.press(await copy.open("overview"), "Sign out")

    assert (await copy.open("overview")).is_sign_in
    stage.clock.advance(12 * HOUR)
    assert (await owner.open("overview")).is_sign_in


async def test_a_member_has_the_dashboard_of_their_own_personal_group(stage, new_tab):
    tab = new_tab()
    await tab.enter(link_in((await stage.command(stage.ben, "dashboard", stage.discord.dm(stage.ben))).text))

    assert "Overview" in (await tab.open("/dashboard")).text
    assert (await tab.open("overview")).status == 404  # the server's


async def test_a_chat_that_is_linked_in_gives_its_own_admin_no_link(stage, new_tab):
    moor = stage.discord.channel(stage.discord.server("Moor", admins=[stage.cleo]), "general")
    await stage.start()
    harbour = await stage.storage.group(new_tab().group).profile.get()

    for member, chat in ((stage.ben, stage.discord.dm(stage.ben)), (stage.cleo, moor)):
        tab = new_tab()
        await tab.enter(link_in((await stage.command(member, "dashboard", chat)).text))
        await stage.storage.directory.map(f"discord:{chat.id}", harbour, stage.clock())

        assert "http" not in (await stage.command(member, "dashboard", chat)).text
        assert (await tab.open("overview")).status == 404


async def test_behind_a_proxy_links_have_its_address_and_the_cookie_is_secure(stage, new_tab):
    await stage.start(PUBLIC_URL="https://kith.example.org/")
    link, tab = link_in((await stage.command(stage.ada, "dashboard")).text), new_tab()

    assert link.startswith("https://kith.example.org/dashboard/enter?")
    entered = await tab.request("POST", link.removeprefix("https://kith.example.org"), allow_redirects=False)
    assert "Secure" in entered.headers["Set-Cookie"]
