"""Questions about a period, its summaries, and the tool `read_history`."""

import asyncio
import itertools
import json
import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.chat.history import period_summaries
from bot.chat.history.period_summaries import MOST_REQUESTS
from bot.core.clock import DAY, HOUR, MINUTE, to_datetime, to_milliseconds
from bot.memory.periods.question import period_question
from bot.providers.streaming import StreamingModel
from repositories.messages.queries import append_message
from repositories.records import IMPORTED, AdmissionVerdict, Disposition, Member, NewMessage
from repositories.search.language import ENGLISH
from tests.support.discord_objects import PRIVATE_THREAD, READ_HISTORY
from tests.support.discord_permissions import set_access
from tests.support.loopback import eventually
from tests.support.model import Calls, Gate, Refuses

PADDING = "and then we went on about the weather for quite a while"
IDS = itertools.count()


@pytest.fixture
async def monday(world):
    """The start of last week. It is now noon on a Wednesday."""
    now = to_datetime(world.clock(), UTC)
    wednesday = now.replace(hour=12, minute=0, second=0, microsecond=0) + timedelta(9 - now.weekday())
    world.clock.advance(to_milliseconds(wednesday) - world.clock())
    world.model.responder = summing_up
    await world.say(world.ada, "morning")
    return to_milliseconds(wednesday) - 9 * DAY - 12 * HOUR


def is_for_a_summary(request):
    return "the most important first" in request.system


def summing_up(request):
    if not is_for_a_summary(request):
        return ["Okay."]
    notes = re.findall(r"note\d+", request.text) or ["nothing"]
    return [f"Here you are:\n- From {notes[0]} to {notes[-1]} {' '.join(re.findall('[a-z]+word', request.text))} [1]"]


def summaries(world):
    return [request for request in world.model.requests if is_for_a_summary(request)]


async def store(world, times, channel=None, text=PADDING):
    """Put Cleo's messages `note0`, `note1` and so on in the past, as an import does."""
    [group] = await world.storage.directory.groups()
    here, cleo = f"discord:{(channel or world.general).id}", Member(f"discord:{world.cleo.id}", "Cleo")
    verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, IMPORTED)
    messages = [NewMessage(here, str(next(IDS)), cleo, f"note{n} {text}", at, verdict) for n, at in enumerate(times)]

    async def work(tx):
        for message in messages:
            await append_message(tx, message)

    await world.storage.group(group.id).timeline._db.write(work)


async def period(world, question="summarise last week", channel=None):
    await world.say(world.ben, f"@bot {question}", channel)
    return re.search(r"\[The period that.*End of the period", world.model.last.text, re.DOTALL)[0]


async def read(world, follows="Next page", **arguments):
    """Have the model call the tool and follow its pages, and return them."""

    def reading(request):
        if is_for_a_summary(request):
            return summing_up(request)
        if not request.results:
            return [Calls("read_history", arguments)]
        link = re.search(rf"{follows}: read_history\((.*)\)", request.results[-1])
        return [Calls("read_history", json.loads(link[1])) if link else "Okay."]

    world.model.responder = reading
    await world.say(world.ben, "@bot look it up")
    return world.model.last.results


def day(moment):
    return f"{to_datetime(moment, UTC):%Y-%m-%d}"


def notes(text):
    return [int(number) for number in re.findall(r"note(\d+)", text)]


async def test_a_busy_week_is_summed_up_from_all_its_messages_and_only_once(world, monday):
    await store(world, [monday - HOUR], text="earlierword")
    await store(world, [monday + number * 50 * MINUTE for number in range(190)])

    shown = await period(world)

    [request] = summaries(world)
    assert notes(request.text) == list(range(190))
    assert f"(Tuesday {day(monday + DAY)} 00:10)" in request.text
    assert f"[In general, {day(monday)} – {day(monday + 6 * DAY)}: a summary of 190 messages]" in shown
    assert f"\n- [m1] {day(monday)} From note0 to note189\n[End" in shown
    assert "Older messages" not in world.model.last.text
    assert await period(world, "what did we talk about last week?") == shown
    assert len(summaries(world)) == 1
    assert "catchup" in str(world.query("SELECT purpose FROM charges"))


