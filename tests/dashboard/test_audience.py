"""An admin sees what they can read, erased words do not linger, and no text becomes markup."""

import asyncio
import re

import pytest

from bot.core.clock import MINUTE
from bot.web.dashboard.serving import ROUTES
from tests.dashboard import route_walk as walk
from tests.dashboard.route_walk import Reach
from tests.support.api import OWNER_TOKEN
from tests.support.dashboard import link_in
from tests.support.discord_permissions import add_role
from tests.support.model import Calls
from tests.transfer.archives import lines

SECTIONS = [route.path for route in ROUTES if route.method == "GET" and "/" not in route.path]
MARKUP = '"><x-injected>'
INJECTED = "//x-injected | //script[not(@src)] | //*[@style or starts-with(@href, 'java') or starts-with(@src, 'http')]"


async def everything(tab, conversation, message):
    queries = [{}, {"conversation": conversation}, {"q": "surprise party"}]
    pages = [await tab.open(section, **query) for section in SECTIONS for query in queries]
    return [*pages, await tab.open("turns", conversation=conversation, message=str(message.id))]


@pytest.mark.slow
async def test_no_route_shows_or_changes_a_channel_that_the_admin_cannot_read(stage, admin):
    async def bare_pages():
        """Pages that name no channel. Of the Overview all but the bill, which is the whole group's, as in `/usage`."""
        pages = [await admin.open(each) for each in SECTIONS if each != "overview"]
        pages += [await admin.open(section, **query) for section, query in walk.GROUP_WIDE]
        counted = (await admin.open("overview")).tree.xpath(walk.OVERVIEW_COUNTS)
        return [*(each.text for each in pages), *(each.text_content() for each in counted)]

    add_role(stage.discord, stage.server, walk.ROLE)
    await stage.settle()
    without = await bare_pages()
    hidden = await walk.fill_hidden_channel(stage)
    uses, csrf, faults = walk.uses(hidden), await admin.csrf(), []
    assert uses.keys() == {f"{each.method} {each.path}" for each in ROUTES}, "say in route_walk.py how to use it"
    await stage.execute("UPDATE backfills SET state = 'done'")  # only one runs at a time, so that much is told
    for now, before in zip(await bare_pages(), without, strict=True):
        assert now == before  # so nothing of it is counted either
    steps = [(route, use) for route, found in uses.items() for use in found]

    async def take(route, use, requests):
        """Return the answers, whether the secret got out, also to the model, and what changed of the channel."""
        if use.given:
            await stage.execute(use.given)
        before, asked = await walk.stored_of(stage, hidden), len(stage.model.requests)
        pages = [await walk.send(stage, admin, csrf, route, query, form) for query, form in requests]
        prompts = " ".join(each.text for each in stage.model.requests[asked:])
        is_told = any(map(walk.tells_secret, pages)) or walk.SECRET in prompts.lower()
        return pages, is_told, before ^ await walk.stored_of(stage, hidden)

    for route, use in steps:
        pages, is_told, changed = await take(route, use, walk.variations(use, hidden, f"discord:{stage.general.id}"))
        if is_told or changed or any(page.status >= 500 or page.is_sign_in for page in pages):
            faults.append(
                f"{route} {use.query}: {[page.status for page in pages]}, told: {is_told}, changed: {changed}"
            )
    assert not faults, "\n".join(faults)

    archive = await admin.request("POST", "transfer/export", data={"csrf": csrf, "what": "everything"})
    replacing = {"preview": {"file": ("own.zip", archive.body), "mode": "replace"}, "import": {"job": walk.LATEST_JOB}}
    before = await walk.stored_of(stage, hidden)
    for step, form in replacing.items():
        assert not walk.tells_secret(await walk.send(stage, admin, csrf, f"POST transfer/{step}", {}, form))
    assert "were replaced" in (await admin.open("transfer")).text
    assert await walk.stored_of(stage, hidden) == before  # though the archive lacks it

    # The same requests do reach the channel once Ada can read it, so it was the rule that stopped them.
    stage.server.holders[walk.ROLE].add(stage.ada)
    stage.clock.advance(MINUTE)
    for route, use in steps:
        [page], is_told, changed = await take(route, use, [(use.query, use.form)])
        reached = {
            Reach.SHOWS: is_told and not walk.is_refused(page),
            Reach.CHANGES: changed,
            Reach.WORKS: not walk.is_refused(page),
            Reach.FINDS_NOTHING: page.status == 404,
        }
        if not reached[use.reach]:
            faults.append(f"{route} {use.query}: not {use.reach}, {page.status} {page.soup.select('#notice p')}")
    assert not faults, "\n".join(faults)


