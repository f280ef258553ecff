"""What the bot wrote to a member is hidden and erased with them."""

import base64
import gzip
import json
import re

import pytest

from bot.core.clock import DAY, HOUR
from bot.jobs import history
from bot.memory.erasure import DataEraser
from repositories.db.engines import DATABASE_FILE
from repositories.groups.group import Group
from repositories.records import Member
from tests.erasure.support import WORD, confide, exported, files_with, is_gone, the_group
from tests.history.support import backfill, found
from tests.released.pin import RELEASED
from tests.reminders.conftest import only_pinged, remind, wait
from tests.story.conftest import Tale
from tests.support.database import only_on_sqlite, open_storage, query
from tests.support.discord_objects import File
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate
from tests.transfer import exports
from tests.transfer.archives import edited, entries, export_of, import_archive, lines, zipped

NEW = Group("new", "New", None)


async def shown_to_ben(world, elsewhere):
    """All the ways in which another member comes to read the timeline."""

    async def catch_up():
        before = len(world.model.requests)
        answer = await world.command(world.ben, "catchup", since="1h")
        return answer.text + "".join(request.text for request in world.model.requests[before:])

    return {
        "window": await world.prompt(),
        "other channels": await world.prompt(elsewhere),
        "recall": await world.prompt(elsewhere, "who has a diagnosis?"),
        "search": await found(world, "diagnosis"),
        "catch-up": await catch_up(),
        "export": (await exported(world)).decode(),
    }


async def test_a_reply_is_hidden_by_an_opt_out_and_deleted_by_an_erasure(world):
    async def showing():
        return {where for where, text in (await shown_to_ben(world, elsewhere)).items() if WORD in text}

    elsewhere = world.discord.channel(world.server, "elsewhere")
    reply = await confide(world, world.cleo)
    world.model.will(f"A diagnosis of {WORD} is hard.")
    await world.command(world.cleo, "retry")
    await world.settle()
    world.discord.delete(next(each for each in world.general.messages if each.author is world.cleo))
    await world.settle()
    assert len(await showing()) == 6

    await world.command(world.cleo, "privacy optout")
    assert await showing() == set()
    assert WORD in (await world.command(world.cleo, "privacy view")).text

    await world.command(world.cleo, "privacy optin")
    assert "search" in await showing()

    await world.command(world.cleo, "privacy erase", confirm=True)
    await world.say(world.ben, "@bot what was this?", reply_to=reply)
    await world.start()
    assert await showing() == set()
    assert is_gone(world)


async def test_a_hidden_reply_cannot_be_swiped(world):
    reply = await confide(world, world.cleo)
    world.model.will("Second.")
    await world.command(world.cleo, "retry")
    await world.settle()
    await world.command(world.cleo, "privacy optout")

    await world.click(reply, "◀", world.ada)
    await world.settle()
    assert world.general.shown == ["Second."]


@pytest.mark.parametrize("leaving", ["ben", "cleo"])
async def test_a_reply_to_several_goes_with_any_of_them(world, leaving):
    world.model.will(gate := Gate(), "Hello, Ada.")
    world.model.will(f"Ben, it rains. Cleo, sorry about {WORD}.")
    world.discord.say(world.general, world.ada, "@bot hello")
    await gate.reached.wait()
    world.discord.say(world.general, world.ben, "@bot weather?")
    world.discord.say(world.general, world.cleo, "@bot I am ill")
    await eventually(lambda: len(world.query("SELECT 1 FROM triggers")) == 3)
    gate.opened.set()
    await world.settle()

    await world.command(getattr(world, leaving), "privacy erase", confirm=True)
    assert is_gone(world)
    assert "Hello, Ada." in await world.prompt(author=world.ada)


