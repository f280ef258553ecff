"""SillyTavern chats: in, played on, and out again."""

import json
import random
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from bot.platforms.terminal.session import terminal_channel
from bot.transfer.sillytavern_chat.times import parse_time, write_time
from locales import Refusal
from repositories.transfer import exports
from tests.transfer.command_line import run
from tests.transfer.exports import TEXTS, checked
from tests.transfer.stories import HEADER, bring, decode, encode, everything, post, scene, take

SAMPLES = Path(__file__).parents[3] / "shared/data/samples/sillytavern-chats"
WHOLE_RECAP = {"memory": "Rui asks the way.", "include": "Recap of message(s)", "exclude": False, "error": None}
WHOLE_RECAP |= {"reasoning": "He asks.", "prefill": "Here, ", "edited": True, "auto_scene_break_checked": True}


def story():
    """Thirty posts in three ended scenes, and a break that is hidden."""
    lines = [post(number) for number in range(30)]
    lines[1] = post(1, recap=WHOLE_RECAP | {"later_key": [1]}, extra={"mood": {"calm": True}, "token_count": 7})
    lines[2] = post(2, recap={"memory": "Mara points north."})
    lines[3] = post(3, recap={"memory": "excludedword", "exclude": True})
    lines[4] = post(4, "hiddenword", is_system=True)
    lines[5] = post(
        5, recap=scene("Harbour", "oldword", "They find a boat.", current=1, scene_recap_metadata={"1": {}})
    )
    lines[7] = post(7, recap=scene("False start", "unseenword", scene_break_visible=False))
    lines[9] = post(9, recap=scene("Storm", "The mast breaks.") | {"scene_recap_versions": ["The mast breaks."]})
    lines[11] = post(11, recap=scene("Dream", "dreamword", scene_recap_include=False, scene_break_collapsed=True))
    lines[27] = post(27, "systemword", recap={"is_auto_recap_system_memory": True})
    extras = [{"auto_recap_memory": {"memory": f"Recap {n}."}, "model": f"m{n}"} for n in range(2)]
    infos = [{"send_date": "May 1, 2024 10:28am", "extra": each} for each in extras]
    lines[28] = post(28, "Land!", extra=extras[1], swipe_id=1, swipes=["Fog.", "Land!"], swipe_info=infos)
    return [HEADER | {"chat_metadata": {"note_prompt": "é" * 70_000}}, *lines]


async def test_a_story_is_played_on_with_its_history_recaps_and_scenes(world):
    await world.configure(history_messages=10)
    assert "can be played on" in await bring(world, story())
    before = everything(world)
    assert "Added 0 of 30" in await bring(world, story())
    assert everything(world) == before
    assert await take(world) == story()
    assert not world.model.requests

    prompt = await world.prompt()

    told = ("They find a boat.", "The mast breaks.", "Rui asks the way.", "Mara points north.", "Land!", "Rui: post29x")
    assert [each for each in told if each not in prompt] == []
    skip_notice_in = (
        "oldword",
        "unseenword",
        "dreamword",
        "excludedword",
        "hiddenword",
        "systemword",
        "Fog.",
        "post12x",
    )
    assert [each for each in skip_notice_in if each in prompt] == []
    assert "Storm" in (await world.command(world.ben, "scene list")).text
    assert len(world.query("SELECT 1 FROM break_checks")) == 1
    assert world.query("SELECT entries FROM message_data WHERE namespace = 'mood'") == [('{"calm":true}',)]
    [group] = await world.storage.directory.groups()
    assert await world.storage.group(group.id).scene_recaps.defects() == []


async def test_what_changes_here_is_in_the_export_which_adds_nothing_when_it_returns(world):
    await bring(world, story())
    await world.command(world.ada, "scene use", scene="Harbour", version=1)
    await world.command(world.ada, "scene edit", scene="Storm", text="It holds.")
    await world.command(world.ada, "scene rename", scene="Dream", name="Vision")
    world.model.will("One.")
    world.model.will("Two.")
    question = await world.say(world.ben, "@bot onward")
    await world.command(world.ben, "retry")
    await world.settle()
    await world.command(world.ada, "recap edit", message=question.id, text="Ben urges.")
    await world.command(world.ada, "scene end", name="Shore")
    await world.command(world.ada, "scene edit", scene="Shore", text="Ashore.")

    lines = await take(world)

    ours = [line.get("extra", {}).get("auto_recap_memory") for line in lines[1:]]
    assert (ours[5]["scene_recap_memory"], ours[5]["scene_recap_current_index"]) == ("oldword", 0)
    assert ours[9]["scene_recap_versions"] == ["The mast breaks.", "It holds."]
    assert ours[11]["scene_break_name"] == "Vision"
    assert ours[30] == {"memory": "Ben urges.", "edited": True}
    assert (ours[31]["scene_break_name"], ours[31]["scene_recap_versions"][-1]["content"]) == ("Shore", "Ashore.")
    assert [lines[-1][key] for key in ("name", "mes", "swipes", "swipe_id")] == ["Mara", "Two.", ["One.", "Two."], 1]
    before = everything(world)
    await bring(world, lines)
    assert everything(world) == before
    assert not (await world.command(world.ben, "export", format="sillytavern")).files