async def test_an_export_names_nobody_who_is_known_only_from_a_hidden_channel(stage, admin):
    vault = stage.discord.channel(stage.server, "vault", is_hidden=True)
    zed, una = stage.discord.user("Zed"), stage.discord.user("Una")
    for person in (zed, una, stage.ben):
        await stage.say(person, "Hello", vault)
    await stage.command(una, "memory add", text="The tide turns at six")

    archive = await admin.request("POST", "transfer/export", data={"csrf": await admin.csrf(), "what": "everything"})

    assert {each["name"] for each in lines(archive.body, "members")} & {"Zed", "Una", "Ben"} == {"Una", "Ben"}


async def test_a_hidden_channel_shows_only_while_the_admin_can_read_it(stage, admin):
    hidden = stage.discord.channel(stage.server, "backstage", is_hidden=True)
    stage.discord.set_viewer(hidden, stage.ben, True)
    stage.discord.set_viewer(hidden, stage.ada, True)
    message = await stage.say(stage.ben, "@bot the surprise party is at the Grotto", hidden)
    await stage.command(stage.ben, "memory add", hidden, text="The surprise party is at the Grotto")
    await stage.command(stage.ben, "notes add", hidden, list="places", items="Grotto")
    [(fact,)], conversation = stage.query("SELECT id FROM facts"), f"discord:{hidden.id}"

    async def seen():
        await stage.settle()
        stage.clock.advance(MINUTE)
        return " ".join(page.text for page in await everything(admin, conversation, message))

    assert "Grotto" in await seen()
    assert re.search(r"Notes and lists\s*places\s*Grotto", (await admin.open("facts", conversation=conversation)).text)
    stage.discord.set_viewer(hidden, stage.ada, False)
    assert not {"Grotto", "backstage"} & set((await seen()).split())
    for query in ({}, {"conversation": conversation}):
        await admin.request("POST", "facts/forget", params=query, data={"csrf": await admin.csrf(), "id": fact})
    assert "Grotto" in (await stage.command(stage.ben, "memory list", hidden)).text


async def test_a_kept_prompt_is_not_shown_to_an_admin_who_was_let_in_later(stage, new_tab):
    vault, staff = (stage.discord.channel(stage.server, name, is_hidden=True) for name in ("vault", "staff"))
    tab, conversation = new_tab(), f"discord:{staff.id}"
    await stage.say(stage.ben, "The party is at the Grotto", vault)
    await stage.command(stage.discord.owner, "status", staff)
    await stage.storage.group(tab.group).conversations.declare(conversation, False)
    question = await stage.say(stage.ben, "@bot where is the party?", staff)
    assert "Grotto" in stage.model.last.text

    stage.discord.set_viewer(staff, stage.ada, True)
    await tab.enter(link_in((await stage.command(stage.ada, "dashboard", staff)).text))
    page = await tab.open("turns", conversation=conversation, message=str(question.id))
    assert ("where is the party" in page.text, "Grotto" in page.text) == (True, False)