async def test_a_short_period_goes_in_whole_as_far_as_it_may_be_seen(world, monday):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    await world.say(world.cleo, "hello", staff)
    await world.configure(timezone="Asia/Tokyo")
    await store(world, [monday + 8 * DAY - 10 * HOUR + number * HOUR for number in range(26)])
    await store(world, [monday + 8 * DAY], staff, "staffword")

    shown = await period(world, "what happened yesterday?")

    assert ("all of its messages: 24." in shown, notes(shown)) == (True, list(range(1, 25)))
    assert "staffword" in await period(world, "what happened in #staff yesterday?", staff)
    assert "No message of that period" in await period(world, "what happened at Christmas 2019?")
    assert not summaries(world)


async def test_a_question_may_name_several_channels_amid_other_words_and_a_night_goes_past_midnight(world, monday):
    for name in ("dev", "ops", "art"):
        await world.say(world.cleo, "hello", channel := world.discord.channel(world.server, name))
        await store(world, [monday + 9 * DAY + hours * HOUR for hours in (-12, -2, 2, 9)], channel, f"{name}word")

    shown = await period(world, "I was out yesterday. What happened in #dev and #ops last night? Top #3 only")

    assert re.findall(r"note\d \w+", shown) == [f"note{n} {name}word" for name in ("dev", "ops") for n in (1, 2)]


async def test_a_summary_shows_only_where_its_origin_does(world, monday):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    await world.say(world.cleo, "hello", staff)
    for channel, word in ((staff, "staffword"), (world.general, "openword")):
        await store(world, [monday + number for number in range(150)], channel)
        await store(world, [monday + DAY], channel, word)

    assert "staffword" in await period(world, channel=staff)
    assert re.findall("[a-z]+word", await period(world)) == ["openword"]
    assert [len(re.findall("[a-z]+word", each.text)) for each in summaries(world)] == [1, 1]


@pytest.mark.parametrize("change", ["edit", "delete", "optout", "erase", "expire", "late"])
async def test_a_summary_goes_when_its_messages_change(world, monday, change):
    said = await world.say(world.ada, "oldword")
    await store(world, [monday + 7 * DAY + number for number in range(170)])
    assert "oldword" in await period(world, "recap this week")
    world.clock.advance(7 * DAY)
    assert "oldword" in await period(world)

    match change:
        case "edit":
            world.discord.edit(said, "newword")
        case "delete":
            world.discord.delete(said)
        case "optout":
            await world.command(world.ada, "privacy optout")
        case "erase":
            await world.command(world.ada, "privacy erase", confirm=True)
        case "expire":
            await world.configure(retention_days=1)
            await world.run_periodic_task("housekeeping")
        case "late":
            await store(world, [monday + 8 * DAY], text="newword")
    await world.settle()

    assert bool(world.query("SELECT * FROM period_summaries")) == (change == "late")
    shown = await period(world)
    assert ("oldword" in shown, "newword" in shown) == (change == "late", change in ("edit", "late"))


async def test_a_summary_follows_the_version_of_a_reply_and_is_listed_to_those_who_wrote(world, monday):
    world.model.will("oldword")
    await world.say(world.ada, "@bot say something")
    await store(world, [monday + 7 * DAY + number for number in range(170)])
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    world.clock.advance(MINUTE)
    assert "oldword" in await period(world, "recap this week", staff)
    views = [(await world.command(each, "privacy view")).text for each in (world.ada, world.ben)]
    assert ["a summary of a period" in each for each in views] == [True, False]

    world.model.will("newword")
    await world.command(world.ada, "retry")
    await world.settle()

    assert re.findall("[a-z]+word", await period(world, "recap this week", staff)) == ["newword"]


