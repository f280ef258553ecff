"""History finds every message that fits, shows a reader only their own, and deletes for good."""

import asyncio
import re
from datetime import datetime

from bot.core.clock import HOUR, MINUTE, to_milliseconds
from repositories.records import SELF_ID, SYSTEM_ID, AdmissionVerdict, AuthorKind, Disposition, Member, NewMessage
from repositories.search import listing
from tests.support.api import OWNER_TOKEN
from tests.support.browser import go, press, sign_in
from tests.support.dashboard import WHATSAPP_EXPORT, link_in
from tests.support.model import Calls, Gate, Refuses

SPRING = to_milliseconds(datetime.fromisoformat("2024-03-01T00:00Z"))
IMPORTED = AdmissionVerdict(Disposition.NOT_ADDRESSED, "imported")


async def fill(stage, tab, lines, step=HOUR):
    """Store (speaker, text) in #general, from March 2024 on. As in a backfill, the newest is stored first."""
    timeline, conversation = stage.storage.group(tab.group).timeline, f"discord:{stage.general.id}"
    messages = [
        NewMessage(conversation, f"old{number}", Member(name, name), text, SPRING + number * step, IMPORTED)
        for number, (name, text) in enumerate(lines)
    ]
    await asyncio.gather(*map(timeline.append, reversed(messages)))
    return conversation


def said(page):
    return [each.text_content().strip() for each in page.tree.xpath("//article//*[@class='said' or @class='prose']")]


def months(page):
    return page.tree.xpath("//div[@class='chart']//a/@aria-label")


async def follow(tab, page, direction):
    links = page.tree.xpath(f"//a[@data-more='{direction}']/@href")
    return await tab.request("GET", links[0]) if links else None


async def found(tab, **query):
    """All the hits, to the last page. The count and the chart must agree with them."""
    hits, first = [], await tab.open("history", **query)
    page = first
    while page:
        assert page.status == 200
        hits += said(page)
        page = await follow(tab, page, "down")
    if count := re.search(r"([\d,]+) messages? Newest first", first.text):
        assert int(count[1].replace(",", "")) == len(hits)
        if not {"from", "to"} & set(query):
            assert sum(int(each.split()[2].replace(",", "")) for each in months(first)) == len(hits)
    return hits


async def test_a_search_gives_every_match_newest_first_under_any_filters(stage, owner, monkeypatch):
    lines = [(("Ines", "Tom")[n % 2], f"line {n}" + " and the Ferries left" * (n % 25 == 0)) for n in range(1000)]
    general = await fill(stage, owner, lines)
    await stage.say(stage.ben, "No ferry today", stage.discord.channel(stage.server, "quay"))
    await stage.configure(timezone="Asia/Tokyo")
    ferries = [text for _, text in reversed(lines) if "Ferries" in text]

    assert await found(owner, q="ferry") == ["No ferry today", *ferries]
    assert await found(owner, q="ferry", conversation=general) == ferries
    assert await found(owner, q="ferry", person="tom") == ferries[::2]
    assert await found(owner, person="Ben") == ["No ferry today", "We settled on the lighthouse for the picnic"]
    second_of_march = [text for _, text in reversed(lines[15:39])]  # Tokyo is nine hours ahead
    assert await found(owner, **{"from": "2024-03-02", "to": "2024-03-02"}) == second_of_march
    assert await found(owner, q="left", person="Tom", conversation=general, to="2024-03-02") == [lines[25][1]]
    chart = months(await owner.open("history", conversation=general, to="2024-03-02"))
    assert chart[:2] == ["March 2024: 735 messages", "April 2024: 265 messages"]

    monkeypatch.setattr(listing, "FIRST_EXAMINED", 100)
    monkeypatch.setattr(listing, "MOST_EXAMINED", 310)
    assert await found(owner, q='"and the"') == ferries  # no index has these words

    for query, problem in [
        ({"person": "Nobody"}, "Nobody called Nobody"),
        ({"from": "yesterday"}, "not a date"),
        ({"to": "9999-12-31"}, "not a date"),
        ({"from": "2024-03-02", "to": "2024-03-01"}, "Swap the two dates"),
        ({"q": "w" * 501}, "too long"),
        ({"q": 'NEAR( * "', "before": "x"}, "Nothing matches"),
        ({"summary": "1"}, "needs a period"),
    ]:
        assert problem in (await owner.open("history", **query)).text


