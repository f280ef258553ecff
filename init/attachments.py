"""Sets up the reading of the files that come with messages."""

from contextlib import AsyncExitStack

from bot.chat.attachments.reader import Reader
from bot.chat.attachments.senses import Senses
from bot.chat.models import Models
from bot.providers.money.meter import Meter
from init.environment import Environment
from init.foundation import Foundation
from init.http import LazyClient, lazy_client
from init.media import make_transcriber
from init.money import transcription_rate
from locales import Texts


def attachment_reader(base: Foundation, models: Models, meter: Meter, client: LazyClient) -> Reader:
    transcriber, rate = make_transcriber(base.environment, client), transcription_rate(base.environment)
    return Reader(Senses(models, transcriber, meter, rate), base.platforms)


async def check_transcription(environment: Environment, texts: Texts) -> str:
    async with AsyncExitStack() as opened:
        if not (transcriber := make_transcriber(environment, lazy_client(opened))):
            return texts("media.operator.off")
    return texts("attachments.operator.doctor", model=transcriber.model, minutes=environment.transcribed_minutes_a_day)