async def test_a_slow_summary_does_not_hold_up_the_reply_and_is_kept_for_the_next(world, monday, monkeypatch):
    await store(world, [monday + number for number in range(170)])
    world.model.will(gate := Gate(), "- slowword [1]")
    monkeypatch.setattr(period_summaries, "WAITING_SECONDS", 0.5)
    world.discord.say(world.general, world.ben, "@bot summarise last week")
    await eventually(lambda: world.general.replies)
    assert "incomplete" in world.model.last.text
    gate.opened.set()
    await world.settle()

    assert "slowword" in await period(world)
    assert len(summaries(world)) == 1


async def test_neither_a_period_nor_the_tool_tells_of_what_the_asker_cannot_read(world, monday):
    thread = world.discord.thread(world.general, "plot", world.cleo, PRIVATE_THREAD)
    lobby = world.discord.channel(world.server, "lobby")
    for channel in (thread, lobby):
        await world.say(world.cleo, "hello", channel)
    for channel, word in ((thread, "plotword"), (world.general, "pastword"), (lobby, "openword")):
        await store(world, [monday + number for number in range(170)], channel, f"{word} {PADDING}")
    assert "pastword" in await period(world)
    set_access(world.discord, world.general, deny=[world.ben], bits=READ_HISTORY)

    shown = [await period(world), *await read(world, after=day(monday), before=day(monday))]

    assert set(re.findall("[a-z]+word|plot|general", str(shown))) == {"openword"}
    assert "Messages in it: 170," in shown[0]


async def test_a_persona_that_knows_only_its_scenes_gets_no_other_from_a_period_or_the_tool(world, monday):
    await store(world, [monday + number for number in range(170)], text=f"pastword {PADDING}")
    assert "pastword" in await period(world)
    await world.command(world.ada, "scene end")
    await world.command(world.ada, "persona create", name="Luna", prompt="A witch.")
    await world.configure(persona_own_scenes="on")
    world.model.will(Calls("read_history", {"after": day(monday)}))

    await world.say(world.ben, "Luna, summarise last week")

    assert "No message of that period" in world.model.last.text
    assert ["within a story" in each.text for each in (world.model.requests[0], world.model.last)] == [False, True]
    assert "pastword" not in f"{world.model.last.text} {world.model.last.results[0]}"


async def test_recall_does_not_repeat_a_period_that_is_shown_whole(world, monday):
    await world.say(world.cleo, "hello", plans := world.discord.channel(world.server, "plans"))
    await store(world, [monday + number * HOUR for number in range(20)], plans)
    await store(world, [monday + DAY], plans, "the ferry is booked")
    await world.run_periodic_task("indexing")

    await period(world, "what happened last week? Was the ferry booked?")

    assert world.model.last.text.count("the ferry is booked") == 1


async def test_a_tiny_model_gets_a_sample_and_what_it_copies_of_a_reference_is_shown_as_a_source(
    world, monday, monkeypatch
):
    await world.say(world.cleo, "hello", plans := world.discord.channel(world.server, "plans"))
    await store(world, [monday + number for number in range(170)], plans)
    monkeypatch.setattr(StreamingModel, "is_tiny", True)
    world.model.will("[m1] It rained.")

    assert "only a sample" in await period(world)
    assert ("repeat that reference" in world.model.last.text, summaries(world)) == (False, [])
    assert world.general.shown[-1].startswith("It rained. (Cleo, ")


async def test_a_summary_of_what_was_deleted_meanwhile_is_neither_kept_nor_shown(world, monday):
    said = await world.say(world.ada, "oldword")
    await store(world, [monday + 7 * DAY + number for number in range(170)])
    world.model.will(gate := Gate(), "- oldword [1]")
    asking = asyncio.create_task(period(world, "recap this week"))
    await gate.reached.wait()
    world.discord.delete(said)
    await eventually(lambda: world.query("SELECT * FROM tombstones"))
    gate.opened.set()

    assert "oldword" not in await asking
    assert not world.query("SELECT * FROM period_summaries")