async def test_words_match_as_people_expect_and_are_marked_where_they_stand(stage, owner):
    texts = [
        "The red boat, and a Café",
        "A boat that is **red**",
        "明日は東京都のﾗｰﾒﾝを食べる",
        "東京と京都",
        "I write C++ 🎉 but don't like C",
        "Straße " * 200 + "kayaks at last " + "word " * 200,
        "The plan\n[attachment] harbour map.pdf",
    ]
    await fill(stage, owner, [("Ines", text) for text in texts])
    expected = {
        "boats red": ["boat", "red", "red", "boat"],
        '"red boat"': ["red boat"],
        '"boat and a cafe"': ["boat, and a Café"],
        '"red boats"': [],
        "that boat": ["boat", "that"],
        "東京都": ["東京都"],
        "京都": ["京都", "京都"],
        "ラーメン　食べる": ["ﾗｰﾒﾝ", "食べる"],
        "と": ["と"],
        "c++ 🎉 don’t": ["C++", "🎉", "don't"],
        "kayak?": ["kayaks"],
        "maps": ["map"],
    }
    for query, marks in expected.items():
        assert (await owner.open("history", q=query)).tree.xpath("//mark/text()") == marks, query
    [excerpt] = said(await owner.open("history", q="kayak"))
    assert re.fullmatch(r"…(Straße ){5,15}kayaks at last( word){20,60}…", excerpt)

    stage.model.will("A **bold otter** <b>\n- one\n```otter\notters\ufdd0\n```")
    await stage.say(stage.ben, "@bot \u200e<Anhang: 0012-otter.jpg> *look*")
    reply, question = (await owner.open("history", q="otter")).tree.xpath("//article")
    assert reply.xpath(".//mark/../self::strong/text() | .//li/text() | .//code/@class") == [
        "bold ",
        "one",
        "language-otter",
    ]
    assert (reply.xpath(".//mark/text()"), "<b>" in reply.text_content()) == (["otter", "otters"], True)
    assert [each.text_content() for each in question.find_class("file")] == ["0012-otter.jpg"]
    assert ("Anhang" in question.text_content(), "*look*" in question.text_content()) == (False, True)
    assert (await owner.open("history", q="anhang")).tree.xpath("//mark/text()") == ["Anhang"]

    spanish = "Pero es que no sé por qué los niños están en la casa con su abuela"
    await fill(stage, owner, [("Ines", spanish)] * 300)
    await stage.say(stage.ben, "Cantamos dos canciones")
    await stage.run_periodic_task("indexing")
    await stage.run_periodic_task("reindexing")
    assert (await owner.open("history", q="canción cantar")).tree.xpath("//mark/text()") == ["Cantamos", "canciones"]