async def test_a_story_keeps_out_of_other_talk_unless_it_is_mapped_there(world):
    await world.say(world.ben, "morning")
    assert "Mara=here" in await bring(world, story())
    assert len(await take(world)) == 2

    await bring(world, story(), map="Mara=here")

    assert (await take(world))[:-1] == story()


async def test_a_later_file_of_the_same_chat_adds_only_what_is_new(world):
    await bring(world, [HEADER, *map(post, range(4))])

    await bring(world, [HEADER, post(0), post(2, "edited"), post(3, recap=scene("Pier", "They meet.")), post(4)])

    assert [text for (text,) in world.query("SELECT text FROM messages")] == [f"post{n}x" for n in range(5)]
    assert world.query("SELECT text FROM recaps") == [("They meet.",)]


def telling_story():
    """The character's messages end its last scenes, and each word that ends in `told` tells of the player."""
    ending = scene("nametold", "recaptold", scene_recap_metadata={"0": {"entries": ["metadatatold" * 9000]}})
    copies = [scene("Old nametold", "inactivetold"), scene("Lagging", "staletold")]
    infos = [{"extra": {"auto_recap_memory": each}} for each in copies]
    swiped = post(30, "Ashore!", recap=ending, swipe_id=1, swipes=["Adrift.", "Ashore!"], swipe_info=infos)
    return [*story(), swiped, post(32, recap=scene("Undone", "leftovertold", scene_break=False))]


@pytest.mark.parametrize("comes_back_by", ["the file", "another conversation", "an archive"])
async def test_erasing_the_player_takes_all_that_tells_of_them(world, comes_back_by):
    await bring(world, lines := telling_story())
    assert await take(world) == lines
    await world.command(world.ben, "remind zone", name="Asia/Tokyo")
    await world.command(world.ada, "names tie", name="Rui", member=f"<@{world.ben.id}>", confirm=True)
    [archive] = (await world.command(world.ada, "export")).files.values()
    world.clock.advance(1000)
    await world.command(world.ben, "privacy erase", confirm=True)

    if comes_back_by == "an archive":
        assert "replaced" in await bring(world, archive, mode="replace")
    elif comes_back_by == "the file":
        assert "Added 0 of" in await bring(world, lines)
    else:
        deck = world.discord.channel(world.server, "deck")
        await world.start()
        assert "Added 1 of" in await bring(world, lines, deck, map="Mara=here")

    left = str(everything(world))
    assert "post0x" in left  # the greeting, which answers nobody
    gone = ("Rui", "Ashore!", "find a boat", "mast", "post1x", "note_prompt", "Harbour", "Storm", "told")
    assert [each for each in gone if each in left] == []


def random_post(rng, number):
    def some(values):
        return {key: rng.choice(each) for key, each in values.items() if rng.random() < 0.6}

    def extra():
        recap = some({"memory": ["a", "", None], "include": ["long", None], "exclude": [True, False], "error": ["e"]})
        recap |= rng.choice([{}, {}, scene(rng.choice(["N", None]), *rng.sample("abc", rng.randrange(3)))])
        return some({"auto_recap_memory": [recap, None], "sillytavern": [{"a": 1}], "a b": [{"c": None}], "n": [0, []]})

    line = post(number, extra=extra()) | some({"name": ["Ode"], "is_system": [True, False], "gen_started": ["x"]})
    if count := rng.randrange(4):
        active = rng.randrange(count)
        line |= {"swipe_id": active, "swipes": [rng.choice([line["mes"], "other"]) for _ in range(count)]}
        infos = [{"send_date": number, "extra": rng.choice([line["extra"], extra()])} for _ in range(count)]
        line |= some({"swipe_info": [infos, infos[:1], []]})
    return line


async def test_any_chat_comes_back_as_it_was(world, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 40)
    rng = random.Random(7)
    lines = [HEADER, *(random_post(rng, number) for number in range(300))]

    await bring(world, lines)

    for given, returned in zip(lines, await take(world), strict=True):
        assert returned == given


@pytest.mark.parametrize(
    "written",
    [
        *("May 1, 2024 1:05pm", "May 1, 2024 13:05", "2024-5-1 @13h 05m 00s 0ms", "2024-05-01@13h05m00s"),
        *("2024-05-01T12:05:00.000Z", "2024-05-01 13:05", 1714565100000, "1714565100000", 1714565100),
    ],
)
def test_each_way_of_writing_a_time_is_read(written):
    assert write_time(parse_time(written, ZoneInfo("Europe/Lisbon")).at) == "2024-05-01T12:05:00.000Z"


