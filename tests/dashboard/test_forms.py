"""What the server decides about a form: that it runs once, overwrites nothing newer, and loses nothing typed."""

import asyncio
import re

import pytest

from bot.core.clock import HOUR
from bot.jobs.scene_recaps import MOST_ATTEMPTS
from bot.web.dashboard.serving import ROUTES
from bot.web.dashboard.wording import PREFIX
from init.backups.create import make_backup
from init.backups.restore import restore
from locales import Catalog
from repositories.storage import open_storage
from tests.story.conftest import Tale
from tests.support.api import OWNER_TOKEN, ApiClient
from tests.support.dashboard import link_in
from tests.support.discord import Session
from tests.support.discord_permissions import add_role
from tests.support.loopback import eventually
from tests.support.model import Refuses

ACTIONS = [route for route in ROUTES if route.method == "POST"]
SECTIONS = [route.path for route in ROUTES if route.method == "GET" and route.path == route.section]
DESTROYING = re.compile(r"/[\w-]*(remove|forget|reject|delete|erase|end)[\w-]*(\?|$)")


@pytest.fixture
async def edits(stage, admin):
    """One thing of each kind that can be edited, as its page's query, its button, where that is, and a field."""
    tale = Tale(stage)
    await tale.tell("@bot we sail to ORKNEY")
    await tale.command("scene end", name="Voyage")
    await stage.command(stage.ada, "persona create", name="Morag", prompt="A keeper.")
    await stage.command(stage.ada, "lore add", keys="kraken", text="It sleeps.")
    await stage.command(stage.ada, "memory add", text="The boat is called Puffin")
    await stage.command(stage.ada, "notes add", list="shopping", items="rope, tar")
    await admin.press(await admin.open("documents"), "Upload", file=("rules.txt", b"Mooring costs nine crowns."))
    return [
        ("personas?persona=Morag", "Save", "main", "prompt"),
        ("lore", "Save", ".entry", "text"),
        ("facts", "Save", ".fact", "text"),
        ("facts", "Save", "[id^=note-]", "text"),
        ("settings?q=instructions", "Save", "#setting-instructions", "value"),
        ("scenes", "Rename", "#scene-1", "name"),
        ("scenes", "Save", "#scene-1", "text"),
    ]


async def test_a_stale_form_overwrites_nothing_and_a_conflict_shows_both_texts(admin, edits):
    for path, label, within, field in edits:

        async def stored(path=path, within=within, field=field):
            control = (await admin.request("GET", path)).soup.select_one(f"{within} [name={field}]")
            return control.get("value", control.text).strip()

        stale = await admin.request("GET", path)
        await admin.press(await admin.request("GET", path), label, within, **{field: "Theirs"})
        await admin.press(stale, label, within)
        assert await stored() == "Theirs", path

        conflict = await admin.press(stale, label, within, **{field: "Mine"})
        assert (conflict.soup.select_one(".conflict .said").text, await stored()) == ("Theirs", "Theirs"), path
        await admin.press(conflict, label, within)
        assert await stored() == "Mine", path


async def test_two_tabs_that_change_different_fields_both_win_even_through_a_refusal(stage, admin, edits):
    first, second = [await admin.open("personas", persona=stage.query("SELECT id FROM personas")[0][0]) for _ in "12"]
    await admin.press(first, "Save", prompt="A pilot.", trigger_words="lamp, oil\nwick")
    await admin.press(await admin.press(second, "Save", name="@"), "Save", name="Moira")
    [persona] = await stage.storage.group(admin.group).personas.all()
    assert (persona.name, persona.prompt, persona.trigger_words) == ("Moira", "A pilot.", ("lamp", "oil", "wick"))

    lore = await admin.open("lore")
    await asyncio.gather(
        admin.press(lore, "Save", ".entry", text="It wakes."), admin.press(lore, "Save", ".entry", keys="squid")
    )
    assert "Nothing was done" in (await admin.press(lore, "Remove", ".entry")).notice
    assert "It wakes." in await stage.prompt(text="squid")

    await admin.press(await admin.open("lore"), "Remove", ".entry")
    orphan = await admin.press(lore, "Save", ".entry", text="An hour of work")
    assert (orphan.notice, orphan.soup.select_one(".unsaved textarea").text.strip()) == (
        "That entry is no longer here.",
        "An hour of work",
    )


async def test_every_form_is_sent_once_and_every_button_that_destroys_asks_first(admin, edits):
    asked = set()
    for path in [*SECTIONS, "personas?persona=Morag"]:
        for form in (await admin.request("GET", path)).soup.select("main form[method=post]:not(#composer)"):
            assert form.has_attr("data-keeps-draft"), f"{form['action']} must use the macro ui.form"
            assert bool(form.select("[type=file]")) <= form.has_attr("data-largest"), form["action"]
            for button in form.select("button"):
                if DESTROYING.search(target := button.get("formaction", form["action"])) or "danger" in button.get(
                    "class", ()
                ):
                    assert button.get("data-confirm"), target
                    asked.add(target)
    assert len(asked) >= 7


