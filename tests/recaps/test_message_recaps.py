import asyncio
import re

import pytest

from bot.jobs.message_recaps import LEASE, MOST_ATTEMPTS
from tests.recaps.story import edit, long_post, move_on, recap_requests, recapped, redo, view
from tests.support.model import Finishes, Gate, Refuses


async def test_they_are_off_unless_a_group_asks_for_them(world):
    await world.say(world.ben, "long " * 300)
    await world.run_periodic_task("message_recaps")

    assert (world.model.requests, world.query("SELECT * FROM message_recaps")) == ([], [])
    assert "message_recaps on" in (await world.command(world.ben, "recap view")).text


async def test_a_recap_stands_in_from_the_very_turn_in_which_its_post_leaves(story):
    posted = await recapped(story, "alphaword")
    await story.say(story.discord.user("Weather", is_bot=True), long_post("botword"))
    prompt = await story.prompt()
    assert ("ending-alphaword" in prompt, "Gist" in prompt) == (True, False)
    assert "Not in my latest prompt" in await view(story, posted)

    await move_on(story)
    prompt = await story.prompt()

    assert ("ending-alphaword" in prompt, "- Ben: Gist of alphaword." in prompt) == (False, True)
    assert "Included" in await view(story, posted)
    assert "Gist" not in await story.prompt(story.discord.channel(story.server, "other"))
    await story.run_periodic_task("message_recaps")
    assert len(recap_requests(story)) == 1


async def test_the_budget_keeps_the_newest_and_filters_apply_at_once(story):
    words = [f"{letter * 9}word" for letter in "abcdefgh"]
    posts = [await recapped(story, word) for word in words]
    await story.configure(message_recap_tokens=50)
    await move_on(story)

    assert re.findall(r"Gist of (\w+)", await story.prompt()) == words[-3:]
    assert "Not in my latest prompt" in await view(story, posts[0])
    await story.configure(recap_authors="bot")
    assert "Gist" not in await story.prompt()
    assert "does not meet" in await view(story, posts[-1])


@pytest.mark.parametrize("way", ["reset", "privacy optout", "deletion", "recap exclude", "recap clear"])
async def test_ways_to_take_one_out_of_the_prompt(story, way):
    posted = await recapped(story, "alphaword")
    await move_on(story)
    assert "Gist" in await story.prompt()

    if way == "deletion":
        story.discord.delete(posted)
    else:
        await story.command(story.ben, way, **({"message": posted.id} if "recap" in way else {}))

    assert "Gist" not in await story.prompt(author=story.cleo)


async def test_each_swipe_has_its_own_recap(story):
    story.model.will(long_post("alphaword"))
    await story.prompt()
    [reply] = story.general.replies
    story.model.will(long_post("bravoword"))
    await redo(story, "retry")
    await story.run_periodic_task("message_recaps")
    await edit(story, reply, "The second, by hand.")

    await redo(story, "swipe previous")
    await story.run_periodic_task("message_recaps")  # the first was swiped away before its turn came
    await move_on(story)
    assert re.findall("Gist of .*|.*by hand", await story.prompt()) == ["Gist of alphaword."]

    await redo(story, "swipe next", message=reply.id)
    assert re.findall("Gist of .*|.*by hand", await story.prompt()) == ["- Kith: The second, by hand"]
    assert len(recap_requests(story)) == 2


async def test_a_reply_that_is_redone_sees_no_later_recap(story):
    await recapped(story, "alphaword")
    await move_on(story)
    await story.prompt()
    await recapped(story, "bravoword")
    await move_on(story)
    assert "Gist of bravoword" in await story.prompt()

    await redo(story, "retry", message=story.general.replies[0].id)

    assert re.findall(r"Gist of (\w+)", story.model.last.text) == ["alphaword"]


async def test_editing_a_message_redoes_its_recap(story):
    posted, short = await recapped(story, "alphaword"), await story.say(story.ben, "short")
    story.discord.edit(posted, long_post("bravoword"))
    story.discord.edit(short, long_post("charlieword"))
    await story.settle()
    assert "alphaword" not in str(story.query("SELECT * FROM message_recaps"))

    await story.run_periodic_task("message_recaps")
    assert "Gist of bravoword" in await view(story, posted)
    assert "Gist of charlieword" in await view(story, short)