async def test_the_files_order_wins_over_its_times_and_odd_lines_are_taken(world):
    lines = [post(0, send_date="May 1, 2024 12:00pm"), post(5, "half \ud83d"), post(2), post(3, send_date=None)]
    lines.append(post(6, swipes=["first", None], swipe_id=2, swipe_info=[None]))

    answer = await bring(world, "\r\n\r\n".join(map(json.dumps, lines)).encode("utf-16"))

    assert "From 2024-05-01 10:00 to" in answer
    assert [line["mes"] for line in (await take(world))[1:]] == ["post0x", "half ?", "post2x", "post3x", "post6x"]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (encode([post(1)])[:-9], "is cut off at line 3"),
        (encode([post(1)])[:-1], "is cut off at line 3"),
        (b'{"name": Rui}\n', "not valid at line 3, column 10"),
        (b'{"name": "\xe9"}\n', "line 3, column 11 is not valid Unicode"),
        (b"[1]\n", "Line 3 is not a JSON object"),
        (encode([HEADER]), "Line 3 begins another chat"),
        (b'{"name": "Rui", "is_user": true}', "Line 3: mes is missing"),
        (encode([post(1, swipes="a")]), "Line 3: swipes cannot be 'a'"),
        (encode([post(1, swipe_info={"a": 1}, name=[])]), "Line 3: name cannot be []"),
        (encode([post(1, extra={"kith": {"migrations": {"kith": "2"}}})]), "Line 3: extra.kith cannot be '2'"),
        (encode([post(1, send_date="01/05/2024")]), "Line 3: send_date is '01/05/2024'"),
        (b'{"a":' * 300 + b"1" + b"}" * 300, "Line 3 is nested more than"),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, "line 3, column 1 is too long or too deeply nested"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_line_is_named_with_its_cause(ending, cause):
    with pytest.raises(Refusal) as refusal, checked(encode([HEADER, post(0)]) + b"\n" + ending):
        pass
    assert cause in refusal.value.explain(TEXTS)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the public sample files are not here")
@pytest.mark.parametrize(
    ("name", "authors", "last"),
    [
        ("theo-swipes", "Theo Lindqvist (3), Jonas (2)", "2026-03-01 17:34"),
        ("greta-minimal", "Greta Holm (1), Jonas (1)", "2026-04-02 09:01"),
    ],
)
async def test_the_public_samples(world, name, authors, last):
    answer = await bring(world, data := (SAMPLES / f"{name}.jsonl").read_bytes())

    assert authors in answer
    assert f"to {last}" in answer
    assert await take(world) == decode(data)


async def test_from_the_command_line_a_story_goes_to_the_terminal(world, tmp_path):
    (path := tmp_path / "in.jsonl").write_bytes(encode(story()))

    assert "kith chat" in await run(world, "import", path, "--group", "Voyage")
    await run(world, "export", out := tmp_path / "out.jsonl", "--group", "Voyage", "--format", "sillytavern")

    [group] = await world.storage.directory.groups()
    assert world.query("SELECT DISTINCT conversation_id FROM messages") == [
        (terminal_channel(group.id, group.name).id,)
    ]
    assert decode(out.read_bytes()) == story()


async def test_the_command_line_exports_the_conversation_that_is_named(world, tmp_path):
    await world.say(world.ben, "morning")
    await bring(world, story())
    export = partial(run, world, "export", path := tmp_path / "out.jsonl", "--group", "Harbour")

    assert "only be used with --format" in await export("--conversation", "general")
    assert "Say which conversation" in await export("--format", "sillytavern")
    assert "Say which conversation" in await export("--format", "sillytavern", "--conversation", "nowhere")
    assert not path.exists()
    for name, last in {"#General": "morning", f"discord:{world.general.id}": "morning", "mara": "post29x"}.items():
        await export("--format", "sillytavern", "--conversation", name)
        assert decode(path.read_bytes())[-1]["mes"] == last


async def test_messages_whose_ids_would_clash_all_stay(world):
    lines = [post(number, extra={"kith": {"id": key}}) for number, key in enumerate(["a", "a", "a.2", "a"])]

    await bring(world, [HEADER, *lines])

    assert (await take(world))[1:] == lines


async def test_each_persona_is_exported_under_its_own_name(world):
    await world.command(world.ada, "persona create", name="Otto", prompt="A cook.")
    await world.say(world.ben, "Otto, what is for dinner?")
    await world.say(world.ben, "@bot and you?")

    assert [line["name"] for line in (await take(world))[1:]] == ["Ben", "Otto", "Ben", "Kith"]
