"""Sets up the reading of the files that come with messages."""

from bot.chat.attachments.decoder import AttachmentDecoder
from bot.chat.attachments.reader import AttachmentReader
from bot.chat.model_selection import ModelSelector
from bot.providers.spending.meter import Meter
from init.wiring.dependencies import Dependencies
from init.wiring.http import LazyClient
from init.wiring.media import make_transcriber
from init.wiring.spending import transcription_rate


def attachment_reader(base: Dependencies, models: ModelSelector, meter: Meter, client: LazyClient) -> AttachmentReader:
    transcriber, rate = make_transcriber(base.environment, client), transcription_rate(base.environment)
    return AttachmentReader(AttachmentDecoder(models, transcriber, meter, rate), base.platforms)
