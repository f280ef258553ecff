import json
import re
import wave
from datetime import UTC, datetime
from io import BytesIO

import pytest
from aiohttp import web

from bot.core.clock import to_milliseconds
from bot.providers.media_catalogue import find_media_model
from init.checks.media import check_pictures, check_transcription, check_voice
from init.environment import Environment
from init.wiring.spending import image_rate, transcription_rate, voice_rate
from locales import Catalog, SetupError
from tests.attachments.conftest import scribe  # noqa: F401
from tests.media.studio import KEY, openai_error
from tests.support.process import ROOT, kith

TEXTS = Catalog().default
NOWHERE = "http://127.0.0.1:0"


async def finding(check, variables, year=2026, month=12, day=29):
    environment = Environment(**{name.lower(): value for name, value in variables.items()})
    try:
        return await check(environment, TEXTS, lambda: to_milliseconds(datetime(year, month, day, tzinfo=UTC)))
    except SetupError as error:
        return f"FAIL {error.explain(TEXTS)}"


async def test_doctor_tries_each_back_end_and_makes_no_picture(stage, studio, scribe):  # noqa: F811
    result = await kith(stage, "doctor", **studio.openai_images(), **studio.elevenlabs())

    assert (result.status, result.err) == (0, "")
    for said in ("Pictures: the server lists gpt-image-2.5", "messages: eleven_v3 spoke", "whisper-1 transcribed"):
        assert said in result.out
    assert [order["text"] for order in studio.orders] == ["Hello."]
    with wave.open(BytesIO(scribe.files[0][1])) as sound:
        assert sound.getnframes() == sound.getframerate()


async def test_doctor_names_each_back_end_that_is_off(stage):
    assert len(re.findall(r"(Pictures|Voice messages|Transcription): off", (await kith(stage, "doctor")).out)) == 3


async def test_a_picture_service_is_checked_for_its_address_key_and_model(studio):
    for change, said in (
        ({"IMAGE_API_KEY": "another-key"}, "Check IMAGE_API_KEY"),
        ({"IMAGE_MODEL": "gpt-imag"}, "does not list gpt-imag"),
        ({"IMAGE_BASE_URL": studio.address}, "(HTTP 404)"),
        ({"IMAGE_BASE_URL": NOWHERE}, "cannot be reached"),
    ):
        found = await finding(check_pictures, studio.openai_images(**change))
        assert (found.startswith("FAIL"), said in found) == (True, True), found

    studio.instead = openai_error(400, "Incorrect API key provided")
    assert (await finding(check_pictures, studio.openai_images())).startswith("FAIL")

    studio.key_may_list = False
    assert (await finding(check_pictures, studio.openai_images())).startswith("the server takes the key")
    assert studio.orders == []


async def test_comfyui_is_checked_for_the_model_and_the_nodes(studio, tmp_path):
    (path := tmp_path / "workflow.json").write_text(
        json.dumps({"1": {"class_type": "FluxGuidance", "inputs": {"text": "{{prompt}}"}}})
    )

    assert (await finding(check_pictures, studio.comfyui())).startswith("ComfyUI has what")
    assert (await finding(check_pictures, studio.comfyui(IMAGE_MODEL="sd15"))).endswith("it has: sdxl.safetensors")
    assert "no node FluxGuidance" in await finding(check_pictures, studio.comfyui(IMAGE_WORKFLOW=path))
    assert studio.orders == []


async def test_a_wrong_voice_key_or_answer_is_named(stage, studio, scribe, monkeypatch):  # noqa: F811
    assert "voice_not_found" in await finding(check_voice, studio.elevenlabs(VOICE_ID="other"))
    assert "Check VOICE_API_KEY" in await finding(check_voice, studio.openai_speech(VOICE_API_KEY="another-key"))
    studio.instead = web.Response(text="<html>Sign in</html>")
    assert "is not audio" in await finding(check_voice, studio.openai_speech())
    scribe.status = 429
    assert "out of credit" in await finding(check_transcription, stage.more_variables)
    monkeypatch.setattr("init.checks.media.DEADLINE_SECONDS", 0)
    assert "no answer in" in await finding(check_voice, studio.openai_speech())


async def test_a_model_is_warned_of_and_then_fails_but_only_at_its_own_provider(studio, monkeypatch, tmp_path):
    elsewhere = await finding(check_voice, studio.openai_speech("tts-1"), 2027, 1, 6)
    assert elsewhere.startswith("tts-1 spoke a word. At api.openai.com its retirement date is 2027-01-06")

    (path := tmp_path / "models.toml").write_text('["127.0.0.1"]\n"tts-1" = { retires_on = 2027-01-06 }')
    monkeypatch.setattr("bot.providers.media_catalogue.SHIPPED", path)
    assert "retires on 2027-01-06 (days left: 8)" in await finding(check_voice, studio.openai_speech("tts-1"))
    assert (await finding(check_voice, studio.openai_speech("tts-1"), 2027, 1, 6)).startswith("FAIL tts-1 was retired")


async def test_a_snapshot_retires_with_its_family(monkeypatch):
    monkeypatch.setenv("https_proxy", NOWHERE)
    variables = {"IMAGE_PROVIDER": "openai", "IMAGE_MODEL": "gpt-image-1.5-2025-12-16", "IMAGE_API_KEY": KEY}

    assert "was retired on 2026-12-01. Set IMAGE_MODEL" in await finding(check_pictures, variables)


@pytest.mark.parametrize("page", [".env.example", "docs/running/tools.md"])
def test_no_example_names_a_model_with_a_retirement_date(page):
    names = re.findall(r"(?:IMAGE|VOICE|TRANSCRIPTION)_MODEL=(\S+)", (ROOT / page).read_text("utf-8"))

    assert names
    assert [name for name in names if find_media_model(name).retires_on] == []


def test_prices_come_from_the_catalogue_or_are_marked_as_assumed():
    known = Environment(image_model="gpt-image-2", voice_provider="elevenlabs", transcription_model="gpt-transcribe")
    rates = [rate(known) for rate in (image_rate, voice_rate, transcription_rate)]

    assert [rate.dollars for rate in rates] == pytest.approx([0.064, 80 / 1e6, 0.0045 / 60])
    assert not any(rate.is_assumed for rate in rates)
    assert image_rate(Environment(image_model="gpt-image-2.6-flare")).is_assumed
