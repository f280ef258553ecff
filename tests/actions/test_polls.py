"""What is particular to one platform's polls and reactions, and to polls in plain text."""

from tests.contract.conftest import start  # noqa: F401
from tests.contract.drivers import MATRIX_POLL, Discord, LinkedDevice, Matrix
from tests.support.homeserver import BEN, CLEO
from tests.support.model import Calls


def reported(emoji, count):
    return {"emoji": emoji, "count": count, "me": False, "count_details": {"normal": count, "burst": 0}}


async def test_discords_counts_from_history_go_on_with_its_events(world):
    plan, party = await world.say(world.cleo, "Hike on Sunday"), {"id": "77", "name": "party"}
    world.discord.react(plan, world.ben, "👎")
    await world.settle()
    await world.kill()
    plan.extra["reactions"] = [reported({"id": None, "name": "👍"}, 5), reported(party, 2)]
    await world.start()
    assert "by Cleo: 👍 ×5, :party: ×2\n" in await world.prompt()

    for user, change in ((world.ben, "REMOVE"), (world.ben, "REMOVE"), (world.cleo, "REMOVE"), (world.cleo, "ADD")):
        world.discord.react(plan, user, "👍", change)
    world.discord.react(plan, world.ben, party, "REMOVE_EMOJI")
    await world.settle()
    assert "by Cleo: 👍 ×4\n" in await world.prompt()

    world.discord.react(plan, world.ben, "👍", "REMOVE_ALL")
    await world.settle()
    assert "👍" not in await world.prompt()


async def test_a_poll_beyond_discords_limits_is_text_and_a_native_one_gets_its_final_counts(start, stage):  # noqa: F811
    [on] = await start(Discord)
    on.allow_polls(chat := await on.open("Family"))
    stage.discord.api.fail("send", 500, takes_effect=True)
    for options in (["Pizza", "Curry"], ["Pizza", "x" * 56], list("abcdefghijk")):
        stage.model.will(Calls("create_poll", {"question": "Dinner?", "options": options}))
    await on.say(chat, "Ben", "@bot ask everyone")
    [poll] = on.polls(chat)
    assert sum("answer with a number" in each for each in on.replies(chat)) == 2

    await on.vote(chat, "Ben", 1, "Pizza")
    poll.extra["poll"]["results"] = {"is_finalized": True, "answer_counts": [{"id": 2, "count": 7, "me_voted": False}]}
    stage.discord.announce(poll, "MESSAGE_UPDATE")
    prompt = await on.prompt(chat)
    assert ("[closed poll] Dinner? (Pizza: 0 / Curry: 7)" in prompt, "Pizza: 1" in prompt) == (True, False)


async def test_a_number_votes_unless_it_answers_something_else(world):
    world.model.will(Calls("create_poll", {"question": "Dinner?", "options": ["Pizza", "pizza"]}))
    world.model.will(Calls("create_poll", {"question": "Dinner, @everyone?", "options": ["Pizza", "Curry"]}))
    world.model.will("Which will it be?")
    await world.say(world.ben, "@bot ask everyone")
    assert "2 to 12 different options" in world.model.last.text
    poll = world.general.replies[0]
    assert poll.text.endswith("?\n1. Pizza\n2. Curry\n\nTo vote, answer with a number.")

    bens = await world.say(world.ben, "1")
    await world.say(world.cleo, "7")
    await world.say(world.ben, "How many are you bringing?")
    await world.say(world.cleo, "1")
    assert "(Pizza: 1 / Curry: 0)" in await world.prompt()

    cleos = await world.say(world.cleo, "1", reply_to=poll)
    world.discord.edit(cleos, "2")
    world.discord.delete(bens)
    await world.settle()
    assert "(Pizza: 0 / Curry: 1)" in await world.prompt()


async def test_an_undisclosed_matrix_poll_has_no_counts_until_its_author_ends_it(start):  # noqa: F811
    [on] = await start(Matrix)
    room, text = await on.open("Family"), "org.matrix.msc1767.text"
    answers = [{"id": "a", text: "Ann"}, {"id": "b", text: "Bob"}]
    about = {"question": {text: "Chair?"}, "kind": f"{MATRIX_POLL}.undisclosed", "answers": answers}
    poll = on.far.post(room, BEN, f"{MATRIX_POLL}.start", {f"{MATRIX_POLL}.start": about})
    end = {"m.relates_to": {"rel_type": "m.reference", "event_id": poll["event_id"]}}
    await on.vote(room, "Cleo", 2, "Bob")
    on.far.post(room, CLEO, f"{MATRIX_POLL}.end", end)
    assert "Bob: 1" not in await on.prompt(room)

    on.far.post(room, BEN, f"{MATRIX_POLL}.end", end)
    await on.vote(room, "Olga", 1, "Ann")
    assert "by Ben: votes (Ann: 0 / Bob: 1)" in await on.prompt(room)


async def test_a_members_whatsapp_poll_takes_several_choices_and_no_stale_vote(start):  # noqa: F811
    [on] = await start(LinkedDevice)
    chat, far, ben = await on.open("Family"), on._far, on._people["Ben"]
    creation = {"name": "When?", "options": [{"optionName": each} for each in ("Fri", "Sat", "Sun")]}
    secret = {"messageContextInfo": {"messageSecret": bytes(32)}}
    poll_id = far.post(chat, ben, {"pollCreationMessageV3": creation} | secret).Info.ID
    first = far.vote(chat, ben, poll_id, "Fri")
    far.vote(chat, ben, poll_id, "Sat", "Sun")
    await on.redeliver(first)

    assert "votes (Fri: 0 / Sat: 1 / Sun: 1)" in await on.prompt(chat)


async def test_options_that_the_model_has_numbered_are_numbered_once(world):
    world.model.will(Calls("create_poll", {"question": "Food?", "options": ["1. Pizza", "2) Sushi"]}))
    await world.prompt()

    assert "Food?\n1. Pizza\n2. Sushi" in world.general.shown[0]