async def test_a_long_period_costs_a_bounded_amount_and_the_next_ask_goes_on(world, monday):
    await world.configure(context_tokens=2000)
    await store(world, [monday - back * DAY + n for back in range(18, 0, -1) for n in range(6)], text="long " * 120)

    first = await period(world, "summarise the last 30 days")
    assert len(summaries(world)) == MOST_REQUESTS
    assert "incomplete" in first
    assert re.search(r"only a sample of \d of \d+ messages", first)

    second = await period(world, "summarise the last 30 days")
    assert "incomplete" not in second
    assert len(summaries(world)) == 18 + 3  # the days, and then their weeks


async def test_catching_up_since_a_day_begins_with_its_first_moment(world, monday):
    await store(world, [monday - 1, monday])

    assert notes((await world.command(world.ben, "catchup", since=day(monday))).text) == [1]


async def test_without_a_model_the_sample_says_what_it_is(world, monday):
    await store(world, [monday + number * 50 * MINUTE for number in range(190)])
    world.model.will(Refuses(400))

    shown = await period(world)

    assert "only a sample of 32 of 190 messages" in shown
    assert all(day(monday + number * DAY) in shown for number in range(7))


async def test_pages_skip_and_repeat_nothing_even_within_one_moment(world, monday):
    await store(world, [monday + HOUR] * 150)

    pages = await read(world, after=day(monday), before=day(monday), channel="#General")
    assert len(pages) > 2
    assert notes("".join(pages)) == list(range(150))
    assert ("this period: 150" in pages[0], pages[-1].endswith("That is the last.]")) == (True, True)

    pages = await read(world, follows="Earlier messages", before=day(monday + DAY))
    assert notes("".join(reversed(pages))) == list(range(150))


async def test_the_tool_sums_up_a_long_period_and_reads_on_from_a_point(world, monday):
    await store(world, [monday + number * 20 * MINUTE for number in range(400)])
    world.model.will(Calls("read_history", {"after": day(monday), "before": day(monday + 7 * DAY)}))
    world.model.responder = lambda request: (
        summing_up(request)
        if is_for_a_summary(request) or len(request.results) > 2
        else [Calls("read_history", {"around": each}) for each in ("[m2]", "m999")]
    )

    await world.say(world.ben, "@bot look it up")

    summary, around, unknown = world.model.last.results
    assert (summary.count("a summary of 72 messages"), "From note72 to note143" in summary) == (5, True)
    assert notes(around) == list(range(67, 67 + len(notes(around))))
    assert re.search(r'Earlier messages: .*"before".*note80 .*Next page: .*"after":"m\d+"}\)\]$', around, re.DOTALL)
    assert "m999 is not the reference" in unknown


async def test_an_argument_that_stands_for_none_is_omitted_and_an_empty_search_says_what_it_skipped(world, monday):
    await store(world, [monday])

    [page] = await read(world, after=day(monday), before="now", around=None, channel="all")
    assert notes(page) == [0]

    world.model.will(
        Calls("search_memory", {"query": "ferry", "person": "Cleo"}), Calls("search_memory", {"query": None})
    )
    await world.say(world.ben, "@bot look it up")
    empty, refused = world.model.last.results
    assert ("searched only without filters" in empty, "$.query" in refused) == (True, True)


async def test_the_tool_obeys_the_audience_and_a_redone_turns_horizon(world, monday):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    await world.say(world.cleo, "staffword", staff)
    await world.say(world.cleo, "openword")
    [hidden], [unknown] = [await read(world, channel=name) for name in ("staff", "stuff")]
    assert hidden.replace("staff", "stuff") == unknown

    [page] = await read(world, after=day(monday))
    await store(world, [monday], text="laterword")
    await world.command(world.ben, "retry")
    await world.settle()

    assert re.findall("[a-z]+word", page) == ["openword"]
    assert world.model.last.results == [page]