@pytest.mark.parametrize("is_declared", [False, True])
async def test_the_channel_where_the_link_was_asked_for_closes_like_any_other(stage, new_tab, is_declared):
    staff, tab = stage.discord.channel(stage.server, "staff", is_hidden=True), new_tab()
    stage.discord.set_viewer(staff, stage.ada, True)
    await stage.say(stage.ben, "The party is at the Grotto", staff)
    if is_declared:
        await stage.storage.group(tab.group).conversations.declare(f"discord:{staff.id}", False)
    await tab.enter(link_in((await stage.command(stage.ada, "dashboard", staff)).text))
    assert "Grotto" in (await tab.open("turns", conversation=f"discord:{staff.id}")).text

    stage.discord.set_viewer(staff, stage.ada, False)
    await stage.settle()
    stage.clock.advance(MINUTE)

    assert "Grotto" not in (await tab.open("turns", conversation=f"discord:{staff.id}")).text


async def test_correcting_a_restricted_fact_does_not_open_it(stage, owner):
    hidden = stage.discord.channel(stage.server, "backstage", is_hidden=True)
    await stage.command(stage.ben, "memory add", hidden, text="The party is at the Grotto")

    await owner.press(await owner.open("facts"), "Save", ".fact", text="The party is at the Cove")

    assert "Cove" in await stage.prompt(hidden)
    assert "Cove" not in await stage.prompt()


async def test_an_admin_who_is_denied_an_open_channel_gets_nothing_of_it(stage, admin):
    lounge = stage.discord.channel(stage.server, "lounge")
    stage.model.will(Calls("remember", {"text": "The party is on Sunday"}))
    message = await stage.say(stage.ben, "@bot note the surprise party, and keep it from Ada", lounge)
    stage.discord.set_viewer(lounge, stage.ada, False)
    await stage.settle()
    stage.clock.advance(MINUTE)

    seen = " ".join(page.text for page in await everything(admin, f"discord:{lounge.id}", message))

    assert "The party is on Sunday" not in (await stage.command(stage.ada, "memory list")).text
    assert [words in seen for words in ("The party is on Sunday", "keep it from Ada", "lounge")] == [False] * 3


async def inspect(stage, tab, question):
    await stage.settle()
    page = await tab.open("turns", conversation=f"discord:{stage.general.id}", message=str(question.id))
    assert "system prompt" in page.text
    return " ".join(page.tree.xpath("//pre/text()"))


async def test_a_kept_prompt_goes_with_what_it_quotes(stage, owner):
    lounge, dara = stage.discord.channel(stage.server, "lounge"), stage.discord.user("Dara")
    deleted, edited = await stage.say(stage.ben, "Almond"), await stage.say(stage.ben, "Brazil")
    await stage.say(stage.cleo, "Cashew")
    await stage.say(dara, "Filbert")
    await stage.command(stage.ben, "memory add", lounge, text="Hickory")
    await stage.command(stage.ben, "notes set", key="nut", value="Pecan")
    for text in ("Walnut", "Pistachio"):
        await stage.command(stage.ben, "memory add", text=text)
    facts = dict(stage.query("SELECT text, id FROM facts"))
    removals = {
        "Almond": lambda: stage.discord.delete(deleted),
        "Brazil": lambda: stage.discord.edit(edited, "Never mind"),
        "Cashew": lambda: stage.command(stage.cleo, "privacy erase", confirm=True),
        "Filbert": lambda: stage.command(dara, "privacy optout"),
        "Hickory": lambda: stage.discord.set_hidden(lounge, True),
        "Pecan": lambda: stage.command(stage.ben, "notes set", key="nut", value="none"),
        "Walnut": lambda: stage.command(stage.ben, "memory forget", id=facts["Walnut"]),
        "Pistachio": lambda: stage.command(stage.ben, "memory edit", id=facts["Pistachio"], text="Nothing"),
    }

    for word, remove in removals.items():
        question = await stage.say(stage.ada, "@bot hello")
        assert word in await inspect(stage, owner, question)
        if asyncio.iscoroutine(removing := remove()):
            await removing
        await stage.command(stage.ada, "memory add", text=f"Fact {question.id}")  # which must not bring it back
        assert word not in await inspect(stage, owner, question)


