"""Every call is on the bill, however it ends."""

import pytest

from bot.core.clock import HOUR
from init.environment import Environment
from init.wiring.spending import embedding_rate, fetch_rate, image_rate, transcription_rate, voice_rate
from repositories.db.sqlite.engine import SqliteDatabase
from tests.attachments.conftest import recording, scribe  # noqa: F401
from tests.media.conftest import studio  # noqa: F401
from tests.recall.conftest import endpoint  # noqa: F401
from tests.support.database import only_on_sqlite
from tests.support.model import Calls, Cut, Gate, Refuses, Reports


async def test_usage_shows_spending_and_cache_savings_and_why_shows_a_turns(stage):
    await stage.start(LLM_MODEL="mine", BUDGET_INSTALLATION="$9/month")
    prices = {"input_price": "2", "output_price": "10", "cached_price": "0.2"}
    await stage.command(stage.discord.owner, "model register", model="openai/mine", **prices)
    await stage.configure(budget="$1/day")
    stage.model.will(Calls("roll_dice", {"dice": "1d6"}), Reports(10_000, 100))
    stage.model.will("Four.", Reports(10_000, 100, cached=9000))
    await stage.say(stage.ada, "@bot roll")
    await stage.say(stage.ben, "@bot hello")

    shown = (await stage.command(stage.ada, "usage")).text
    assert "this month:** $0.0288, 21,300 tokens, calls: 3" in shown
    assert "43% of the prompts' tokens, and saved $0.0162" in shown
    assert "- Ben: $0.0030, 1,100 tokens" in shown
    assert "$0.0288 of $1.00" in shown
    assert "All groups, this month: $9.00, shared with other groups" in shown
    assert "assumed" not in shown
    assert "It took $0.0258, 20,200 tokens, calls: 2" in (await stage.command(stage.ada, "why")).text
    assert "Ada" not in (await stage.command(stage.ben, "usage")).text
    assert "You, today:** $0.0030" in (await stage.command(stage.ben, "usage", of="me", period="day")).text
    assert "Harbour" not in (await stage.command(stage.ada, "usage", of="installation")).text
    everything = (await stage.command(stage.discord.owner, "usage", of="installation")).text
    assert "- Harbour: $0.0288" in everything
    assert "$0.0288 of $9.00" in everything


async def test_a_call_is_settled_when_it_is_refused_cut_stopped_or_reports_nothing_sensible(world):
    await world.configure(budget="$5/day")
    for steps in ([Refuses(400)], ["x" * 30, Cut()], ["x" * 60], ["x" * 90, Reports(-5, 10**30)]):
        world.model.will(*steps)
        await world.say(world.ben, "@bot hello")
    world.model.will(gate := Gate())
    world.discord.say(world.general, world.ben, "@bot hello")
    await gate.reached.wait()
    await world.command(world.ben, "stop")
    await world.settle()

    charges = world.query("SELECT held_until, estimated_calls, completion_tokens, cost > 0 FROM charges ORDER BY id")
    assert charges == [(0, 0, 0, 0), (0, 1, 10, 1), (0, 1, 20, 1), (0, 1, 30, 1), (0, 1, 0, 1)]
    sums = world.query("SELECT SUM(cost), SUM(tokens) FROM charges")
    assert world.query("SELECT cost, tokens FROM spending_days") == sums * 3


async def test_attempts_that_break_before_any_text_are_on_the_bill_too(world):
    for _ in range(2):
        world.model.will({"reasoning_content": "Hm."}, Cut())
    await world.say(world.ben, "@bot hello")

    [(tokens, estimated)] = world.query("SELECT tokens, estimated_calls FROM charges")
    assert (world.general.shown, estimated) == (["Okay."], 1)
    assert tokens > 1100 + 2 * len(world.model.last.text) // 3


@only_on_sqlite
async def test_without_a_budget_a_turns_charge_takes_no_write_of_its_own(world, monkeypatch):
    await world.start(BUDGET_INSTALLATION="none")
    await world.prompt()
    units, write = [], SqliteDatabase.write

    async def watched(database, work, *locks):
        statements = []

        class Spy:
            def __init__(self, tx):
                self._tx = tx

            def __getattr__(self, name):
                return lambda sql, *rows, **params: (
                    statements.append(sql) or getattr(self._tx, name)(sql, *rows, **params)
                )

        units.append(statements)
        return await write(database, lambda tx: work(Spy(tx)))

    monkeypatch.setattr(SqliteDatabase, "write", watched)
    await world.prompt()

    [unit] = [each for each in map(" ".join, units) if "charges" in each or "spending_days" in each]
    assert "UPDATE turns" in unit


