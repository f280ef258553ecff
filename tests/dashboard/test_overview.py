"""The Overview's budgets and counts are true, and a member's document can be read before it is approved."""

from bot.core.clock import MINUTE
from tests.support.api import OWNER_TOKEN
from tests.support.dashboard import link_in
from tests.support.discord_objects import File
from tests.support.model import Refuses, Reports


def budgets(page):
    return [" ".join(row.get_text(" ").split()) for row in page.soup.select("#budgets .row")]


async def test_every_budget_shows_with_who_has_used_theirs_up_and_a_refusal_is_no_failure(stage, new_tab):
    stage.model.responder = lambda request: ["Okay.", Reports(1000, 100)]  # $0.003
    await stage.start(BUDGET_MEMBER="1M tokens/month", BUDGET_GROUP="$2/day")
    await stage.configure(member_budget="$0.005/day")
    hidden, admin, owner = stage.discord.channel(stage.server, "vault", is_hidden=True), new_tab(), new_tab()
    for _ in range(2):
        await stage.say(stage.ben, "@bot hello")
        await stage.say(stage.discord.user("Zed"), "@bot hello", hidden)
    await stage.say(stage.cleo, "@bot hello")
    stage.model.will(Refuses(400))
    await stage.say(stage.cleo, "@bot hello again")
    await stage.say(stage.ben, "@bot are you there?")
    await admin.enter(link_in((await stage.command(stage.ada, "dashboard")).text))
    await owner.sign_in(OWNER_TOKEN)

    page = await admin.open("overview")

    day, month, group, capped, each, *rest = budgets(page)
    assert day.startswith("All groups, today $5.00, shared with other groups the operator's cap · starts again in")
    assert "$50.00, shared with other groups the operator's cap · starts again on 1 " in month
    assert "$0.0150 of $2.00" in group
    assert "1,000,000 tokens each" in capped
    assert each.endswith("Ben Used up $0.0060 of $0.0050 Cleo $0.0030 of $0.0050")
    assert all(words in " ".join(rest) for words in ("direct chat", "pictures", "transcription"))
    assert all(words in page.text for words in ("Turns, 30 days 4 1 failed", "Failing", "$0.0150 is assumed"))
    assert "Zed" not in page.text
    page = await owner.open("overview")
    assert all(words in page.text for words in ("$0.0150 of $5.00", "Zed", "Turns, 30 days 6 1 failed"))


async def test_a_members_document_is_read_and_then_approved_or_refused(stage, admin):
    rules = "Mooring costs nine crowns.\n\n" + "".join(f"Rule {n} is long. " * 40 + "\n\n" for n in range(60))
    await stage.command(stage.ben, "docs add", file=File("rules.txt", f"{rules}No fishing.".encode()))
    await stage.command(stage.cleo, "docs add", file=File("spam.txt", b"Buy my crowns."))
    assert "2 documents wait for approval" in (await admin.open("overview")).text

    page = await admin.open("documents")
    [row] = (each for each in page.soup.select("#waiting .row") if "From Ben" in each.text)
    reader = await admin.request("GET", row.a["href"])
    last = await admin.request("GET", f"{row.a['href']}&page=99")
    assert ("nine crowns" in reader.text, "No fishing" in reader.text, "No fishing" in last.text) == (True, False, True)
    assert "nine crowns" not in await stage.prompt(text="what does mooring cost?", author=stage.ada)

    page = await admin.press(last, "Approve")
    page = await admin.press(page, "Refuse", "#waiting")

    assert "nine crowns" in await stage.prompt(text="what does mooring cost?", author=stage.ada)
    assert (stage.query("SELECT name FROM documents"), page.soup.select("#waiting")) == ([("rules.txt",)], [])


async def test_a_document_that_waits_in_a_restricted_channel_shows_to_an_admin_who_is_in_it(stage, new_tab, admin):
    await stage.say(stage.ben, "Hello", staff := stage.discord.channel(stage.server, "staff"))
    await stage.storage.group(admin.group).conversations.declare(f"discord:{staff.id}", False)
    await stage.command(stage.ben, "docs add", staff, file=File("rota.txt", b"Ben rows on Monday."))
    await (inside := new_tab()).enter(link_in((await stage.command(stage.ada, "dashboard", staff)).text))

    assert ["1 document waits" in (await tab.open("overview")).text for tab in (inside, admin)] == [True, False]
    await inside.press(await inside.open("documents"), "Approve")
    assert stage.query("SELECT is_pending FROM documents") == [(0,)]

    stage.discord.set_viewer(staff, stage.ada, False)
    await stage.settle()
    stage.clock.advance(MINUTE)
    assert "rota" not in (await inside.open("documents")).text
