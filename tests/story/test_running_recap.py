import asyncio
import itertools

import pytest

from bot.chat.context.scene_recaps import MOST_MESSAGES
from bot.chat.effects.extraction_queue import BATCH_WAIT
from bot.core.clock import DAY
from bot.core.prompt import estimate_tokens
from bot.jobs.scene_recaps import MOST_ATTEMPTS, RETRY_PAUSE
from bot.memory.story.recapper import MOST_REFUSALS
from bot.providers.streaming import StreamingModel
from repositories.records import IMPORTED
from tests.story.conftest import keywords, recap_in, task_of
from tests.support.model import Finishes, Gate, Refuses


async def converse(tale, turns, first=0):
    for number in range(first, first + turns):
        await tale.tell(f"@bot EVENT{number}")
        await tale.work()


@pytest.mark.slow
async def test_a_story_of_5000_messages_stays_in_budget_keeps_its_first_scene_and_costs_in_proportion(tale):
    world, calls = tale.world, []
    tale.padding = "and so on " * 40
    await world.configure(context_tokens=4000, history_messages=200)
    await tale.scene("the DRAGON took the crown")
    for hundred in range(50):
        await tale.pour(f"EVENT{hundred} and then some" if line == 0 else "more was said" for line in range(98))
        await tale.tell("@bot go on")
        if hundred % 10 == 4:
            await tale.command("scene end")
        await tale.work()
        calls.append(len(tale.calls))

    assert world.query("SELECT COUNT(*) FROM messages") == [(5001,)]
    prompt = await world.prompt()
    assert "DRAGON" in tale.last_recap
    assert {f"EVENT{hundred}" for hundred in range(50)} <= set(keywords(prompt))
    assert max(estimate_tokens(request.text) for request in world.model.requests) <= 4000
    fifths = [later - earlier for earlier, later in itertools.pairwise([0, *calls[9::10]])]
    assert "merge" in tale.calls
    assert max(fifths) <= min(fifths) + 5 <= 25
    assert world.query("SELECT COUNT(*) FROM provenance_sources")[0][0] < 5100


async def test_in_one_long_scene_there_is_no_gap_and_the_prefix_changes_only_with_the_window(tale):
    await tale.world.configure(history_messages=30)
    await converse(tale, 50)

    turns = [request for request in tale.world.model.requests if not task_of(request)]
    openings = [turn.messages[2:4] for turn in turns]
    steps = [n for n in range(3, 50) if openings[n] != openings[n - 1]]  # the first few end with the time
    changes = [n for n in range(1, 50) if recap_in(turns[n]) != recap_in(turns[n - 1])]
    gaps = [n for n, turn in enumerate(turns) if not {f"EVENT{each}" for each in range(n)} <= set(keywords(turn.text))]
    assert len(steps) > 3
    assert gaps == []
    assert changes[0] < steps[0]  # the first recap is made ahead
    assert set(changes[1:]) <= set(steps)
    assert len(tale.calls) == len(steps)