async def test_rolls_reminders_and_scheduled_prompts_go_with_the_member(world):
    await world.configure(quiet_hours="off")
    world.model.will(Calls("roll_dice", {"dice": "77d77"}))
    await world.say(world.ada, "@bot roll for me")
    await remind(world, "1h", f"treat {WORD}", world.ada)
    await world.command(world.ada, "remind schedule", when="2h", prompt=f"Ask about my {WORD}")
    await world.say(world.ben, "benword")
    world.model.will(f"How is your {WORD}?")
    for _ in range(2):
        await wait(world, HOUR)
    assert only_pinged(world, world.ada)
    prompt = await world.prompt()
    assert (prompt.count(WORD), "77d77" in prompt) == (3, True)

    await world.command(world.ada, "privacy optout")
    assert not re.search(f"{WORD}|77d77", await world.prompt())
    await world.command(world.ada, "privacy erase", confirm=True)
    assert is_gone(world)
    assert is_gone(world, "77d77")


async def test_a_recap_of_a_reply_is_hidden_and_erased_with_it(world):
    tale = Tale(world)
    world.model.will("Sorry about ZEBRAPOX.")
    world.discord.delete(await world.say(world.cleo, "@bot I am ill"))
    await tale.scene("anyway, the BOAT leaks")
    assert "ZEBRAPOX" in await tale.recap()

    await world.command(world.cleo, "privacy optout")
    assert "ZEBRAPOX" not in await tale.recap()
    assert b"ZEBRAPOX" not in await exported(world)
    await world.command(world.cleo, "privacy erase", confirm=True)
    await tale.work()
    assert "BOAT" in await tale.recap()
    assert is_gone(world, "ZEBRAPOX")


@pytest.mark.parametrize("erases_first", [True, False])
async def test_replies_in_discords_history_follow_the_member(world, monkeypatch, erases_first):
    monkeypatch.setattr(history, "REQUESTS_A_SECOND", 10_000)
    discord, general, then = world.discord, world.general, world.clock() - 90 * DAY
    asked = discord.said(general, world.cleo, "I am ill", then)
    discord.said(general, discord.bot, f"Sorry about {WORD}.", then + 1000).reply_to = asked
    discord.said(general, discord.bot, f"The second part, on {WORD}.", then + 2000)
    asked = discord.said(general, world.ben, "weather?", then + 3000)
    discord.said(general, discord.bot, "Drizzle.", then + 4000).reply_to = asked

    if not erases_first:
        await backfill(world)
        assert not is_gone(world)
    await world.command(world.cleo, "privacy erase", confirm=True)
    await backfill(world)
    assert is_gone(world)
    assert "Drizzle" in await found(world, "drizzle")


async def test_a_threads_title_and_name_go_with_its_owner(world):
    thread = world.discord.thread(world.general, f"Living with {WORD}", silent := world.discord.user("Silent"))
    await world.say(world.ben, "get well", thread)
    await world.command(silent, "privacy optout")
    assert "[thread]" not in await world.prompt(thread)

    await world.command(silent, "privacy erase", confirm=True)
    await world.start()
    prompt = await world.prompt(thread)
    assert (WORD in prompt, "get well" in prompt) == (False, True)
    assert is_gone(world)


async def test_the_name_of_a_deleted_thread_does_not_outlive_its_owner(world):
    thread = world.discord.thread(world.general, f"Living with {WORD}", world.cleo)
    await world.say(world.ben, "get well", thread)
    world.discord.remove(thread)
    await world.settle()

    await world.command(world.cleo, "privacy erase", confirm=True)
    assert is_gone(world)


def as_format_1(archive):
    """Enough like it: it does not state addressees."""
    named = entries(edited(archive, addressees=[]))
    named["manifest.json"] = json.dumps(json.loads(named["manifest.json"]) | {"version": 1}).encode()
    return zipped(named)


@pytest.mark.parametrize("convert", [bytes, as_format_1])
@pytest.mark.parametrize("replaces", [False, True])
async def test_no_archive_brings_a_reply_back(world, convert, replaces):
    await confide(world, world.cleo)
    await world.prompt(text="weather?")
    archive = convert(await export_of(world.storage, await the_group(world)))
    await world.command(world.ada, "group purge", confirm=True)
    await world.command(world.cleo, "privacy erase", confirm=True)

    await import_archive(world.storage, await the_group(world), archive, replaces=replaces)
    assert is_gone(world)
    assert sorted(world.query("SELECT text FROM messages")) == [("@Kith weather?",), ("Okay.",)]


