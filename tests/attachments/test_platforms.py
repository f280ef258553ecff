import asyncio

import pytest

from tests.attachments.conftest import DESCRIPTION, descriptions, pictures_in, recording, turns
from tests.contract.drivers import CloudApi, LinkedDevice, Terminal
from tests.contract.test_conversations import on_built_in_platforms
from tests.media.studio import picture
from tests.support.model import Gate


async def ask_about(on, chat, data, folder):
    if isinstance(on, Terminal):
        (path := folder / f"my file {len(data)}").write_bytes(data)
        await on.say(chat, "Ben", f'Kith, what is @"{path}"?')
    else:
        await on.send_picture(chat, "Ben", "Kith, what is this?", data)


@on_built_in_platforms
async def test_pictures_and_speech_reach_the_model_even_across_a_crash(stage, scribe, start, kind, tmp_path):
    stage.more_variables["LLM_SEES_IMAGES"] = "true"
    [on] = await start(kind)
    chat = await on.open("Family")
    stage.model.requests.clear()
    stage.model.will(gate := Gate())
    await on.interrupt(ask_about(on, chat, picture(size=(30, 20)), tmp_path), gate)
    await on.restart()
    await ask_about(on, chat, recording(), tmp_path)

    assert [each.size for each in pictures_in(turns(stage)[1])] == [(30, 20)]
    assert "says] The ferry leaves at nine." in turns(stage)[-1].text
    await on.say(chat, "Ben", "@bot thanks")
    assert (DESCRIPTION in turns(stage)[-1].text, len(descriptions(stage))) == (True, 1)


@pytest.mark.parametrize("kind", [LinkedDevice, CloudApi])
async def test_a_crash_before_the_download_loses_no_file(stage, start, kind, monkeypatch):
    stage.more_variables["LLM_SEES_IMAGES"] = "true"
    [on] = await start(kind)
    chat, gate = await on.open("Family"), Gate()

    async def never(*_):
        gate.reached.set()
        await asyncio.Event().wait()

    with monkeypatch.context() as slow_network:
        slow_network.setattr(
            "bot.platforms.whatsapp.cloud.downloads.WhatsAppCloudDownloader._fetch"
            if kind is CloudApi
            else "bot.platforms.whatsapp.device.downloads.WhatsAppDeviceDownloader._fetch",
            never,
        )
        await on.interrupt(on.send_picture(chat, "Ben", "Kith, look", picture()), gate)
    await on.restart()

    assert len(turns(stage)[-1].images) == 1


@pytest.mark.parametrize("kind", [LinkedDevice, CloudApi])
async def test_a_voice_note_calls_the_bot_on_whatsapp(stage, scribe, start, kind):
    [on] = await start(kind)
    chat, far = await on.open("Family"), on._far
    await on.command(chat, "Olga", "config set hear_voice_notes on")
    scribe.hears = "Kith, when do we sail?"
    if kind is CloudApi:
        await on.say(chat, "Ben", None, audio={"id": far.file(recording()), "voice": True})
    else:
        far.files["/v/note"] = recording()
        audio = {"directPath": "/v/note", "mimetype": "audio/ogg; codecs=opus", "PTT": True}
        far.post(chat, on._people["Ben"], {"audioMessage": audio})
        await on.settle()

    assert on.replies(chat) == ["Okay."]
    assert stage.model.last.text.endswith("says] Kith, when do we sail?")


async def test_in_the_terminal_only_the_path_of_a_file_attaches_it(stage, start, tmp_path):
    [on] = await start(Terminal)
    (tmp_path / "a b.png").write_bytes(picture())
    await on.say(await on.open("Family"), "Ben", rf"ask @ada about @{tmp_path} and @{tmp_path}/a\ b.png, please")

    assert stage.model.last.text.endswith(f"ask @ada about @{tmp_path} and a b.png, please\n  [attachment] a b.png")
