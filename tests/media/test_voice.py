from aiohttp import web

from bot.plugins import Plugin, Veto
from tests.media.studio import MP3, OPUS
from tests.support.model import Calls

PIRATE = "A hoarse old pirate, slow and amused"


async def speak(world, script, **arguments):
    world.model.will(Calls("generate_voice_message", {"script": script} | arguments))
    await world.prompt(text="say it aloud")
    return world.model.last.results[0]


def sent(world):
    return [file for reply in world.general.replies for file in reply.files.items()]


async def test_openai_gets_the_script_without_cues_and_the_description_as_instructions(stage, studio):
    await stage.start(**studio.openai_speech(VOICE_ID="coral"))

    assert await speak(stage, "[laughs] Ahoy, berth [12]!", voice_description=PIRATE) == "The voice message was sent."
    assert studio.last == {
        "model": "gpt-4o-mini-tts",
        "input": "Ahoy, berth [12]!",
        "voice": "coral",
        "instructions": PIRATE,
        "response_format": "opus",
    }
    assert sent(stage) == [("voice-message.ogg", OPUS)]
    assert "Ahoy, berth [12]!" in await stage.prompt()
    assert "no words" in await speak(stage, "[sighs]")


async def test_the_type_of_the_audio_is_read_from_its_bytes(stage, studio):
    await stage.start(**studio.openai_speech("kokoro"))
    studio.instead = web.Response(body=MP3, content_type="audio/ogg")
    await speak(stage, "Hello")
    studio.instead = web.Response(text="<html>", content_type="audio/ogg")

    assert "unusable answer" in await speak(stage, "Hello")
    assert sent(stage) == [("voice-message.mp3", MP3)]


async def test_elevenlabs_acts_cues_and_designs_a_voice_if_the_script_is_long_enough(stage, studio):
    await stage.start(**studio.elevenlabs())

    assert "in your usual voice" in await speak(stage, "[whispers] Ahoy", voice_description=PIRATE)
    assert studio.last == {"text": "[whispers] Ahoy", "model_id": "eleven_v3", "voice": "v01ce"}

    await speak(stage, script := "Ahoy! " * 20, voice_description=PIRATE)
    assert studio.last == {"text": script.strip(), "model_id": "eleven_ttv_v3", "voice_description": PIRATE}
    assert sent(stage) == [("voice-message.ogg", OPUS)] * 2


async def test_a_wrong_key_is_named_and_voice_counts_against_the_allowance(stage, studio):
    await stage.start(**studio.elevenlabs(VOICE_API_KEY="wrong", PAID_CALLS_A_DAY="1"))

    assert "rejected the bot's API key" in await speak(stage, "Hello")
    assert "no such tool" in await speak(stage, "Hello")


async def test_a_reply_filter_gets_the_script_before_it_is_spoken(stage, studio):
    plugin = Plugin("spoilers")

    @plugin.filter_reply
    async def check(event):
        return Veto() if "butler" in event.text else event.text.replace("darn", "blast")

    await stage.start(plugins=[plugin], **studio.openai_speech())
    await speak(stage, "Oh darn.")
    assert "does not allow" in await speak(stage, "The butler did it.")
    assert (studio.last["input"], len(sent(stage))) == ("Oh blast.", 1)