async def test_a_form_that_is_sent_twice_does_its_work_once_and_tells_only_its_own_tab(stage, owner):
    for page, label, typed, table in [
        (await owner.open("lore"), "Save", {"keys": "kraken", "text": "It sleeps."}, "lore"),
        (await owner.open("personas", persona="new"), "Save", {"name": "Morag"}, "personas"),
        (await owner.open("/dashboard"), "Create", {"name": "Trial"}, "groups WHERE name = 'Trial'"),
    ]:
        answers = await asyncio.gather(*(owner.press(page, label, **typed) for _ in range(2)))
        assert [(each.status, each.soup.select("#notice .bad")) for each in answers] == [(200, [])] * 2
        assert stage.query(f"SELECT COUNT(*) FROM {table}") == [(1,)]

    form = {"csrf": await owner.csrf(), "form": "new", "text": "long " * 200}
    refused = await owner.request("POST", "facts/add", data=form, allow_redirects=False)
    assert "long long" not in (await owner.open("facts")).text
    assert "long long" in (await owner.request("GET", refused.headers["Location"])).text


async def test_every_action_hands_back_its_text_after_the_sign_in_has_ended(stage, new_tab, admin):
    form = {"csrf": await admin.csrf(), "text": "An hour of work"}
    stage.clock.advance(12 * HOUR)

    for route in ACTIONS:
        answer = await admin.request("POST", route.path, params={"q": "a b"}, data=form)
        assert (answer.is_sign_in, "not saved" in answer.text, "An hour of work" in answer.text) == (True,) * 3, (
            route.path
        )
    back = await admin.enter(link_in((await stage.command(stage.ada, "dashboard")).text))
    assert (back.url.name, back.url.query["q"]) == (ACTIONS[-1].section, "a b")
    assert "An hour of work" in (await admin.request("POST", "facts/add", data=form)).text  # with the old token

    for address in ("//elsewhere.example/", "https://elsewhere.example/dashboard/groups/a/b", "/dashboard/groups/../x"):
        await (tab := new_tab()).open("/dashboard/session", page=address)
        assert (await tab.sign_in(OWNER_TOKEN)).url.path == "/dashboard"


async def test_every_action_answers_too_large_a_body_on_its_own_page(owner):
    for route in ACTIONS:
        if route.largest_body < 20 << 20:  # the others would only take longer
            answer = await owner.request("POST", route.path, data=b"a" * (route.largest_body + 1))
            assert (answer.url.name, "too large" in answer.notice) == (route.section, True), route.path


async def test_sign_ins_outlast_a_restart_but_not_what_they_rest_on(stage, new_tab, owner, admin):
    async def signed_in(*tabs):
        return [not (await tab.open("facts")).is_sign_in for tab in tabs]

    page, operator = await admin.open("facts"), new_tab()
    await stage.start(OWNER_IDS=str(stage.cleo.id))
    await operator.enter(link_in((await stage.command(stage.cleo, "dashboard")).text))
    assert (await admin.press(page, "Remember", text="Tea is at five")).notice == "Remembered."
    assert await signed_in(owner, operator) == [True, True]
    for tab in (owner, admin):
        assert all(cookie.value.encode() not in stage.stored_bytes() for cookie in tab.http.cookie_jar)

    await stage.start(API_TOKEN="another-token-for-the-owner")
    assert await signed_in(owner, operator, admin) == [False, False, True]
    await stage.command(stage.ada, "privacy erase", confirm=True)
    assert await signed_in(admin) == [False]

    await owner.sign_in("another-token-for-the-owner")
    stage.clock.advance(12 * HOUR)
    await stage.run_periodic_task("housekeeping")
    assert stage.query("SELECT 1 FROM dashboard_sessions") == []


async def test_an_admin_stays_signed_in_while_discord_has_not_described_their_server(stage, admin, monkeypatch):
    page = await admin.open("facts")
    await stage.kill()
    with monkeypatch.context() as patch:
        send = Session.send
        patch.setattr("bot.platforms.discord.client.SERVERS_DUE_SECONDS", 0)
        patch.setattr(Session, "send", lambda to, event, data: event == "GUILD_CREATE" or send(to, event, data))
        await stage.start(wait=False)
        await eventually(lambda: stage.client.guilds)
        waiting = await admin.press(page, "Remember", text="Tea is at five")
    assert (waiting.status, "Tea is at five" in waiting.text) == (503, True)

    await stage.start()
    assert (await admin.press(page, "Remember", text="Tea is at five")).notice == "Remembered."


