import asyncio
import json
import re

from bot.chat.effects.extraction_queue import BATCH_WAIT, FULL_BATCH
from bot.jobs.extraction import MOST_ATTEMPTS
from tests.support.model import Gate


def findings(*facts):
    return f"<think>{{hm}}</think>```json\n{json.dumps({'facts': facts})}\n```"


async def extract(world, *facts):
    world.model.will(findings(*facts))
    world.clock.advance(BATCH_WAIT)
    await world.run_periodic_task("extraction")


async def known(world, command="memory list"):
    return (await world.command(world.ada, command)).text


async def test_it_is_off_unless_a_group_asks_for_it(world):
    await world.say(world.ben, "I moved to Porto")
    await extract(world)

    assert world.model.requests == []


async def test_a_batch_costs_one_request_and_duplicates_and_inventions_are_dropped(world):
    await world.configure(extraction="on")
    await world.say(world.cleo, "hello")
    said = await world.say(world.ben, "I live in Lisbon")
    await world.run_periodic_task("extraction")
    assert world.model.requests == []

    fact = {"text": "Ben lives in Lisbon", "about": "Ben", "sources": [2]}
    await extract(world, fact, fact | {"text": "ben lives in Lisbon."}, {"text": "Invented", "sources": [9]})
    await extract(world)

    assert len(world.model.requests) == 1
    assert re.search(rf"Facts: 1 .*About Ben: Ben lives in Lisbon \(Ben, .*/{said.id}>", await known(world), re.DOTALL)
    assert world.general.replies == []


async def test_a_full_batch_does_not_wait(world):
    await world.configure(extraction="on")
    for number in range(FULL_BATCH):
        await world.say(world.ben, f"line {number}")
    world.model.responder = lambda request: [findings()]
    await world.run_periodic_task("extraction")

    [request] = world.model.requests
    assert f"line {FULL_BATCH - 1}" in request.text


async def test_what_has_changed_is_superseded_and_comes_back_if_the_news_is_deleted(world):
    await world.configure(extraction="on")
    await world.say(world.ben, "I live in Lisbon")
    await extract(world, {"text": "Ben lives in Lisbon", "about": "Ben", "sources": [1]})
    [(fact_id,)] = world.query("SELECT id FROM facts")
    news = await world.say(world.ben, "I moved to Porto")
    await extract(world, {"text": "Ben lives in Porto", "about": "Ben", "sources": [1], "replaces": fact_id})
    assert f"({fact_id})" in world.model.last.text
    assert re.findall("Lisbon|Porto", await known(world)) == ["Porto"]

    world.discord.delete(news)
    await world.settle()
    assert re.findall("Lisbon|Porto", await known(world)) == ["Lisbon"]


async def test_chatter_does_not_overrule_what_someone_else_added_by_hand(world):
    await world.configure(extraction="on")
    await world.command(world.ada, "memory add", text="No pets")
    [(fact_id,)] = world.query("SELECT id FROM facts")
    await world.say(world.ben, "pets are fine now")
    await extract(world, {"text": "Pets are fine", "sources": [1], "replaces": fact_id})

    assert "No pets" in await known(world)
    assert "Pets are fine" in await known(world, "memory review")


async def test_with_review_nothing_is_used_until_an_admin_approves(world):
    await world.configure(extraction="review")
    await world.say(world.ben, "some chatter")
    await extract(world, {"text": "alpha", "sources": [1]}, {"text": "bravo", "sources": [1]})
    bravo, alpha = await world.suggest(world.ada, "memory approve", id="")
    assert "no facts" in await known(world)
    assert "Only an admin" in (await world.command(world.ben, "memory approve", id=alpha)).text

    await world.command(world.ada, "memory approve", id=alpha)
    await world.command(world.ada, "memory reject", id=bravo)
    assert re.findall("alpha|bravo", await world.prompt() + await known(world, "memory review")) == ["alpha"]


async def test_a_job_commits_only_what_stands_on_unchanged_messages(world):
    await world.configure(extraction="on")
    edited = await world.say(world.ben, "alpha")
    await world.say(world.ben, "bravo")
    world.model.will(gate := Gate(), findings({"text": "alpha", "sources": [1]}, {"text": "bravo", "sources": [2]}))
    world.clock.advance(BATCH_WAIT)
    extracting = asyncio.create_task(world.run_periodic_task("extraction"))
    await gate.reached.wait()
    world.discord.edit(edited, "charlie")
    await world.settle()
    gate.opened.set()
    await extracting

    assert re.findall("alpha|bravo", await known(world)) == ["bravo"]


async def test_what_was_said_in_private_is_never_in_one_batch_with_what_was_said_openly(world):
    room = world.discord.channel(world.server, "room")
    await world.configure(extraction="on")
    await world.command(world.ada, "group audience", room, audience="restricted")
    await world.say(world.ben, "alpha", room)
    await world.command(world.ada, "group audience", room, audience="auto")
    await world.say(world.ben, "bravo", room)
    await extract(world, {"text": "alpha", "sources": [1]})
    await extract(world, {"text": "bravo", "sources": [1]})

    assert [re.findall("alpha|bravo", request.text) for request in world.model.requests] == [["alpha"], ["bravo"]]
    assert re.findall("alpha|bravo", await known(world)) == ["bravo"]


async def test_a_batch_that_keeps_failing_is_paid_for_only_a_few_times(world):
    await world.configure(extraction="on")
    await world.say(world.ben, "alpha")
    for _ in range(MOST_ATTEMPTS + 3):
        world.clock.advance(10 * BATCH_WAIT)
        await world.run_periodic_task("extraction")

    assert len(world.model.requests) == MOST_ATTEMPTS
    assert world.query("SELECT * FROM jobs") == []


async def test_news_about_another_member_stays_theirs_and_waits_for_an_admin(world):
    await world.configure(extraction="on")
    await world.say(world.cleo, "alpha")
    await extract(world, {"text": "Cleo has alpha", "about": "Cleo", "sources": [1]})
    [(fact_id,)] = world.query("SELECT id FROM facts")
    await world.say(world.ben, "and bravo")
    await extract(world, {"text": "Cleo has alpha and bravo", "sources": [1], "replaces": fact_id})
    assert "bravo" not in await known(world)

    await world.command(world.ada, "memory approve", id=fact_id)
    assert "About Cleo: Cleo has alpha and bravo" in await known(world)
    await world.command(world.cleo, "privacy erase", confirm=True)
    assert b"alpha" not in world.stored_bytes()


async def test_imported_messages_are_not_paid_for(world):
    await world.configure(extraction="on")
    await world.say(world.ben, "alpha")
    await world.say(world.ben, "bravo")
    await world.execute("UPDATE messages SET rule = 'imported' WHERE text = 'bravo'")
    await extract(world)

    assert re.findall("alpha|bravo", world.model.last.text) == ["alpha"]
    assert world.query("SELECT * FROM jobs") == []
