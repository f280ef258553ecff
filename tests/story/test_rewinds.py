import asyncio

import pytest

from bot.core.clock import DAY, HOUR, SECOND
from repositories.records import Role
from tests.reminders.conftest import only_pinged
from tests.story.conftest import keywords
from tests.support.discord_objects import File
from tests.support.model import Calls, Gate


@pytest.fixture
async def tale(tale):
    """Ben is the game master."""
    await tale.world.command(tale.world.ada, "access allow", member=tale.world.ben, command="scene rewind")
    return tale


def told(prompt):
    return set(keywords(prompt)) - {"UTC", "JSON", "ISO"}


async def seen(tale):
    """The words in capitals that the model is given for one more question."""
    return told(await tale.world.prompt())


async def rewind(tale, message, user=None, **options):
    tale.world.clock.advance(SECOND)
    return await tale.world.command(user or tale.world.ben, "scene rewind", message=str(message.id), **options)


async def test_what_hidden_turns_did_sleeps_and_other_conversations_are_untouched(tale):
    world, model = tale.world, tale.world.model
    other = world.discord.channel(world.general.server, "other")
    model.will(Calls("update_working_memory", {"part": "place", "value": "INN"}))
    await tale.tell("@bot we rest at ALPHA")
    kept = world.general.replies[-1]
    await world.say(world.cleo, "the password is ELSEWHERE", other)
    model.will(
        Calls("remember", {"text": "Ben is CURSED"}),
        Calls("update_notes", {"key": "gold", "value": "BROKE"}),
        Calls("create_reminder", {"when": "in 1 hour", "text": "POISON"}),
    )
    model.will("A TROLL.")
    [ambush] = await tale.tell("@bot the password is BRAVO")
    troll = world.general.replies[-1]
    model.will(Calls("update_working_memory", {"part": "place", "value": "CAVE"}))
    await tale.tell("@bot we flee")
    world.discord.delete(world.general.replies[-1])  # its turn has no reply now, and still replaced INN
    await world.settle()

    done = await rewind(tale, kept)
    assert ("Ben rewound" in done.text, "3 later messages" in done.text, done.is_private) == (True, True, False)
    assert "rewind has hidden" in await tale.command("retry", message=str(troll.id))
    assert "hidden already" in (await rewind(tale, ambush)).text
    world.discord.announce(ambush)
    model.will(Calls("search_memory", {"query": "password"}), Calls("read_history", {"after": "yesterday"}))
    await world.say(world.ben, "@bot what was the password?", reply_to=troll)
    assert told(model.last.text) == {"INN", "ALPHA", "ELSEWHERE"}
    assert "POISON" not in await tale.command("remind list")

    await world.click(await world.click(done, "Undo"), "Keep both")
    assert await seen(tale) >= {"CAVE", "CURSED", "BROKE", "TROLL", "BRAVO"}
    assert "POISON" in await tale.command("remind list")


async def test_a_rewind_across_scenes_and_a_reset_asks_first_and_its_undo_needs_no_new_recap(tale):
    world = tale.world
    await tale.scene("ALPHA", name="The inn")
    kept, _ = await tale.scene("BRAVO", "CHARLIE", name="The road")
    await tale.scene("DELTA", name="The cave")
    await tale.tell("ECHO")
    await tale.command("reset")
    await tale.command("scene rename", scene="5", name="The end")
    await tale.work()
    before = await tale.command("scene list")

    question = await rewind(tale, kept)
    assert ("hide 3 messages, and reaches across 4 scenes" in question.text, question.is_private) == (True, True)
    assert await tale.command("scene list") == before
    await world.click(question, "Rewind")
    assert keywords(await tale.command("scene list") + await tale.command("scene show")) == ["ALPHA"]
    assert await seen(tale) == {"ALPHA", "BRAVO"}
    await tale.scene("FOXTROT", name="The river")
    assert keywords(await tale.command("scene show")) == ["ALPHA", "BRAVO", "FOXTROT"]

    calls = len(tale.calls)
    await tale.command("scene undo", later="hide")
    await tale.work()
    assert (await tale.command("scene list"), len(tale.calls)) == (before, calls)
    assert await seen(tale) == set()
    await tale.command("scene undo", later="hide")
    assert "Scene 2: The river" in await tale.command("scene list")
    assert await seen(tale) == {"ALPHA", "BRAVO", "FOXTROT"}


