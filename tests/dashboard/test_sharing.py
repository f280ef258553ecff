"""The section "Who sees what" does as the commands do, and asks before more people can see something."""

import re
from types import SimpleNamespace

import pytest

from bot.core.clock import MINUTE
from tests.contract.conftest import start  # noqa: F401
from tests.contract.drivers import LinkedDevice
from tests.contract.test_dashboard_links import make_ben_admin
from tests.history.support import fill_past, stored
from tests.support.api import OWNER_TOKEN
from tests.support.browser import enter, go, press
from tests.support.dashboard import WHATSAPP_EXPORT, link_in
from tests.support.discord_objects import File
from tests.support.discord_permissions import add_role, channel_for


@pytest.fixture
async def server(stage, new_tab):
    """Ada can read `deck` and `staff`, which need a role each, and not `vault`."""
    discord, home = stage.discord, stage.server
    add_role(discord, home, "verified", holders=[stage.ada, stage.ben])
    add_role(discord, home, "crew", holders=[stage.ada])
    channels = {"deck": "verified", "staff": "crew", "vault": stage.ben}
    found = SimpleNamespace(**{name: channel_for(discord, home, name, who) for name, who in channels.items()})
    await stage.settle()
    return found


async def knows(stage, channel, word):
    return word in await stage.prompt(channel, "what is the boat called?", stage.ada)


async def test_sharing_is_explained_and_is_widened_only_after_a_question(stage, server, admin):
    await stage.say(stage.ben, "The boat is called Puffin", server.deck)
    listing = await admin.open("sharing")
    assert [each.text for each in listing.soup.select("a.row b")] == ["deck", "general", "staff"]
    assert "It needs the role verified" in listing.text
    page = await admin.open("sharing", conversation=f"discord:{server.deck.id}")
    assert "someone with only crew can see these, and cannot read this one. staff" in page.text

    asked = await admin.press(listing, "Choose", role=f"discord:{stage.server.roles['verified']}")
    assert "That affects this channel: deck" in asked.text
    assert not await knows(stage, server.staff, "Puffin")
    assert "Also recalled in: staff" in (await admin.press(asked, "Make it the members' role")).text
    assert await knows(stage, server.staff, "Puffin")

    stage.clock.advance(MINUTE)
    page = await admin.press(page, "Save", audience="restricted")
    assert "An admin has restricted it" in (await admin.open("sharing")).text
    assert "Stop restricting deck?" in (await admin.press(page, "Save", audience="auto")).text
    asked = await admin.press(page, "Save", audience="open")
    assert not await knows(stage, server.staff, "Puffin")
    page = await admin.press(asked, "Declare it open")
    assert "Kept back" in page.text
    asked = await admin.press(page, "Share its past…")
    assert "cannot be undone" in asked.text
    assert not await knows(stage, stage.general, "Puffin")
    assert "Kept back" not in (await admin.press(asked, "Share the past")).text
    assert await knows(stage, stage.general, "Puffin")

    await admin.say("Ana", "Hello")
    [(web_chat,)] = stage.query("SELECT DISTINCT conversation_id FROM messages WHERE conversation_id LIKE 'web:%'")
    form = {"csrf": await admin.csrf(), "conversation": web_chat, "audience": "open", "confirmed": "yes"}
    assert "cannot change" in (await admin.request("POST", "sharing/declare", data=form)).notice


async def test_sharing_a_channels_past_does_not_publish_that_of_a_thread_which_is_open_by_itself(stage, server, admin):
    thread, deck = stage.discord.thread(server.deck, "names", stage.ben), f"discord:{server.deck.id}"
    conversations = stage.storage.group(admin.group).conversations
    await stage.say(stage.ben, "Hello", server.deck)
    await conversations.declare(deck, False)
    await stage.say(stage.ben, "The boat is called Puffin", thread)
    await conversations.declare(deck, None)
    await conversations.declare(f"discord:{thread.id}", True)
    stage.clock.advance(MINUTE)

    asked = await admin.open("sharing", conversation=deck, ask="share")
    assert "to everyone who can read it now" in asked.text
    await admin.press(asked, "Share the past")

    assert not await knows(stage, stage.general, "Puffin")