@pytest.mark.parametrize(
    ("question", "days"),
    [
        ("Could you give me a quick summary of last week, please?", "25-12-01 25-12-08"),
        ("what happened last Christmas?", "24-12-22 24-12-28"),
        ("what did we do at Easter 2024?", "24-03-29 24-04-02"),
        ("what did we get up to last summer?", "25-06-01 25-09-01"),
        ("what did I miss since Monday?", "25-12-08 25-12-11"),
        ("what happened the week before last?", "25-11-24 25-12-01"),
        ("summarise the month before last", "25-10-01 25-11-01"),
        ("what did we do the weekend before last?", "25-11-29 25-12-01"),
        ("recap the Friday before last", "25-11-28 25-11-29"),
        ("what happened in the first week of March?", "25-03-01 25-03-08"),
        ("summarise the 2nd week in March 2023", "23-03-08 23-03-15"),
        ("summarise the last week of last month", "25-11-24 25-12-01"),
        ("what happened in the last week of December?", "24-12-25 25-01-01"),
        ("what happened in the first week of 2024?", "24-01-01 24-01-08"),
        *((each, None) for each in ("what happened the week before last Christmas?", "recap the first week of school")),
        *(
            (each, "25-12-09 25-12-10")
            for each in (
                "what did I miss?",
                "Hi, I'm back! Did I miss anything?",
                "catch me up",
                "いない間に何があった？",
            )
        ),
        *((each, None) for each in ("Tent, stove, matches. What did I miss?", "I missed you", "what did I say?")),
        ("summarise March", "25-03-01 25-04-01"),
        ("summarise Monday", "25-12-08 25-12-09"),
        ("what happened over the weekend?", "25-12-06 25-12-08"),
        ("what happened in the last 30 minutes?", "25-12-10 25-12-10"),
        ("tldr of today", "25-12-10 25-12-11"),
        ("what happened yesterday and today?", "25-12-09 25-12-11"),
        ("what happened between 1 March and 15 March 2023?", "23-03-01 23-03-16"),
        *(
            (f"summarise {each}", "25-03-01 25-03-16")
            for each in ("March 1-15", "1 to 15 March", "2025-03-01 - 2025-03-15")
        ),
        *((f"what happened {each}?", None) for each in ("before last week", "in March and in June")),
        ("summarise Monday and Friday", None),
        *((each, None) for each in ("thanks for the summary yesterday", "what did you do last weekend?")),
        ("recap the last 24 hours", "25-12-09 25-12-10"),
        *((each, "25-12-09 25-12-10") for each in ("¿qué pasó ayer?", "कल क्या हुआ?", "昨日何を話した？")),
        *((each, "25-12-01 25-12-08") for each in ("Was war letzte Woche los?", "что было на прошлой неделе?")),
        *((each, None) for each in ("who is bringing what this Christmas?", "what did we decide for Christmas?")),
        *((each, None) for each in ("what did Ben cook yesterday?", "what's happening this week?", "कल क्या है?")),
        *((each, None) for each in ("summarise last year's budget", "that's what I said yesterday")),
    ],
)
def test_which_questions_are_about_a_period(question, days):
    zone = ZoneInfo("Europe/Lisbon")
    found = period_question(question, ENGLISH, to_milliseconds(datetime(2025, 12, 10, 12, tzinfo=zone)), zone)

    assert (found and " ".join(f"{to_datetime(each, zone):%y-%m-%d}" for each in found.period)) == days
    assert not (found and found.has_topic)


async def test_what_did_i_miss_covers_the_time_since_the_askers_last_visit(world, monday):
    await store(world, [world.clock() - HOUR], text="seen")
    await world.say(world.ben, "bye")
    await store(world, [world.clock() + HOUR], text="missed")
    world.clock.advance(3 * DAY)
    await world.say(world.ben, "hello again")

    period = (await world.prompt(text="what did I miss?")).partition("The period that is asked about")[2]

    assert re.findall(r"note0 (\w+)", period) == ["missed"]