async def test_the_window_goes_back_with_the_story_and_the_running_recap_forgets(tale):
    await tale.tell("@bot ALPHA")
    [kept] = await tale.tell("BRAVO")
    await tale.pour([f"LATER{number}" for number in range(22)])
    await tale.command("compact")

    assert "would hide 22 messages. Go" in (await rewind(tale, kept)).text
    await rewind(tale, kept, confirm=True)
    assert await seen(tale) == {"ALPHA", "BRAVO"}
    await tale.command("scene undo", later="hide")
    assert "LATER3" in keywords(await tale.recap())


async def test_every_branch_can_be_reached_again_also_from_an_archive(tale):
    world, owner = tale.world, tale.world.discord.owner
    alpha, bravo, _ = await tale.tell("ALPHA", "BRAVO", "CHARLIE")
    await rewind(tale, bravo)
    await tale.tell("DELTA")
    await rewind(tale, alpha, owner)
    await tale.tell("ECHO", author=world.cleo)
    assert "Only an admin" in await tale.command("scene undo", rewind=1, later="hide")

    [tavern] = (await world.command(owner, "export", format="sillytavern")).files.values()
    assert keywords(tavern.decode()) == ["ALPHA", "ECHO"]
    [archive] = (await world.command(owner, "export")).files.values()
    await world.command(owner, "group purge", confirm=True)
    await world.command(owner, "import", file=File("table.zip", archive), confirm=True)
    await world.settle()
    assert await seen(tale) == {"ALPHA", "ECHO"}

    for number, story in ((1, "BRAVO CHARLIE"), (3, "ECHO"), (4, "BRAVO DELTA")):
        await tale.command("scene undo", owner, rewind=number, later="hide")
        assert await seen(tale) == {"ALPHA", *story.split()}
    assert "undone already" in await tale.command("scene undo", owner, rewind=1)
    assert (await tale.command("scene rewinds")).count("hides") == 2


async def test_hidden_messages_follow_edits_deletions_and_erasure_and_late_ones_join_them(tale, monkeypatch):
    world = tale.world
    kept, edited, deleted = await tale.tell("ALPHA", "BRAVO", "CHARLIE")
    await tale.tell("DELTA", author=world.cleo)
    world.clock.advance(SECOND)
    with monkeypatch.context() as lost:
        lost.setattr(world.discord, "announce", lambda _: None)
        missed = world.discord.say(world.general, world.ben, "@bot MISSED")
        own = world.discord.say(world.general, world.discord.bot, "OWN")
    await rewind(tale, kept)

    world.discord.edit(edited, "EDITED")
    world.discord.delete(deleted)
    world.discord.announce(missed)
    await world.settle()
    await world.kill()
    await world.start()
    await world.settle()
    assert world.query(f"SELECT hidden_by FROM messages WHERE platform_id = '{own.id}'")[0][0]
    assert not world.model.requests
    assert "rewind hid it" in await tale.command("why", message=str(missed.id))
    assert "DELTA" in await tale.command("privacy view", world.cleo)
    await tale.command("privacy erase", world.cleo, confirm=True)
    await world.say(world.ben, "@bot as I said", reply_to=missed)
    assert "MISSED" not in world.model.last.text

    await tale.command("scene undo", later="keep")
    assert await seen(tale) == {"ALPHA", "EDITED", "MISSED", "OWN"}


async def test_a_reply_under_way_is_hidden_and_a_question_asked_meanwhile_is_answered_without_it(tale):
    world = tale.world
    [kept] = await tale.tell("ALPHA")
    world.model.will("A TROLL", gate := Gate(), " attacks.")
    world.discord.say(world.general, world.ben, "@bot BRAVO")
    await gate.reached.wait()
    waits, locks = asyncio.Event(), world.bot.services.rewinds.channel_locks
    hold = locks.hold
    locks.hold = lambda key: (waits.set(), hold(key))[1]
    rewinding = asyncio.create_task(rewind(tale, kept))
    await waits.wait()
    waits.clear()
    world.discord.say(world.general, world.cleo, "@bot CHARLIE")
    await waits.wait()
    gate.opened.set()

    assert "2 later messages" in (await rewinding).text
    await world.settle()
    assert told(world.model.last.text) == {"ALPHA", "CHARLIE"}
    assert await seen(tale) == {"ALPHA", "CHARLIE"}


async def test_extraction_passes_over_hidden_messages_and_reads_them_after_an_undo(tale):
    world = tale.world
    await world.configure(extraction="on")
    world.model.responder = lambda _: ['{"facts": []}']
    kept, _ = await tale.tell("I live in ALPHA", "I work in BRAVO")

    for step, read in ((rewind(tale, kept), "ALPHA"), (tale.command("scene undo"), "BRAVO")):
        await step
        world.clock.advance(HOUR)
        await world.run_periodic_task("extraction")
        assert keywords(world.model.last.messages[-1]["content"]) == [read]