async def test_pictures_and_speech_are_charged_by_the_unit_and_stop_at_the_budget(stage, studio):  # noqa: F811
    await stage.start(**studio.openai_images("flux", IMAGE_PRICE="0.04"), **studio.elevenlabs(VOICE_PRICE="200"))
    await stage.configure(budget="$0.05/day")
    stage.model.will(Calls("generate_voice_message", {"script": "Ahoy there"}), Reports(1000, 100))
    await stage.prompt()
    await stage.say(stage.cleo, "my turn")
    answers = [await stage.command(stage.cleo, "imagine", prompt="a fox") for _ in range(3)]

    assert [bool(answer.files) for answer in answers] == [True, True, False]
    assert "budget here is used up" in answers[2].text
    shown = (await stage.command(stage.ada, "usage")).text
    assert all(line in shown for line in ("pictures: $0.08", "voice messages: $0.0020", "Cleo: $0.08", "3 of 20"))


async def test_a_registered_picture_price_counts_from_then_on(stage, studio):  # noqa: F811
    await stage.start(**studio.openai_images("flux"))
    await stage.command(stage.cleo, "imagine", prompt="a fox")
    await stage.command(stage.discord.owner, "model register", model="openai/flux", kind="image", image_price="$0.2")
    await stage.command(stage.cleo, "imagine", prompt="a hen")
    stage.model.will(Calls("generate_image", {"prompt": "an owl"}))
    await stage.prompt()

    assert "pictures: $0.45" in (await stage.command(stage.ada, "usage")).text


async def test_embeddings_are_charged_and_wait_at_the_limit(stage, endpoint):  # noqa: F811
    await stage.start(EMBEDDINGS="one", EMBEDDINGS_BASE_URL=endpoint.url, EMBEDDINGS_PRICE="1000")
    await stage.configure(budget="$0/day")
    await stage.say(stage.ben, "the key is under the mat")
    stage.clock.advance(HOUR)
    for budget, embedded in (("$0/day", 0), ("$1/day", 1)):
        await stage.configure(budget=budget)
        await stage.run_periodic_task("indexing")
        await stage.run_periodic_task("embedding")
        assert len(stage.query("SELECT 1 FROM message_vectors")) == embedded

    assert "- embeddings: $0.0" in (await stage.command(stage.ada, "usage")).text


async def test_voice_notes_are_charged_by_the_second_and_left_unheard_at_the_limit(stage, scribe):  # noqa: F811
    await stage.start(TRANSCRIPTION_PRICE="0.6")
    await stage.configure(hear_voice_notes="on", budget="$0.05/day")
    for _ in range(3):
        await stage.say(stage.ben, "", files={"voice-message.ogg": recording(3)})

    assert len(scribe.files) == 2
    shown = (await stage.command(stage.ada, "usage")).text
    assert all(line in shown for line in ("- transcribing: $0.06, calls: 2", "6 of 3,600 seconds"))


async def test_a_recording_that_understates_its_length_is_charged_as_the_server_bills_it(stage, scribe):  # noqa: F811
    await stage.start()
    for scribe.usage in (None, {"type": "tokens"}, {"seconds": "soon"}, {"seconds": 3600}, None):
        await stage.say(stage.ben, "@bot listen", files={"voice-message.ogg": recording(1)})

    assert stage.query("SELECT seconds FROM charges WHERE seconds > 0 ORDER BY id") == [(1,), (1,), (1,), (3600,)]


@pytest.mark.parametrize(
    ("url", "key", "is_free"),
    [
        ("http://localhost:8880/v1", None, True),
        ("http://192.168.1.20/v1", None, True),
        ("http://gpu.lan/v1", None, True),
        ("http://localhost:4000/v1", "a-gateways-key", False),
        ("https://api.example.com/v1", None, False),
        ("http://[::1:8880/v1", None, False),
    ],
)
def test_an_unknown_model_is_free_on_a_server_of_ones_own_that_needs_no_key(url, key, is_free):
    rates = {
        "embeddings": embedding_rate,
        "image": image_rate,
        "voice": voice_rate,
        "transcription": transcription_rate,
    }
    for prefix, rate in rates.items():
        environment = Environment(**{f"{prefix}_base_url": url, f"{prefix}_api_key": key})
        assert (rate(environment).dollars == 0) is is_free, prefix


def test_a_hosted_browser_has_an_assumed_price():
    assert fetch_rate(Environment(), "browserless", "https://browsers.example.com").is_assumed
