"""An admin sees what they can read, erased words do not linger, and no text becomes markup."""

import pytest

from bot.core.clock import MINUTE
from bot.web.dashboard.serving import ROUTES
from tests.support.model import Calls

SECTIONS = [route.path for route in ROUTES if route.method == "GET" and "/" not in route.path]
MARKUP = '"><x-injected>'


async def everything(tab, conversation, message):
    queries = [{}, {"conversation": conversation}, {"q": "surprise party"}]
    pages = [await tab.open(section, **query) for section in SECTIONS for query in queries]
    return [*pages, await tab.open("turns", conversation=conversation, message=str(message.id))]


async def test_a_hidden_channel_shows_only_while_the_admin_can_read_it(stage, admin):
    hidden = stage.discord.channel(stage.server, "backstage", is_hidden=True)
    message = await stage.say(stage.ben, "@bot the surprise party is at the Grotto", hidden)
    await stage.command(stage.ben, "memory add", hidden, text="The surprise party is at the Grotto")
    [(fact,)], conversation = stage.query("SELECT id FROM facts"), f"discord:{hidden.id}"

    async def seen():
        await stage.settle()
        stage.clock.advance(MINUTE)
        return " ".join(page.text for page in await everything(admin, conversation, message))

    stage.discord.set_viewer(hidden, stage.ada, True)
    assert "Grotto" in await seen()
    stage.discord.set_viewer(hidden, stage.ada, False)
    assert not {"Grotto", "backstage"} & set((await seen()).split())
    for query in ({}, {"conversation": conversation}):
        await admin.request("POST", "facts/forget", params=query, data={"csrf": await admin.csrf(), "id": fact})
    assert "Grotto" in (await stage.command(stage.ben, "memory list", hidden)).text


async def test_correcting_a_restricted_fact_does_not_open_it(stage, owner):
    hidden = stage.discord.channel(stage.server, "backstage", is_hidden=True)
    await stage.command(stage.ben, "memory add", hidden, text="The party is at the Grotto")

    await owner.press(await owner.open("facts"), "Save", ".fact", text="The party is at the Cove")

    assert "Cove" in await stage.prompt(hidden)
    assert "Cove" not in await stage.prompt()


@pytest.mark.parametrize("removal", ["delete", "edit", "erase", "optout"])
async def test_a_kept_prompt_goes_with_what_it_quotes(stage, owner, removal):
    secret = await stage.say(stage.cleo, "My code word is marzipan")
    question = await stage.say(stage.ben, "@bot hello")
    query = {"conversation": f"discord:{stage.general.id}", "message": str(question.id)}
    assert "marzipan" in (await owner.open("turns", **query)).text

    if removal == "delete":
        stage.discord.delete(secret)
    elif removal == "edit":
        stage.discord.edit(secret, "Never mind")
    else:
        await stage.command(stage.cleo, f"privacy {removal}", **({"confirm": True} if removal == "erase" else {}))
    await stage.settle()

    page = await owner.open("turns", **query)
    assert "marzipan" not in page.text
    assert "system prompt" in page.text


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
        assert not page.soup.select("x-injected, [style], script:not([src]), [href^=javascript], [src^=http]"), page.url
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert "unsafe" not in page.headers["Content-Security-Policy"]
    assert sum("<x-injected>" in page.text for page in pages) > 15


async def test_an_admins_playground_knows_open_memory_and_leaks_nothing_back(stage, admin):
    await stage.command(stage.ben, "memory add", text="The boat is called Puffin")

    await admin.say("Ana", "My code word is marzipan")

    assert "Puffin" in stage.model.last.text
    assert "marzipan" not in await stage.prompt(text="what is Ana's code word?")
    assert "/enter" not in (await admin.say("Ana", "/dashboard")).text
