"""Checks the back ends for pictures, videos, voice messages and transcription, for `kith doctor`."""

import asyncio
import contextlib
import io
import wave
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from datetime import UTC

import httpx

from bot.core.clock import Clock, system_clock, to_datetime
from bot.providers.media_catalogue import find_media_model
from bot.providers.transcription import AudioRecording
from init.environment import Environment
from init.wiring.http import lazy_client
from init.wiring.media import image_backend, make_transcriber, video_backend, voice_backend
from init.wiring.spending import video_rate
from locales import Refusal, SetupError, Texts
from tools.media.client import MediaApiClient
from tools.voice.tool import as_voice_file

DEADLINE_SECONDS = 60  # a server of one's own may have to load its model
SAMPLES_A_SECOND = 16_000


async def check_pictures(environment: Environment, texts: Texts, clock: Clock = system_clock) -> str:
    async with AsyncExitStack() as exit_stack:
        if not (backend := image_backend(environment, lazy_client(exit_stack))):
            return texts("media.doctor.off")
        retirement = _retirement("IMAGE", backend.model, backend.client, texts, clock)
        async with _explaining_failure("IMAGE"):
            finding = texts(await backend.check(), model=backend.model)
    features = texts("media.doctor.features", features=", ".join(sorted(backend.workflow_supports)))
    return " ".join([finding, features, *retirement])


async def check_videos(environment: Environment, texts: Texts, clock: Clock = system_clock) -> str:
    async with AsyncExitStack() as exit_stack:
        if not (backend := video_backend(environment, lazy_client(exit_stack))):
            return texts("media.doctor.off")
        retirement = _retirement("VIDEO", backend.model, backend.client, texts, clock)
        async with _explaining_failure("VIDEO"):
            await backend.check()
    seconds, rate = max(backend.durations), video_rate(environment, backend)
    finding = texts("media.doctor.video_ready", seconds=seconds, price=f"${rate.dollars * seconds:.2f}")
    features = texts("media.doctor.features", features=", ".join(sorted(backend.supports)))
    return " ".join([finding, features, *retirement])


async def check_voice(environment: Environment, texts: Texts, clock: Clock = system_clock) -> str:
    async with AsyncExitStack() as exit_stack:
        if not (backend := voice_backend(environment, lazy_client(exit_stack))):
            return texts("media.doctor.off")
        retirement = _retirement("VOICE", backend.model, backend.client, texts, clock)
        async with _explaining_failure("VOICE"):
            as_voice_file(await backend.speak(texts("media.doctor.word"), design=""))
    features = (
        [texts("media.doctor.features", features=", ".join(sorted(backend.supports)))] if backend.supports else []
    )
    return " ".join([texts("media.doctor.spoke", model=backend.model), *features, *retirement])


async def check_transcription(environment: Environment, texts: Texts, clock: Clock = system_clock) -> str:
    async with AsyncExitStack() as exit_stack:
        if not (transcriber := make_transcriber(environment, lazy_client(exit_stack))):
            return texts("media.doctor.off")
        retirement = _retirement("TRANSCRIPTION", transcriber.model, transcriber.client, texts, clock)
        async with _explaining_failure("TRANSCRIPTION"):
            await transcriber.transcribe(_one_silent_second())
    minutes = environment.transcribed_minutes_a_day
    return " ".join([texts("attachments.operator.doctor", model=transcriber.model, minutes=minutes), *retirement])


def _retirement(prefix: str, model: str, service: MediaApiClient, texts: Texts, clock: Clock) -> list[str]:
    """Warn of a model's retirement, and raise once it has passed.

    That is only at its own provider, since other servers answer to names such as `whisper-1` too.
    """
    known = find_media_model(model)
    if not (day := known.retires_on):
        return []
    if httpx.URL(service.base_url).host != known.host:
        return [texts("media.doctor.retires_elsewhere", host=known.host, day=day)]
    if (days := (day - to_datetime(clock(), UTC).date()).days) <= 0:
        raise SetupError("media.doctor.retired", model=model, day=day, prefix=prefix)
    return [texts("media.doctor.retires", day=day, days=days, prefix=prefix)]


@contextlib.asynccontextmanager
async def _explaining_failure(prefix: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            yield
    except TimeoutError:
        raise SetupError("media.doctor.too_slow", prefix=prefix, seconds=DEADLINE_SECONDS) from None
    except Refusal as refusal:
        fault, cause = refusal.values["fault"], refusal.values["cause"]
        raise SetupError(f"media.doctor.failed.{fault}", prefix=prefix, cause=cause) from None


def _one_silent_second() -> AudioRecording:
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setnchannels(1)
        sound.setsampwidth(2)
        sound.setframerate(SAMPLES_A_SECOND)
        sound.writeframes(bytes(2 * SAMPLES_A_SECOND))
    return AudioRecording("wav", 1, file.getvalue())