async def test_a_backfill_is_previewed_stopped_and_resumed_without_a_word_of_a_hidden_channel(stage, server, admin):
    fill_past(stage, stage.general, 3, days_ago=9)
    fill_past(stage, server.vault, 5, days_ago=9)
    assert "in the past" in (await admin.open("sharing", view="backfill", preview="yes", since="2999-01-01")).text

    preview = await admin.open("sharing", view="backfill", preview="yes")
    assert sorted(each.text for each in preview.soup.select(".question .chip")) == ["deck", "general", "staff"]
    running = await admin.press(preview, "Start reading")
    assert running.soup.select("#backfill[data-refreshes]")
    assert "running already" in (await admin.press(preview, "Start reading", once="again")).notice
    stopped = await admin.press(running, "Stop")
    await stage.run_periodic_task("backfill")
    assert stored(stage) == 0
    await admin.press(stopped, "Resume")
    await stage.run_periodic_task("backfill")

    done = await admin.open("sharing", view="backfill")
    assert (stored(stage), done.soup.select("[data-refreshes]")) == (8, [])
    assert re.search(r"Done .* 3 messages added 3 of 3 channels", done.text)


async def test_names_are_tied_and_untied_and_nicknames_kept(stage, admin):
    await stage.command(stage.ada, "import", file=File("WhatsApp Chat with Ferry.txt", WHATSAPP_EXPORT), confirm=True)
    page = await admin.open("sharing", view="names", q="ines")

    refused = await admin.press(page, "Tie…", member="Nobody")
    assert "No member is called that" in refused.notice
    assert refused.soup.select_one(".row [name=member]")["value"] == "Nobody"
    page = await admin.press(await admin.press(page, "Tie…", member="ben"), "Tie the name")
    assert "Ines is Ben 1 message" in page.text
    assert "pier nine" in (await stage.command(stage.ben, "privacy view")).text
    assert "Tie…" in (await admin.press(page, "Undo")).text
    assert "pier nine" not in (await stage.command(stage.ben, "privacy view")).text

    page = await admin.press(await admin.open("sharing", view="names"), "Add", member="Ben", nickname="Skipper")
    assert "Skipper" in (await stage.command(stage.cleo, "names view")).text
    await admin.press(page, "×")
    assert "Skipper" not in (await stage.command(stage.cleo, "names view")).text


@pytest.mark.parametrize("home", ["whatsapp", "web"])
async def test_a_group_without_a_server_hears_nothing_of_roles_or_channels(stage, new_tab, start, home):  # noqa: F811
    tab = new_tab()
    if home == "whatsapp":
        await stage.kill()
        [on] = await start(LinkedDevice)
        await make_ben_admin(on, chat := await on.open("Family"), True)
        tab.group = (await tab.enter(link_in(await on.command(chat, "Ben", "dashboard")))).url.parts[3]
    else:
        tab.group = (await tab.press(await tab.sign_in(OWNER_TOKEN), "Create", name="Family")).url.parts[3]
        await tab.say("Ana", "Hello")
    listing = await tab.open("sharing")
    one = await tab.request("GET", listing.soup.select_one("a.row")["href"])
    restricted = await tab.press(one, "Save", audience="restricted")
    asked = await tab.press(restricted, "Save", audience="auto")
    again = await tab.press(asked, "Stop restricting it")

    reasons = [page.soup.select_one(".subject + p").text for page in (one, asked, again)]
    assert ["the group's own chat" in each for each in reasons] == [True, False, True]
    for page in (listing, one, restricted, asked, await tab.open("sharing", view="names")):
        assert not re.search("role|channel|server|permission|Earlier messages", page.text, re.IGNORECASE), page.text


async def test_in_a_browser_an_admin_opens_a_channel_and_watches_a_backfill_on_a_phone(stage, server, page):
    fill_past(stage, server.deck, 3, days_ago=9)
    await page.set_viewport_size({"width": 360, "height": 740})
    await enter(page, link_in((await stage.command(stage.ada, "dashboard")).text))
    await go(page, "Who sees what")
    await page.get_by_role("link", name="deck").click()
    await page.get_by_role("radio", name="Open").check()
    await press(page, "Save")
    await press(page, "Declare it open")
    await page.get_by_text("An admin has declared it open").wait_for()

    await page.get_by_role("link", name="Earlier messages").click()
    await page.get_by_label("Channel").select_option(label="deck")
    await press(page, "Preview")
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await press(page, "Start reading")
    await page.get_by_text("0 messages added").wait_for()
    await stage.run_periodic_task("backfill")
    await page.get_by_text("3 messages added").wait_for()  # with no reload
    await page.get_by_role("button", name="Preview").wait_for()