async def test_mistakes_are_explained(tale):
    world = tale.world
    _, last = await tale.tell("ALPHA", "BRAVO")
    elsewhere = await world.say(world.ben, "hi", world.discord.channel(world.general.server, "other"))
    assert "Which message" in await tale.command("scene rewind")
    assert "not part of the story" in (await rewind(tale, elsewhere)).text
    assert "Nothing follows" in (await rewind(tale, last)).text
    assert "Nothing here" in await tale.command("scene undo")


async def test_a_member_needs_a_grant_to_rewind_or_undo_except_in_a_direct_chat(world):
    ada, ben = world.ada, world.ben
    kept = await world.say(ben, "ALPHA")
    await world.say(ben, "BRAVO")
    await world.say(world.cleo, "CHARLIE")

    async def is_refused(user):
        answers = await world.menu(user, kept, "Rewind to here"), await world.command(user, "scene undo")
        [verdict] = {"That is for admins" in each.text for each in answers}
        return verdict

    assert (await is_refused(ben), await is_refused(ada)) == (True, False)
    for rule in ("allow channel:#general", "deny member:Cleo"):
        assert "dmins" in (await world.typed(ada, f"/access {rule} command:scene rewind")).text
        assert await is_refused(ben)
    await world.typed(ada, "/access allow role:@everyone command:scene rewind")
    assert (await is_refused(ben), await is_refused(world.cleo)) == (False, True)
    assert "whom `/access` allows" in (await world.typed(ben, "/help scene", Role.MEMBER)).text


async def test_in_a_direct_chat_an_undo_waits_for_the_version_that_the_rewind_followed(tale):
    world = tale.world
    tale.channel = direct = world.discord.dm(world.ben)
    await tale.tell("ALPHA")
    first = direct.replies[-1]
    await tale.tell("BRAVO")
    kept = direct.replies[-1]
    await tale.tell("CHARLIE")
    assert "2 later messages" in await tale.command("scene rewind", message=str(kept.id))

    await tale.swipe("retry", message=str(first.id))
    assert "Swipe back" in await tale.command("scene undo", later="keep")
    await tale.swipe("swipe previous", message=str(first.id))
    await tale.command("scene undo")
    assert told(await world.prompt(direct)) == {"ALPHA", "BRAVO", "CHARLIE"}


async def test_a_hidden_reply_cannot_be_changed_and_comes_back_with_its_changes_and_its_reminder(tale):
    world = tale.world
    [kept] = await tale.tell("ALPHA")
    world.model.will(Calls("create_reminder", {"when": "in 1 hour", "text": "POISON"}))
    await tale.tell("@bot BRAVO")
    reply = world.general.replies[-1]
    await world.typed(world.ada, "/swipe edit A TROLL and")
    await world.settle()
    world.model.will(" an OGRE.")
    await tale.swipe("swipe continue")
    await rewind(tale, kept)

    requests = len(world.model.requests)
    for line in ("swipe continue", "swipe edit text:ELF", "retry direction:shorter", "swipe previous"):
        assert "rewind has hidden" in (await world.typed(world.ada, f"/{line} message:{reply.id}")).text
        assert (await world.typed(world.ada, f"/{line}")).is_error
    world.clock.advance(2 * HOUR)
    await world.run_periodic_task("schedules")
    await world.settle()
    assert (len(world.model.requests), world.general.replies) == (requests, [reply])

    await tale.command("scene undo")
    assert await seen(tale) >= {"ALPHA", "BRAVO", "TROLL", "OGRE"}
    await world.run_periodic_task("schedules")
    await world.settle()
    assert sum("POISON" in each.text for each in world.general.replies) == 1  # the scheduler may have come first
    assert only_pinged(world, world.ben)
    await tale.swipe("swipe previous", message=str(reply.id))
    assert "OGRE" not in await seen(tale)

    world.clock.advance(8 * DAY)
    assert "more than 7 days ago do not come back" in (await rewind(tale, kept)).text


async def test_an_edit_reaches_a_hidden_message_in_a_group_that_the_conversation_has_left(tale):
    world = tale.world
    kept, edited = await tale.tell("ALPHA", "BRAVO")
    await rewind(tale, kept)
    await tale.command("group unlink", world.ada)

    world.discord.edit(edited, "EDITED")
    await world.settle()
    assert world.query("SELECT text FROM messages") == [("ALPHA",)]
