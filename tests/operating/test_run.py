import contextlib
import json
import signal
import socket
import sqlite3

import pytest

from repositories.db.engines import DATABASE_FILE
from repositories.db.sqlite.connections import BUSY_SECONDS
from tests.support.loopback import eventually
from tests.support.model import Gate, Refuses
from tests.support.process import finish, kith, spawn


@pytest.fixture
def dead_address():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


async def running(stage, **variables):
    process = await spawn(stage.data_dir.parent, "run", **stage.variables | variables)
    await eventually(lambda: stage.discord.is_connected)
    return process


def assert_one_message(result, advice):
    assert result.status == 1
    assert advice in result.err
    assert len(result.err.splitlines()) == 1


@pytest.mark.parametrize(
    ("variables", "advice"),
    [
        ({"DISCORD_TOKEN": ""}, "No platform is set up"),
        ({"DISCORD_TOKEN": "a-wrong-token"}, "Reset Token"),
        ({"LLM_MODEL": ""}, "LLM_MODEL is not set"),
        ({"DATA_DIR": "a-file/data"}, "Set DATA_DIR to a folder"),
    ],
)
async def test_a_wrong_setting_gives_one_message(stage, tmp_path, variables, advice):
    (tmp_path / "a-file").touch()

    assert_one_message(await kith(stage, "run", **variables), advice)


async def test_discord_out_of_reach_gives_one_message(stage, dead_address):
    assert_one_message(await kith(stage, "run", DISCORD_API_BASE=dead_address), "Discord cannot be reached")


async def test_a_disabled_intent_gives_one_message(stage):
    stage.discord.api.application_flags = 0

    assert_one_message(await kith(stage, "run"), "Message Content Intent")


@pytest.mark.parametrize(("code", "advice"), [(4004, "Reset Token"), (4014, "Message Content Intent")])
async def test_a_gateway_that_turns_it_away_is_not_tried_again(stage, code, advice):
    stage.discord.close_code = code

    assert_one_message(await kith(stage, "run"), advice)


@pytest.mark.slow
async def test_an_unreachable_model_is_reported_at_the_start(stage, dead_address):
    process = await running(stage, LLM_BASE_URL=dead_address, LOG_LEVEL="warning")
    warning = (await process.stderr.readline()).decode()
    process.send_signal(signal.SIGTERM)
    result = await finish(process)

    assert "LLM_BASE_URL" in warning
    assert (result.status, result.err) == (0, "")


async def test_sigterm_lets_a_reply_finish_and_keeps_what_arrives_meanwhile(stage):
    process = await running(stage)
    stage.model.will("Nearly", gate := Gate(), " done.")
    stage.discord.say(stage.general, stage.ben, "@bot hi")
    await gate.reached.wait()
    process.send_signal(signal.SIGTERM)
    stage.discord.say(stage.general, stage.cleo, "@bot me too")
    await eventually(lambda: len(stage.query("SELECT * FROM triggers")) == 2)
    gate.opened.set()

    assert (await finish(process)).status == 0
    assert stage.general.shown[0] == "Nearly done."
    await stage.start()
    assert stage.general.shown == ["Nearly done.", "Okay."]


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
async def test_a_reply_that_hangs_neither_blocks_the_exit_nor_is_lost(stage, how):
    process = await running(stage)
    stage.model.will("Half", Gate())
    stage.discord.say(stage.general, stage.ben, "@bot hi")
    await eventually(lambda: stage.general.shown)
    process.send_signal(how)
    assert "Traceback" not in (await finish(process)).err

    await eventually(lambda: not stage.discord.is_connected)
    await stage.start()
    assert stage.general.shown == ["Okay."]


@pytest.mark.slow
async def test_another_process_holding_the_database_does_not_block_the_exit(stage):
    process = await running(stage)
    with contextlib.closing(sqlite3.connect(stage.data_dir / DATABASE_FILE)) as other:
        other.execute("BEGIN IMMEDIATE")
        stage.discord.say(stage.general, stage.ben, "@bot hi")
        process.send_signal(signal.SIGTERM)
        assert (await finish(process, seconds=BUSY_SECONDS / 2)).status == 0

    await eventually(lambda: not stage.discord.is_connected)
    await stage.start()
    assert stage.general.shown == ["Okay."]


@pytest.mark.slow
@pytest.mark.parametrize("with_text", [False, True])
async def test_logs_are_structured_and_hold_no_secrets_and_text_only_if_asked(stage, with_text):
    process = await running(stage, LOG_FORMAT="json", LOG_LEVEL="debug", LOG_MESSAGE_TEXT=str(with_text))
    stage.model.will("privateword")
    stage.model.will(Refuses(401, "the key a-key-for-tests is wrong"))
    for count in (1, 2):
        stage.discord.say(stage.general, stage.ben, "@bot privateword")
        await eventually(lambda count=count: len(stage.general.shown) == count)
    process.send_signal(signal.SIGTERM)
    log = (await finish(process)).err

    assert {"turn_ended", "turn_failed"} <= {json.loads(line)["event"] for line in log.splitlines()}
    assert "a-key-for-tests" not in log
    assert stage.discord.token not in log
    assert ("privateword" in log) == with_text


async def test_doctor_passes_a_sound_setup_and_prints_the_invite_link(stage):
    result = await kith(stage, "doctor")

    assert result.status == 0
    assert f"oauth2/authorize?client_id={stage.discord.bot.id}" in result.out


async def test_doctor_names_every_problem_at_once(stage, tmp_path, dead_address):
    (tmp_path / "a-file").touch()
    stage.discord.api.application_flags = 0
    result = await kith(stage, "doctor", LLM_BASE_URL=dead_address, DATA_DIR="a-file")

    failures = [line for line in result.out.splitlines() if line.startswith("FAIL")]
    assert (result.status, result.err) == (1, "")
    assert all(name in line for name, line in zip(("DATA_DIR", "LLM_BASE_URL", "Intent"), failures, strict=True))