async def test_there_is_no_gap_when_tokens_move_the_window_and_message_recaps_take_some(tale):
    world, padding = tale.world, "and so on " * 50
    await world.configure(context_tokens=3000, message_recaps="on")
    for number in range(40):
        if number == 20:
            await tale.command("reset")
        prompt = await world.prompt(text=f"EVENT{number} {padding}")
        await tale.work()
        assert {f"EVENT{each}" for each in range(number // 20 * 20, number)} <= set(keywords(prompt)), number
        assert estimate_tokens(prompt) <= 3000
    assert 2 < len(tale.calls) < 12


async def test_chatter_a_short_exchange_and_imported_history_cost_nothing(tale):
    await tale.world.configure(history_messages=10)
    await tale.tell(*["chatter"] * 25)
    await tale.work()
    await converse(tale, 2)
    await tale.pour(["from a file"] * 3000, rule=IMPORTED)
    tale.world.clock.advance(DAY)
    await converse(tale, 2)

    assert tale.calls == []
    await converse(tale, 6)
    assert tale.calls
    assert not any("from a file" in request.text for request in tale.world.model.requests if task_of(request))


async def test_one_turn_has_only_so_much_recapped(tale):
    await tale.tell("ANCIENT")
    await tale.pour(["RECENT"] * (MOST_MESSAGES + 500))
    await converse(tale, 1)

    assert (keywords(tale.stored), tale.calls.count("passage")) == (["RECENT"], 5)


async def test_a_tiny_model_is_not_asked_and_neither_is_any_if_the_recap_is_off(tale, monkeypatch):
    await tale.world.configure(history_messages=10, running_recap="off")
    await converse(tale, 8)
    assert "is off here" in await tale.command("compact")

    await tale.world.configure(running_recap="on")
    monkeypatch.setattr(StreamingModel, "is_tiny", True)
    await converse(tale, 8)
    await tale.scene("the end")

    assert "too small" in await tale.command("scene redo", scene="1")
    assert tale.calls == []


async def test_background_work_goes_to_the_cheaper_model_and_holds_up_no_turn(tale):
    world = tale.world
    await world.start(LLM_BACKGROUND_MODEL="cheap")
    await world.configure(extraction="on")
    await tale.tell("ALPHA")
    await tale.command("scene end")
    world.model.will(gate := Gate(), "Of ALPHA.")
    working = asyncio.create_task(tale.work())
    await gate.reached.wait()
    await world.prompt()
    gate.opened.set()
    await working
    world.model.will('{"facts": []}')
    world.clock.advance(BATCH_WAIT)
    await world.run_periodic_task("extraction")

    assert [request.body["model"] for request in world.model.requests] == ["cheap", "test-model", "cheap"]


async def test_a_failed_recap_loses_nothing_and_is_retried_even_after_a_restart(tale):
    await tale.scene("ALPHA")
    for failure in ([Refuses(401)], [""], ["I cannot", Finishes("content_filter")]):
        tale.world.model.will(*failure)
    await tale.scene("BRAVO")
    await tale.work()
    assert len(tale.calls) == 2

    await tale.world.start()
    for attempt in (1, 2, 3):
        assert keywords(tale.stored) == ["ALPHA"]
        tale.world.clock.advance(RETRY_PAUSE * attempt)
        await tale.work()
    assert keywords(await tale.command("scene show")) == ["ALPHA", "BRAVO"]


@pytest.mark.parametrize(("answer", "calls"), [(Refuses(401), MOST_ATTEMPTS), ("", MOST_REFUSALS)])
async def test_a_recap_that_always_fails_is_not_paid_for_without_end(tale, answer, calls):
    tale.world.model.responder = lambda request: [answer]
    await tale.scene("ALPHA")
    for _ in range(MOST_ATTEMPTS + 3):
        tale.world.clock.advance(DAY)
        await tale.work()

    assert len(tale.calls) == calls


async def test_compact_empties_the_window_but_only_once_there_is_a_recap(tale):
    assert "too few recent messages" in await tale.command("compact")
    await tale.tell("the DRAGON sleeps", "two", "three", "four")
    tale.world.model.will(Refuses(401))
    assert "Nothing was lost" in await tale.command("compact")
    assert "the DRAGON sleeps" in await tale.world.prompt()

    assert "stands in for: 4" in await tale.command("compact")
    assert "the DRAGON sleeps" not in await tale.world.prompt()
    assert "DRAGON" in tale.last_recap


async def test_compact_waits_for_the_reply_that_is_being_written(tale):
    world = tale.world
    await tale.tell("one", "two")
    world.model.will(gate := Gate(), "Okay.")
    world.discord.say(world.general, world.ben, "@bot three")
    await gate.reached.wait()
    compacting = asyncio.create_task(tale.command("compact"))
    await tale.command("scene list")
    assert tale.calls == []

    gate.opened.set()
    await compacting
    await world.settle()
    assert tale.calls == ["passage"]


async def test_reset_is_a_fresh_start_from_which_a_scene_can_be_brought_back(tale):
    await tale.scene("ALPHA")
    await tale.tell("BRAVO", "two", "three")
    await tale.command("compact")
    assert keywords(await tale.recap()) == ["ALPHA", "BRAVO"]

    await tale.command("reset")
    await tale.work()
    assert await tale.recap() == ""
    await tale.command("scene include", scene="1")
    assert keywords(await tale.recap()) == ["ALPHA"]


async def test_passages_that_the_model_will_not_recap_do_not_hold_up_the_rest_for_good(tale):
    world, respond = tale.world, tale.world.model.responder
    world.model.responder = lambda request: (
        ["No.", Finishes("content_filter")] if "GORE" in request.text else respond(request)
    )
    for line in ("GORE1", "GORE2", "GORE3", "GORE4", "ALPHA"):
        await tale.scene(line)
    for attempt in range(1, MOST_ATTEMPTS + 1):
        world.clock.advance(RETRY_PAUSE * attempt)
        await tale.work()
    calls = len(tale.calls)
    await tale.scene("BRAVO")

    assert (keywords(await tale.command("scene show")), len(tale.calls)) == (["ALPHA", "BRAVO"], calls + 1)


@pytest.mark.parametrize("answer", ["No new scene begins here.", ""])
async def test_a_search_for_a_break_that_gives_no_number_is_not_paid_for_again_each_turn(tale, answer):
    await tale.world.configure(scene_breaks="model", shortest_scene=2)
    tale.world.model.responder = lambda request: [answer if task_of(request) else "Okay."]
    await converse(tale, 16)

    assert tale.calls == ["break"]
