import asyncio
import os
import signal
import sys

import pytest

from bot.core.log import FIELDS
from bot.platforms.whatsapp.device.session import WhatsAppSessionFiles
from tests.support.linked_device import wire
from tests.support.loopback import eventually
from tests.support.process import ROOT, finish


def logged(caplog, event):
    return [getattr(record, FIELDS) for record in caplog.records if record.getMessage() == event]


async def launch(world, behaviour, *arguments, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | world.variables | {"DISCORD_TOKEN": ""} | variables
    command = [sys.executable, "-m", "tests.whatsapp_device.with_a_fake_phone", behaviour, *arguments]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    return await asyncio.create_subprocess_exec(*command, cwd=world.data_dir.parent, env=environment, **pipes)


async def test_failed_connections_are_retried_ever_more_slowly(unstarted, caplog):
    unstarted.pair(reconnect_seconds=(0.002, 0.01, 0.05))
    unstarted.whatsapp.faults["Neonize"] = ["failed to dial whatsapp web websocket"] * 4

    await unstarted.start()

    first, second, third, fourth = (each["retry_seconds"] for each in logged(caplog, "whatsapp_unreachable"))
    assert first < second < min(third, fourth) <= 0.05
    assert unstarted.whatsapp.attempts == 5


async def test_a_passing_refusal_leads_to_a_new_connection(family):
    family.whatsapp.emit(wire.ConnectFailure(Reason=wire.SERVICE_UNAVAILABLE))
    await eventually(lambda: family.whatsapp.attempts == 2)
    await family.settle()

    await family.say(family.ben, "@bot hello")

    assert family.group.shown == ["Okay."]


async def test_a_reply_waits_for_the_connection_to_come_back(family):
    family.whatsapp.emit(wire.Disconnected())
    await family.say(family.ben, "@bot hello")
    assert family.group.sent == []

    family.whatsapp.emit(wire.Connected())
    await family.settle()

    assert (family.group.shown, len(family.model.requests)) == (["Okay."], 1)


@pytest.mark.parametrize(
    ("fault", "shown"),
    [("websocket not connected", ["Okay."]), ("timed out waiting for message send response", [])],
)
async def test_a_send_is_repeated_only_if_it_surely_did_not_go_out(family, fault, shown):
    family.whatsapp.faults["SendMessage"] = [fault]

    await family.say(family.ben, "@bot hello")

    assert family.group.shown == shown


@pytest.mark.parametrize(
    ("event", "advice"),
    [
        (wire.ClientOutdated(), "pip install --upgrade neonize"),
        (wire.ConnectFailure(Reason=wire.CLIENT_OUTDATED), "pip install --upgrade neonize"),
        (wire.LoggedOut(), "kith whatsapp pair"),
        (b"2@an-offer-to-pair", "kith whatsapp pair"),
        (wire.TemporaryBan(), "banned"),
        (wire.StreamReplaced(), "Another program"),
    ],
    ids=["outdated", "405", "logout", "unknown device", "ban", "replaced"],
)
async def test_being_turned_away_is_explained_and_stops_only_whatsapp(unstarted, caplog, event, advice):
    world, whatsapp = unstarted.world, unstarted.whatsapp
    whatsapp.greeting = [event]

    await world.start(DISCORD_TOKEN=world.discord.token)
    [report] = await eventually(lambda: logged(caplog, "platform_stopped"))
    await world.say(world.ben, "@bot hello")

    assert advice in report["advice"]
    assert (whatsapp.attempts, whatsapp.is_connected) == (1, False)
    assert world.general.shown == ["Okay."]
    assert WhatsAppSessionFiles(world.data_dir).is_usable == ("pair" not in advice)


@pytest.mark.slow
async def test_pairing_by_qr_code_is_what_sets_the_platform_up(stage):
    paired = await finish(await launch(stage, "pairs", "whatsapp", "pair"))
    doctor = await finish(await launch(stage, "pairs", "doctor"))
    again = await finish(await launch(stage, "pairs", "whatsapp", "pair"))

    assert (paired.status, paired.err) == (0, "")
    assert paired.out.count("scan this") == 2
    assert "█" in paired.out
    assert "Paired with +15550100001" in paired.out
    assert WhatsAppSessionFiles(stage.data_dir).folder.stat().st_mode & 0o077 == 0
    assert "paired with +15550100001" in doctor.out
    assert (again.status, "already paired" in again.err) == (1, True)


@pytest.mark.slow
async def test_pairing_by_phone_number_shows_one_code_and_mends_a_logout(unstarted):
    session = WhatsAppSessionFiles(unstarted.world.data_dir)
    session.note_logged_out()

    paired = await finish(await launch(unstarted.world, "pairs", "whatsapp", "pair", "--phone", "+1 555 010-0001"))

    assert (paired.status, paired.out.count("ABCD-1234"), "█" in paired.out) == (0, 1, False)
    assert session.is_usable


@pytest.mark.slow
@pytest.mark.parametrize(
    ("behaviour", "options", "advice"),
    [
        ("pairs", ["--phone", "07700 900123"], "country code"),
        ("outdated", [], "pip install --upgrade neonize"),
        ("wants a passkey", [], "requires a passkey"),
    ],
)
async def test_a_pairing_that_fails_says_why_and_sets_nothing_up(stage, behaviour, options, advice):
    failed = await finish(await launch(stage, behaviour, "whatsapp", "pair", *options))

    assert (failed.status, advice in failed.err) == (1, True)
    assert not WhatsAppSessionFiles(stage.data_dir).was_paired


@pytest.mark.slow
async def test_ctrl_c_ends_a_pairing_even_if_neonize_is_stuck(stage):
    process = await launch(stage, "stuck pairing", "whatsapp", "pair")
    await process.stdout.readuntil(b"scan this")

    process.send_signal(signal.SIGINT)
    ended = await finish(process)

    assert (ended.status, ended.err) == (130, "")
    assert not WhatsAppSessionFiles(stage.data_dir).was_paired


@pytest.mark.slow
async def test_the_bot_exits_even_if_neonize_is_stuck(unstarted):
    process = await launch(unstarted.world, "stuck connected", "run")
    await process.stderr.readuntil(b"whatsapp_connected")

    process.terminate()

    assert (await finish(process)).status == 0