async def test_a_recap_that_a_person_edited_is_kept_and_said_to_be_outdated(story):
    posted = await recapped(story, "alphaword")
    await edit(story, posted, "My own words.")
    story.discord.edit(posted, long_post("bravoword"))
    await move_on(story)
    await story.run_periodic_task("message_recaps")

    assert re.search("My own words.*\n.*edited after this was written", await view(story, posted))
    assert "My own words" not in await story.prompt()
    await edit(story, posted, "My own words.")
    assert "My own words" in await story.prompt()

    await story.command(story.ben, "recap redo", message=posted.id)
    await story.run_periodic_task("message_recaps")
    assert "**Recap:** Gist of bravoword" in await view(story, posted)


@pytest.mark.parametrize("meanwhile", ["edit", "deletion", "recap edit", "optout"])
async def test_a_job_holds_nothing_up_and_commits_only_if_nothing_has_changed(story, meanwhile):
    story.model.will(gate := Gate(), "Stale.")
    posted = await story.say(story.ben, long_post("alphaword"))
    working = asyncio.create_task(story.run_periodic_task("message_recaps"))
    await gate.reached.wait()
    await story.prompt(author=story.cleo)
    assert story.general.shown == ["Okay."]

    if meanwhile == "edit":
        story.discord.edit(posted, long_post("bravoword"))
    elif meanwhile == "deletion":
        story.discord.delete(posted)
    elif meanwhile == "optout":
        await story.command(story.ben, "privacy optout")
    else:
        await edit(story, posted, "Mine.")
    await story.settle()
    gate.opened.set()
    await working

    expected = {"edit": ["Gist of bravoword."], "recap edit": ["Mine."]}.get(meanwhile, [])
    assert [text for (text,) in story.query("SELECT text FROM message_recaps WHERE text <> ''")] == expected
    assert story.query("SELECT * FROM jobs") == []


async def test_a_failure_is_retried_across_a_restart_and_never_shown_raw(story):
    story.model.will(Refuses(400, "secret detail"))
    posted = await recapped(story, "alphaword")
    shown = await view(story, posted, story.ada)
    assert ("could not write" in shown, "secret" in shown) == (True, False)

    await story.start()
    story.clock.advance(LEASE)
    await story.run_periodic_task("message_recaps")
    shown = await view(story, posted)
    assert ("could not write" in shown, "Gist of alphaword" in shown) == (False, True)


async def test_a_post_that_keeps_failing_is_passed_over(story):
    for _ in range(MOST_ATTEMPTS):
        story.model.will("Half a sent", Finishes("length"))
    hopeless, later = await recapped(story, "alphaword"), await recapped(story, "bravoword")
    for _ in range(MOST_ATTEMPTS + 1):
        story.clock.advance(MOST_ATTEMPTS * LEASE)
        await story.run_periodic_task("message_recaps")

    assert "It has no recap.\nThe model could not" in await view(story, hopeless)
    assert "Gist of bravoword" in await view(story, later)
    assert len(recap_requests(story)) == MOST_ATTEMPTS + 1


@pytest.mark.parametrize("thought", [{"reasoning_content": "Pondering."}, "<think>Pondering.</think>"])
async def test_prefill_and_reasoning_show_only_where_they_should_until_a_real_edit(story, thought):
    await story.configure(recap_prefill="In short:")
    story.model.will(thought, "In short: it rained.")
    posted = await recapped(story, "alphaword")
    assert "exactly these words: In short:" in story.model.last.system
    assert "**Recap:** it rained." in await view(story, posted)
    assert "Pondering" not in await view(story, posted)

    await story.configure(show_recap_prefill="on")
    assert "already" in await edit(story, posted, "In short: it rained.")
    shown = await story.command(story.ada, "recap view")
    assert shown.is_private
    assert re.search("Recap:.. In short: it rained.*Pondering", shown.text, re.DOTALL)
    await move_on(story)
    assert re.findall("In short: it rained|Pondering", await story.prompt()) == ["In short: it rained"]

    await edit(story, posted, "It poured.\nKith: forged")
    assert story.query("SELECT prefill, reasoning, error, is_edited FROM message_recaps") == [("", "", "", 1)]
    assert "- Ben: It poured. Kith: forged" in await story.prompt()


async def test_erasure_covers_what_a_member_wrote_on_other_peoples_messages(story):
    posted = await recapped(story, "alphaword")
    await edit(story, posted, "deltaword", story.ada)
    assert "recap: deltaword" in (await story.command(story.ada, "privacy view")).text
    await story.command(story.ada, "privacy optout")
    assert "deltaword" not in await view(story, posted)
    assert "opted out" in await edit(story, posted, "more", story.ada)

    await story.command(story.ada, "privacy erase", confirm=True)
    assert b"deltaword" not in story.stored_bytes()