async def test_a_purge_ends_its_admins_sessions_and_a_restore_ends_all(stage, owner, admin, tmp_path):
    await make_backup(
        stage.data_dir, stage.variables.get("DATABASE_URL"), {}, backup := tmp_path / "backup.zip", stage.clock()
    )
    await restore(backup, restored := tmp_path / "restored", stage.clock())
    async with open_storage(restored, None) as storage:
        for tab in (owner, admin):
            [cookie] = tab.http.cookie_jar
            assert await stage.storage.dashboard_sessions.find(cookie.value, stage.clock())
            assert not await storage.dashboard_sessions.find(cookie.value, stage.clock())

    await stage.storage.erasures.request_purge(admin.group, stage.clock())
    await stage.storage.delete_erased()
    assert [(await tab.open("facts")).is_sign_in for tab in (owner, admin)] == [False, True]


async def test_a_setting_cannot_name_what_does_not_exist_and_shows_a_persona_by_name(stage, admin):
    api = ApiClient(admin.http, admin.address, OWNER_TOKEN, admin.group)
    await stage.command(stage.ada, "persona create", name="Morag", prompt="A keeper.")

    for key in ("default_persona", "disabled_tools", "preset"):
        refused = await admin.press(await admin.open("settings", q=key), "Save", f"#setting-{key}", value="zzz")
        assert "“zzz”" in refused.notice
        assert "“zzz”" in (await stage.command(stage.ada, "config set", key=key, value="zzz")).text
        answer = await api.send("PUT", f"settings/{key}", {"value": "zzz"})
        assert (answer.status, b"zzz" in answer.body) == (422, True)
    assert "“roll_dice”?" in (await stage.command(stage.ada, "config set", key="disabled_tools", value="rolldice")).text
    await api.ok("PUT", "settings/disabled_tools", {"value": ["remember", "web_search", "generate_image"]})

    [(persona_id,)] = stage.query("SELECT id FROM personas")
    for typed in (persona_id, "morag"):
        setting = await api.ok("PUT", "settings/default_persona", {"value": typed})
        assert (setting["value"], setting["as_typed"]) == (persona_id, "Morag")
    await stage.command(stage.ada, "persona edit", name="Morag", new_name="Moira")
    assert "Moira" in (await stage.command(stage.ada, "config view", key="default_persona")).text
    assert (await admin.open("settings")).soup.select_one("#setting-default_persona [selected]").text == "Moira"


@pytest.mark.parametrize("failure", [Refuses(400), ""])
async def test_a_scene_is_ended_and_its_recap_is_followed_until_it_is_written(stage, admin, failure):
    tale = Tale(stage)
    await tale.tell("@bot we sail to ORKNEY")
    stale = await admin.open("scenes")

    page = await admin.press(await admin.open("scenes"), "End this scene")
    assert ("being written" in page.text, bool(page.soup.select("[data-refreshes]"))) == (True, True)
    await tale.tell("@bot we land")
    assert "ended already" in (await admin.press(stale, "End this scene")).notice

    stage.model.responder = lambda _: [failure]
    await tale.work()
    page = await admin.open("scenes")
    assert ("will try again" in page.text, page.soup.select("[data-refreshes]")) == (True, [])
    for _ in range(MOST_ATTEMPTS):
        stage.clock.advance(HOUR)
        await tale.work()
    page = await admin.open("scenes")
    assert "has stopped trying" in page.text
    Tale(stage)  # which mends the model
    page = await admin.press(page, "Write the recap now")
    assert ("ORKNEY" in page.text, "could not write" in page.text) == (True, False)

    await tale.command("scene end")
    await tale.work()
    assert stage.query("SELECT 1 FROM jobs WHERE kind = 'recaps'") == []


async def test_a_scenes_form_stays_with_its_conversation_when_another_becomes_the_first(stage, admin, edits):
    page = await admin.open("scenes")
    await stage.say(stage.ben, "@bot hello", stage.discord.channel(stage.server, "anchorage"))

    await admin.press(page, "Rename", "#scene-1", name="Crossing")
    assert stage.query("SELECT name FROM scenes WHERE name <> ''") == [("Crossing",)]


async def test_a_stale_choice_of_who_sees_what_undoes_no_newer_one(stage, admin):
    add_role(stage.discord, stage.server, "crew", holders=[stage.ada])
    await stage.settle()
    general = {"conversation": stage.query("SELECT conversation_id FROM messages")[0][0]}
    listing, one = await admin.open("sharing"), await admin.open("sharing", **general)
    asked = await admin.press(listing, "Choose", role=f"discord:{stage.server.roles['crew']}")
    await admin.press(asked, "Make it the members' role")
    await admin.press(one, "Save", audience="restricted")

    for stale, label, chosen, newer in [
        (listing, "Choose", "[selected]", "crew"),
        (one, "Save", "[checked]", "restricted"),
    ]:
        page = await admin.press(stale, label)
        assert "Nothing was done" in page.notice
        assert newer in str(page.soup.select_one(f"[data-refused] {chosen}"))


def test_each_rewording_stands_for_a_text_and_names_no_command():
    templates = Catalog().default.templates
    for key, text in templates.items():
        if key.startswith(PREFIX):
            assert (key.removeprefix(PREFIX) in templates, "`/" in text) == (True, False), key
