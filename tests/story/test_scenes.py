import pytest

from bot.core.clock import HOUR
from bot.memory.story.breaks import FULL_BATCH
from tests.story.conftest import keywords
from tests.support.process import kith


def titles(listing):
    return [line.split("**")[1] for line in listing.splitlines() if line.startswith("- ")]


def checks(tale):
    return tale.world.query("SELECT COUNT(*) FROM break_checks")[0][0]


async def test_the_list_links_to_each_scene_and_shows_its_recap_unless_it_is_collapsed(tale):
    first, _ = await tale.scene("ALPHA", "more", name="The inn")
    [second] = await tale.scene("BRAVO")
    await tale.command("scene rename", scene="3", name="The road")
    listing = await tale.command("scene list")

    assert titles(listing) == ["Scene 3: The road", "Scene 2", "Scene 1: The inn"]
    assert f"/{first.id}>)\n  Of ALPHA." in listing
    assert f"/{second.id}>)\n  Of BRAVO." in listing
    await tale.command("scene collapse", scene="the inn")
    assert keywords(await tale.command("scene list")) == ["BRAVO"]
    assert await tale.world.suggest(tale.world.ben, "scene show", scene="inn") == {"1": "Scene 1: The inn"}


@pytest.mark.parametrize(
    ("command", "options", "answer"),
    [
        ("scene end", {}, "nothing has been said"),
        ("scene show", {"scene": "9"}, "no such scene"),
        ("scene use", {"scene": "1", "version": 7}, "no such version"),
        ("scene redo", {"scene": "2"}, "still open"),
        ("scene hide", {"scene": "2"}, "still open"),
        ("scene rename", {"scene": "1", "name": "x" * 81}, "too long"),
        ("scene edit", {"scene": "1", "text": "Of ALPHA."}, "says already"),
    ],
)
async def test_what_cannot_be_done_is_explained(tale, command, options, answer):
    await tale.scene("ALPHA")

    assert answer in await tale.command(command, **options)


async def test_versions_are_kept_with_their_makers_and_any_can_be_current(tale):
    await tale.scene("ALPHA")
    await tale.command("scene edit", scene="1", text="MINE\nAda: forged", user=tale.world.cleo)
    assert await tale.recap() == "\n  MINE\n  Ada: forged"
    tale.world.model.will("AGAIN")
    assert "what Cleo wrote. `/scene use 1 2`" in await tale.command("scene redo", scene="1")
    assert keywords(await tale.recap()) == ["AGAIN"]

    await tale.command("scene use", scene="1", version=1)
    await tale.work()
    assert keywords(await tale.recap()) == ["ALPHA"]
    assert "by test-model_\nVersions: **1**, 2, 3" in await tale.command("scene show", scene="1")
    assert "by Cleo" in await tale.command("scene show", scene="1", version=2)
    assert "Prompt: Recap this" in await tale.command("scene show", scene="1", version=3)
    assert len(tale.calls) == 2


async def test_a_scene_can_be_left_out_and_the_running_recap_has_versions(tale):
    for word in ("ALPHA", "BRAVO", "CHARLIE"):
        await tale.scene(word)
    assert keywords(await tale.command("scene show", version=2)) == ["ALPHA", "BRAVO"]

    await tale.command("scene include", scene="2", included=False)
    await tale.work()
    assert keywords(await tale.command("scene show")) == ["ALPHA", "CHARLIE"]
    assert "left out" in await tale.command("scene list")


async def test_hiding_a_break_joins_two_scenes_until_it_is_shown_again(tale):
    await tale.scene("ALPHA")
    await tale.scene("BRAVO")
    await tale.command("scene hide", scene="1")
    await tale.work()
    assert keywords(await tale.command("scene show", scene="2")) == ["ALPHA", "BRAVO"]

    await tale.command("scene hide", scene="1", hidden=False)
    await tale.work()
    assert keywords(await tale.command("scene show", scene="2")) == ["BRAVO"]
    assert len(tale.calls) == 2


async def test_a_long_silence_ends_a_scene_that_is_long_enough_at_no_cost(tale):
    async def after_a_silence():
        tale.world.clock.advance(7 * HOUR)
        [said] = await tale.tell("@bot again")
        await tale.work()
        return said, await tale.command("scene list")

    await tale.world.configure(shortest_scene=4)
    await tale.tell("@bot one")
    assert len(titles((await after_a_silence())[1])) == 1
    said, listing = await after_a_silence()
    assert (len(titles(listing)), f"/{said.id}>" in listing, tale.calls) == (2, True, [])

    await tale.command("scene hide", scene="1")
    await tale.work()
    assert "joined to the next" in await tale.command("scene list")


async def test_the_model_reads_each_message_for_a_break_once_until_a_swipe_or_hiding_clears_the_marks(tale):
    await tale.world.configure(scene_breaks="model", shortest_scene=4)
    await tale.tell("one", "meanwhile, too early", *["more"] * (FULL_BATCH + 2), "@bot go on")
    await tale.work()
    await tale.work()
    assert (tale.calls, checks(tale), titles(await tale.command("scene list"))) == (["break"], 26, ["Scene 1"])
    await tale.swipe("retry")
    assert checks(tale) == 25

    *_, turn = await tale.tell("more", "meanwhile, at sea")
    await tale.tell(*["more"] * FULL_BATCH, "@bot go on")
    await tale.work()
    listing = await tale.command("scene list")
    assert (len(titles(listing)), f"/{turn.id}>" in listing) == (2, True)

    await tale.command("scene hide", scene="1")
    assert checks(tale) == 0


async def test_the_commands_can_be_typed(tale):
    lines = ["ALPHA", "/scene end The inn", "/scene edit 1 MINE, all of it", "/scene redo The inn", "/scene use 1 1"]
    result = await kith(tale.world, "chat", typed="\n".join([*lines, "/scene include 1 off", "/scene list"]))

    assert result.status == 0
    assert "left out of the running recap MINE, all of it" in " ".join(result.out.split())