async def test_nothing_shows_or_counts_that_the_reader_may_not_see(stage, owner, admin):
    spy, dara = stage.discord.user("Spy"), stage.discord.user("Dara")
    hidden, lounge = (
        stage.discord.channel(stage.server, "vault", is_hidden=True),
        stage.discord.channel(stage.server, "lounge"),
    )
    conversations = stage.storage.group(owner.group).conversations
    secret = await stage.say(spy, "plum one", hidden)
    await stage.say(stage.ben, "plum two", lounge)
    await conversations.declare(f"discord:{lounge.id}", False)
    await stage.say(stage.ben, "plum three", lounge)
    stage.discord.set_viewer(lounge, stage.ada, False)
    await conversations.declare(f"discord:{lounge.id}", True)
    await stage.say(stage.ben, "plum four", lounge)
    stage.model.will("plum for Dara")
    question = await stage.say(dara, "@bot plum five")
    await stage.say(stage.cleo, "plum six", reply_to=question)
    await stage.command(dara, "privacy optout")
    stage.model.will("plum swiped away")
    await stage.say(stage.ben, "@bot name a fruit")
    stage.model.will("plum kept")
    await stage.command(stage.ben, "retry")
    await stage.settle()
    await stage.command(stage.cleo, "names add", nickname="Clementine")
    stage.clock.advance(MINUTE)

    assert await found(admin, q="plum") == ["plum kept", "plum six", "plum four"]
    assert await found(owner, q="plum") == ["plum kept", "plum six", "plum four", "plum three", "plum two", "plum one"]
    assert (len(await found(admin)), len(await found(owner))) == (5, 8)
    assert len(await found(admin, person="Ben")) == 3
    assert await found(admin, person="clementine") == ["plum six"]
    assert await found(admin, person="Kith") == ["plum kept"]
    assert set((await admin.open("history")).tree.xpath("//datalist/option/@value")) == {"Ben", "Cleo", "Kith"}
    for name in ("Spy", "Dara"):
        assert f"Nobody called {name}" in (await admin.open("history", person=name)).text
    assert said(await admin.open("history", **{"in": f"discord:{lounge.id}"})) == ["plum four"]
    assert "plum five" not in (await owner.open("history", **{"in": f"discord:{stage.general.id}"})).text
    summary = (await admin.open("history", summary="1", **{"from": "2020-01-01"})).text
    assert re.findall(r"plum (?:one|two|three|four)", summary) == ["plum four"]

    for channel, message in [(hidden, secret), (lounge, lounge.messages[0])]:
        key = {"conversation": f"discord:{channel.id}", "message": str(message.id)}
        assert "plum" not in (await admin.open("history", **key)).text
        await admin.request("POST", "history/delete", data={"csrf": await admin.csrf(), **key})
        assert message.text in said(await owner.open("history", **key))


async def test_people_are_found_by_any_name_and_what_nobody_said_is_not_counted(stage, owner, monkeypatch):
    await owner.press(await owner.open("personas", persona="new"), "Save", name="Mira", prompt="A pilot")
    [(persona_id,)], timeline = stage.query("SELECT id FROM personas"), stage.storage.group(owner.group).timeline
    bot, blocked = Member(SELF_ID, "Kith", AuthorKind.SELF), AdmissionVerdict(Disposition.BLOCKED, "blocked")
    for number, (author, text, verdict) in enumerate([
        (Member("liz", "Elizabeth"), "one", IMPORTED),
        (Member("liz", "Captain"), "two", IMPORTED),
        (Member(SELF_ID, "Mira", AuthorKind.SELF, persona_id), "three", IMPORTED),
        (bot, "four", IMPORTED),
        (bot, "", IMPORTED),
        (Member(SYSTEM_ID, "Note", AuthorKind.SYSTEM), "for the model", IMPORTED),
        (Member("troll", "Troll"), "blocked", blocked),
    ]):  # fmt: skip
        await timeline.append(NewMessage(f"discord:{stage.general.id}", f"m{number}", author, text, SPRING, verdict))
    await stage.say(stage.ben, "five", stage.discord.channel(stage.server, "quay"))
    monkeypatch.setattr(listing, "FEW_CONVERSATIONS", 1)

    assert await found(owner, to="2024-03-01") == ["four", "three", "two", "one"]
    assert len(await found(owner)) == 6
    for name, texts in {"Elizabeth": ["two", "one"], "mira": ["three"], "Kith": ["four"], "Troll": []}.items():
        assert await found(owner, person=name) == texts