async def test_no_export_of_discord_brings_a_reply_back(stage):
    world = stage
    world.discord.token = base64.b64encode(world.discord.bot.id.encode()).decode().rstrip("=") + ".x.y"
    await world.start()
    await world.say(world.ben, "hello")
    await world.command(world.cleo, "privacy erase", confirm=True)
    cleo, ben, bot = (exports.user(each.id, each.name) for each in (world.cleo, world.ben, world.discord.bot))
    messages = [
        exports.message(1, "I am ill", cleo),
        exports.message(2, f"Sorry about {WORD}.", bot),
        exports.message(3, "weather?", ben),
        exports.message(4, "Drizzle.", bot),
        exports.message(5, f"More on {WORD}.", bot, type="Reply", reference={"messageId": "1"}),
    ]
    file = File("general.json", exports.encode(exports.export(messages)))
    await world.command(world.ada, "import", file=file, confirm=True)

    assert world.query("SELECT text FROM messages WHERE rule = 'imported' ORDER BY 1") == [("Drizzle.",), ("weather?",)]


async def test_an_archive_that_knows_of_an_erasure_carries_it_out(world):
    await confide(world, world.cleo)
    group = await the_group(world)
    await import_archive(world.storage, NEW, await export_of(world.storage, group))
    await world.command(world.cleo, "privacy erase", confirm=True)

    await import_archive(world.storage, NEW, await export_of(world.storage, group))
    await world.run_periodic_task("erasures")
    assert is_gone(world)


def released_database(data_dir):
    data_dir.mkdir(exist_ok=True)
    (data_dir / DATABASE_FILE).write_bytes(gzip.decompress((RELEASED / "schema-25.sqlite3.gz").read_bytes()))
    [(ben,)] = query(data_dir, "SELECT id FROM members WHERE name = 'Ben'")
    query(data_dir, "UPDATE messages SET posted_for = NULL")
    return ben


@only_on_sqlite
@pytest.mark.parametrize("source", ["database", "archive"])
async def test_replies_from_the_first_release_go_with_their_asker(tmp_path, source):
    ben = released_database(tmp_path if source == "database" else tmp_path / "unused")
    async with open_storage(tmp_path) as storage:
        if source == "archive":
            await import_archive(storage, NEW, (RELEASED / "archive-1.zip").read_bytes())
        [group] = await storage.directory.groups()
        assert "Second answer." in [each["text"] for each in lines(await export_of(storage, group), "messages")]
        await DataEraser(storage).erase(group.id, Member(ben, ""), now=2**45)

    assert b"Second answer" not in (tmp_path / DATABASE_FILE).read_bytes()


@only_on_sqlite
@pytest.mark.parametrize(
    ("left_as", "are_kept"),
    [
        (["UPDATE members SET name = '', erased_at = 1 << 45 WHERE id = '{}'"], False),
        (
            ["UPDATE members SET erased_at = 1 << 45 WHERE id = '{}'", "DELETE FROM messages WHERE author_id = '{}'"],
            False,
        ),
        (["UPDATE members SET opted_at = 1, erased_at = 1 << 45 WHERE id = '{}'"], True),
    ],
    ids=["killed while erasing", "erased", "opted out and in"],
)
async def test_the_upgrade_completes_earlier_erasures(tmp_path, left_as, are_kept):
    ben = released_database(tmp_path)
    for sql in left_as:
        query(tmp_path, sql.format(ben))
    async with open_storage(tmp_path):
        pass

    assert [bool(files_with(words, tmp_path)) for words in ("Petrel", "Second answer")] == [are_kept] * 2
    assert files_with("cleoword", tmp_path)
