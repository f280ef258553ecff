import asyncio
import signal
import socket
import sys

import pytest

from tests.cloud_api.conftest import answer, enabled
from tests.operating.test_run import assert_one_message
from tests.support.graph import APP_SECRET, TOKEN
from tests.support.loopback import eventually
from tests.support.model import Gate
from tests.support.process import ROOT, finish, kith, spawn

MISTAKES = [
    ({"WHATSAPP_APP_SECRET": "", "HTTP_PORT": ""}, "Also set WHATSAPP_APP_SECRET, HTTP_PORT"),
    ({"WHATSAPP_TOKEN": "a-wrong-token"}, "does not accept WHATSAPP_TOKEN"),
    ({"WHATSAPP_PHONE_ID": "15550783881"}, "Phone number ID"),
]


@pytest.mark.parametrize(("variables", "advice"), MISTAKES)
async def test_a_wrong_setting_gives_one_message_and_doctor_gives_the_same(meta, stage, variables, advice):
    run, doctor = await asyncio.gather(
        kith(stage, "run", LOG_LEVEL="warning", **variables), kith(stage, "doctor", **variables)
    )

    assert_one_message(run, advice)
    assert (doctor.status, run.err in doctor.out) == (1, True)


async def test_doctor_passes_a_sound_setup(meta, stage):
    result = await kith(stage, "doctor", OWNER_IDS="")

    assert result.status == 0
    assert all(each in result.out for each in ("+1 555-078-3881", "/webhooks/whatsapp", "OWNER_IDS"))


async def test_a_port_that_is_taken_gives_one_message(meta, stage):
    with socket.create_server(("127.0.0.1", meta.port)):
        assert_one_message(await kith(stage, "run", LOG_LEVEL="warning"), "HTTP_PORT")


@pytest.mark.parametrize("owner", ["+1 555 010-0001, 123456789012345678", "15550100001", "whatsapp:+15550100001"])
async def test_the_owner_is_named_by_phone_number(meta, stage, owner):
    await stage.start(OWNER_IDS=owner)

    await enabled(meta, "Family")


@pytest.mark.slow
async def test_it_goes_on_when_discord_turns_it_away_and_stops_on_sigterm_in_mid_reply(meta, stage):
    process = await spawn(stage.data_dir.parent, "run", **stage.variables | {"DISCORD_TOKEN": "a-wrong-token"})
    try:
        log = ""
        while "http_listening" not in log or "platform_stopped" not in log:
            log += (line := await process.stderr.readline()).decode()
            assert line, log
        owner = meta.owner
        stage.clock.advance(60_000)  # past the other process's clock
        stage.model.will(gate := Gate(), "Done.")
        for text in ("/group create Mine", "hello"):
            assert await meta.post(meta.payload(meta.message(owner.dm, owner, text))) == 200
        await gate.reached.wait()
        process.send_signal(signal.SIGTERM)
        gate.opened.set()
    finally:
        result = await finish(process)

    log += result.err
    assert (result.status, owner.dm.shown[-1], log.count("Reset Token")) == (0, "Done.", 1)
    assert not any(each in log for each in ("Traceback", "Unclosed", TOKEN, APP_SECRET))


@pytest.mark.parametrize("variables", [each for each, _ in MISTAKES])
async def test_discord_goes_on_when_whatsapp_cannot(meta, stage, caplog, variables):
    await stage.start(DISCORD_TOKEN=stage.discord.token, **variables)
    await eventually(lambda: "platform_stopped" in caplog.messages)
    await stage.say(stage.ben, "@bot hi")

    assert (stage.general.shown, caplog.messages.count("platform_stopped")) == (["Okay."], 1)


async def test_a_platform_that_crashes_takes_no_other_down(meta, stage, caplog):
    stage.stand_ins["broken"] = lambda site: 1 / 0
    await stage.start()

    await enabled(meta, "Family")
    assert "platform_crashed" in caplog.messages
    caplog.clear()


async def test_a_whatsapp_chat_linked_into_a_discord_server_reads_it_and_keeps_its_own(meta, stage):
    await stage.start(DISCORD_TOKEN=stage.discord.token)
    await stage.command(stage.ben, "memory add", text="The boat is called Petrel")
    line = (await stage.command(stage.ada, "group invite")).text.split("`")[1]
    await meta.say(chat := meta.group("Crew"), meta.owner, line)
    await meta.say(chat, meta.ben, "/memory add The boat has a leak")

    listed = await answer(meta, chat, meta.ben, "/memory list")
    assert ("Petrel" in listed, "leak" in listed) == (True, True)
    assert "leak" not in await stage.prompt(text="how is the boat?")


@pytest.mark.slow
async def test_a_platform_s_library_is_loaded_only_if_it_is_used():
    code = (
        "import sys, init.subcommands.run, init.subcommands.doctor, init.platforms.whatsapp_cloud; "
        "exit('discord' in sys.modules)"
    )
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", code, cwd=ROOT)

    assert await process.wait() == 0