async def test_a_kept_prompt_outlasts_what_only_adds(stage, owner):
    stage.model.will(Calls("remember", {"text": "Ben rows"}))
    question = await stage.say(stage.ben, "@bot note my hobby")
    await stage.configure(fact_limit=99)
    await stage.say(stage.cleo, "@bot hello", stage.discord.channel(stage.server, "new"))
    await owner.press(await owner.open("documents"), "Upload", file=("rules.txt", b"Mooring costs nine crowns."))
    await stage.command(stage.ada, "scene end")
    await stage.run_periodic_task("recaps")
    await stage.bot.revision_follower.work()

    words = await inspect(stage, owner, question)
    assert ("note my hobby" in words, '"text": "Ben rows"' in words) == (True, True)


async def test_a_retry_shows_its_own_prompt(stage, owner):
    question = await stage.say(stage.ben, "@bot name a nut")
    await stage.command(stage.ben, "retry")
    await stage.settle()

    assert len(stage.model.requests) == 2
    assert "name a nut" in await inspect(stage, owner, question)


async def test_no_text_becomes_markup_on_any_page(stage, owner):
    channel = stage.discord.channel(stage.server, MARKUP)
    await stage.command(stage.ada, "memory add", channel, text=MARKUP)
    await stage.command(stage.ada, "config set", key="instructions", value=f"</textarea>{MARKUP}")
    await owner.press(await owner.open("personas", persona="new"), "Save", name=MARKUP, prompt=MARKUP)
    await owner.press(await owner.open("lore"), "Save", title=MARKUP, keys=MARKUP, text=MARKUP, book=MARKUP)
    await owner.press(await owner.open("documents"), "Upload", file=("<x-injected>.txt", b"surprise <x-injected>"))
    stage.model.will(f"{MARKUP} [a](javascript:alert(1)) ![b](https://elsewhere.example/c.png)")
    await owner.say(MARKUP, "Hello")
    stage.model.will(Calls("roll_dice", {"dice": MARKUP}))
    message = await stage.say(stage.discord.user(MARKUP), f"@bot surprise party {MARKUP}", channel)

    pages = await everything(owner, f"discord:{channel.id}", message)

    for page in pages:
        assert page.status == 200
        assert not page.tree.xpath(INJECTED), page.url
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert sum("<x-injected>" in page.text for page in pages) > 15


async def test_an_admins_playground_knows_open_memory_and_leaks_nothing_back(stage, admin):
    await stage.command(stage.ben, "memory add", text="The boat is called Puffin")

    await admin.say("Ana", "My code word is marzipan")

    assert "Puffin" in stage.model.last.text
    assert "marzipan" not in await stage.prompt(text="what is Ana's code word?")
    assert "/enter" not in (await admin.say("Ana", "/dashboard")).text


@pytest.mark.parametrize("is_personal", [True, False])
async def test_no_admin_invents_people_to_get_past_the_operators_cap_on_members(stage, new_tab, is_personal):
    await stage.start(BUDGET_MEMBER="$1/day")
    chat = stage.discord.dm(stage.ada) if is_personal else stage.general
    link, tab = link_in((await stage.command(stage.ada, "dashboard", chat)).text), new_tab()
    tab.group = (await tab.enter(link)).url.parts[3]

    refused = await tab.say("Ana", "Hello")

    assert (len(stage.model.requests), "only the owner" in refused.text) == (0, True)
    await stage.start(BUDGET_MEMBER="$1/day", BUDGET_EXEMPT_GROUPS=tab.group)
    await tab.enter(link_in((await stage.command(stage.ada, "dashboard", chat)).text))
    assert "Okay." in (await tab.say("Ana", "Hello")).text


async def test_the_owner_invents_people_under_a_cap_on_members(stage, new_tab):
    await stage.start(BUDGET_MEMBER="$1/day")
    await (tab := new_tab()).sign_in(OWNER_TOKEN)

    assert "Okay." in (await tab.say("Ana", "Hello")).text
