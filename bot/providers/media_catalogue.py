"""Looks up the prices and retirement dates of models that make pictures or videos, speak or transcribe."""

import tomllib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from bot.providers.catalogue import SNAPSHOT

SHIPPED = Path(__file__).with_suffix(".toml")


@dataclass(frozen=True)
class MediaModelInfo:
    """The prices, in US dollars, and retirement date of a media model. None is unknown."""

    host: str | None = None  # of its provider's API
    picture_price: float | None = None
    speech_price: float | None = None  # for a million characters
    transcription_price: float | None = None  # for a minute
    video_price: float | None = None  # for a second at 720p
    retires_on: date | None = None


def find_media_model(name: str) -> MediaModelInfo:
    """Look a model up by name. A dated snapshot inherits its family's entry, unless it has its own."""
    if name:
        for host, models in tomllib.loads(SHIPPED.read_text("utf-8")).items():
            if (fields := models.get(name, models.get(SNAPSHOT.sub("", name)))) is not None:
                return MediaModelInfo(host, **fields)
    return MediaModelInfo()
