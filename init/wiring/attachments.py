"""Sets up the reading of the files that come with messages."""

from bot.chat.attachments.decoder import AttachmentDecoder
from bot.chat.attachments.reader import Reader
from bot.chat.model_selection import Models
from bot.providers.spending.meter import Meter
from init.wiring.dependencies import Dependencies
from init.wiring.http import LazyClient
from init.wiring.media import make_transcriber
from init.wiring.spending import transcription_rate


def attachment_reader(base: Dependencies, models: Models, meter: Meter, client: LazyClient) -> Reader:
    transcriber, rate = make_transcriber(base.environment, client), transcription_rate(base.environment)
    return Reader(AttachmentDecoder(models, transcriber, meter, rate), base.platforms)