async def test_a_deleted_message_takes_what_came_of_it_and_stays_away(stage, admin):
    stage.model.will(Calls("remember", {"text": "The code is 4711"}))
    message = await stage.say(stage.ben, "@bot the door code is 4711")
    key = {"conversation": f"discord:{stage.general.id}", "message": str(message.id)}
    assert "4711" in (await admin.open("facts")).text

    page = await admin.press(await admin.open("history", **key), "Delete", ".focus")

    assert "stays on the chat service" in page.notice
    assert said(page) == ["We settled on the lighthouse for the picnic"]
    assert message in stage.general.messages
    stage.discord.announce(message)
    await stage.command(stage.ada, "group backfill", confirm=True)
    await stage.run_periodic_task("backfill")
    assert "4711" not in await stage.prompt() + (await admin.open("facts")).text

    stage.model.will("A long story: " + " ".join(map(str, range(700))))
    await stage.say(stage.ben, "@bot tell a story")
    parts = stage.general.messages[-2:]
    await admin.press(await admin.open("history", q='"long story"'), "Delete")
    assert {(str(each.id),) for each in parts} <= set(stage.query("SELECT platform_id FROM tombstones"))

    for is_first in (True, False):
        file = ("WhatsApp Chat with Ferry.txt", WHATSAPP_EXPORT)
        await admin.press(await admin.press(await admin.open("transfer"), "Preview", file=file), "Import")
        if is_first:
            await admin.press(await admin.open("history", q="thermos"), "Delete")
    assert (await found(admin, q="thermos"), len(await found(admin, q="pier"))) == ([], 1)


async def come_back(stage, tab):
    """While the bot is away, one old message is deleted and one edited. Discord then fails to say so."""
    gone, changed = await stage.say(stage.ben, "quince gone"), await stage.say(stage.ben, "quince before")
    await stage.say(stage.cleo, "quince reply", reply_to=changed)
    await stage.kill()
    stage.discord.delete(gone)
    stage.discord.edit(changed, "quince after")
    stage.discord.api.fail("history", 503, times=100)
    stage.clock.advance(HOUR)
    await stage.start()
    stage.clock.advance(MINUTE)
    await stage.say(stage.cleo, "quince today", reply_to=changed)
    await tab.sign_in(OWNER_TOKEN)
    return changed


async def test_no_message_shows_after_an_absence_until_its_platform_has_confirmed_it(stage, new_tab):
    changed = await come_back(stage, tab := new_tab())
    general = f"discord:{stage.general.id}"

    for query in ({"q": "quince"}, {}, {"in": general}, {"in": general, "day": "2020-01-01"}):
        page = await tab.open("history", **query)
        assert said(page) == ([] if "day" in query else ["quince today"])
        assert (re.search("quince (gone|before)", page.text), "Checking with the chat" in page.text) == (None, True)
    assert "still being checked" in (await tab.open("history", summary="1", **{"from": "2020-01-01"})).text

    await stage.settle()
    stage.discord.api.mend()
    await follow(tab, page, "down")
    await stage.settle()  # on a slow machine, the page does not wait for the check
    assert said(await follow(tab, page, "down"))[1:] == ["quince after", "quince reply", "quince today"]
    stage.discord.api.calls.clear()
    page = await tab.open("history", q="quince")
    assert (said(page), stage.discord.api.calls) == (["quince today", "quince reply", "quince after"], [])
    assert ("Reply to Ben: quince after" in page.text, page.text.count("edited")) == (True, 1)
    assert f"https://discord.com/channels/{stage.server.id}/{stage.general.id}/{changed.id}" in page.body.decode()


async def test_a_restricted_channel_is_in_search_and_summary_or_is_said_to_be_left_out(stage, new_tab, admin):
    await stage.say(stage.ben, "plum one", staff := stage.discord.channel(stage.server, "staff"))
    await stage.storage.group(admin.group).conversations.declare(f"discord:{staff.id}", False)
    await (inside := new_tab()).enter(link_in((await stage.command(stage.ada, "dashboard", staff)).text))
    stage.clock.advance(MINUTE)

    for query in ({"q": "plum"}, {"summary": "1", "from": "2020-01-01"}):
        there, elsewhere = [(await tab.open("history", **query)).text for tab in (inside, admin)]
        assert (bool(re.search(r"plum\s+one", there)), "not included" in there) == (True, False)
        assert (bool(re.search(r"plum\s+one", elsewhere)), "not included: staff." in elsewhere) == (False, True)


