"""Sets up the reading of the files that come with messages."""

from bot.chat.attachments.decoder import AttachmentDecoder
from bot.chat.attachments.reader import AttachmentReader
from bot.chat.model_selection import ModelSelector
from bot.providers.spending.meter import SpendingMeter
from init.wiring.dependencies import BotDependencies
from init.wiring.http import LazyClient
from init.wiring.media import make_transcriber
from init.wiring.spending import transcription_rate


def attachment_reader(
    deps: BotDependencies, models: ModelSelector, meter: SpendingMeter, client: LazyClient
) -> AttachmentReader:
    transcriber, rate = make_transcriber(deps.environment, client), transcription_rate(deps.environment)
    return AttachmentReader(AttachmentDecoder(models, transcriber, meter, rate), deps.platforms)