async def test_a_summary_is_written_only_when_asked_for_and_is_then_free(stage, owner):
    await fill(stage, owner, [("Ines", f"Trip plan {number}") for number in range(8)])

    async def look():
        return await owner.open("history", summary="1", **{"from": "2024-03-01", "to": "2024-03-31"})

    async def write():
        await owner.press(await look(), "Write the summary")
        await stage.settle()
        return (await look()).text

    assert ("8 messages have no summary" in (await look()).text, stage.model.requests) == (True, [])
    stage.model.will(Refuses(401))
    assert "refused the key" in await write()

    stage.model.will(gate := Gate(), "- They planned a trip [2]")
    form = await look()
    pages = [await owner.press(form, "Write the summary") for _ in range(2)]
    assert "being written" in pages[-1].text
    assert pages[-1].tree.xpath("//*[@data-refreshes]")
    gate.opened.set()
    await stage.settle()
    page = await look()
    assert ("They planned a trip" in page.text, "Write the summary" in page.text) == (True, False)
    assert len(stage.model.requests) == 2

    source = await owner.request("GET", page.soup.select_one("a.source")["href"])
    assert "Trip plan 1" in source.soup.select_one(".focus").text
    await owner.press(source, "Delete", ".focus")
    await stage.configure(budget="1 tokens/day")
    text = await write()
    assert ("They planned" in text, "a budget is used up" in text, len(stage.model.requests)) == (False, True, 2)


async def test_in_a_browser_one_searches_opens_a_hit_scrolls_both_ways_and_deletes(stage, new_tab, page):
    lines = [("Ines", f"line {n}" + " about kayaks" * (n == 100)) for n in range(200)]
    await fill(stage, tab := new_tab(), lines, step=7 * HOUR)
    await sign_in(page, tab.address)
    await page.goto(f"{tab.address}/dashboard/groups/{tab.group}/overview")
    await go(page, "History")
    messages = page.locator("article .said")

    await page.get_by_role("link", name="March 2024: 107 messages").click()
    await page.get_by_role("heading", name="107 messages").wait_for()
    await page.locator("[data-more]").scroll_into_view_if_needed()
    await page.get_by_text("line 47", exact=True).wait_for()

    await page.get_by_role("searchbox").fill("kayak")
    await press(page, "Search")
    await page.get_by_role("heading", name="1 message").wait_for()
    await page.get_by_role("link", name="Show in conversation").click()
    assert await page.locator(".focus mark").inner_text() == "kayaks"
    await page.wait_for_load_state()
    assert 0 < (await page.locator(".focus").bounding_box())["y"] < page.viewport_size["height"]

    for text, end in [("line 40", "0"), ("line 10", "0"), ("line 0", "0"), ("line 159", "1e6"), ("line 189", "1e6")]:
        top = await page.evaluate_handle("document.querySelector('article')")
        y = await top.evaluate(f"top => (top.closest('.timeline').scrollTop = {end}, top.getBoundingClientRect().y)")
        await page.get_by_text(text, exact=True).wait_for()
        assert abs((await top.bounding_box())["y"] - y) < 2  # what one was reading stays where it was
    assert await messages.all_inner_texts() == [text for _, text in lines[:190]]
    days = await page.locator(".day").all_inner_texts()
    assert len(days) == len(set(days))

    questions = []
    page.on("dialog", lambda box: (questions.append(box.message), box.accept() if questions[1:] else box.dismiss())[1])
    for _ in range(2):
        await page.locator(".focus").get_by_role("button", name="Delete").click()
    await page.get_by_role("status").wait_for()
    assert "stays on the chat service" in questions[0]
    assert (await messages.all_inner_texts())[29:31] == ["line 99", "line 101"]


async def test_in_a_browser_withheld_hits_come_by_themselves_once_the_platform_answers(stage, new_tab, page):
    await come_back(stage, tab := new_tab())
    await sign_in(page, tab.address)
    await page.goto(f"{tab.address}/dashboard/groups/{tab.group}/history?q=quince")
    await page.get_by_text("Checking with the chat service").wait_for()

    stage.discord.api.mend()

    await page.get_by_text("There are no more.").wait_for()
    assert await page.locator("article .said").all_inner_texts() == ["quince today", "quince reply", "quince after"]
