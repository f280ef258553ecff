"""Turns the bytes of a file into an image or a text that a model can take."""

import asyncio
from dataclasses import dataclass, field, replace
from functools import partial

from bot.chat.attachments.formats import to_recording
from bot.chat.attachments.problems import AttachmentProblem, UnreadableAttachment
from bot.chat.model_selection import ModelPurpose, ModelSelector
from bot.chat.rooms import Room
from bot.chat.spending import spending_account_for
from bot.core.log import Log
from bot.core.model_output.reasoning import without_reasoning
from bot.core.prompt import PromptImage
from bot.memory.documents.worker_client import ask_worker
from bot.memory.summaries import ask_model
from bot.providers.errors import ModelError, ModelErrorKind, OverBudget
from bot.providers.spending.enforcement import SpendingMeter
from bot.providers.spending.prices import for_units
from bot.providers.transcription import Transcriber
from locales import Refusal
from repositories.records import Member
from repositories.spending.records import Payer, Unit, UsageFigures
from tools.context import BillingRate

log = Log(__name__)
WORKER = "bot.memory.documents.attachment_worker"
DECODED_AT_ONCE = 2  # in the whole installation
READING_SECONDS, SERVICE_SECONDS = 20, 60
DESCRIPTION_TOKENS = 1000  # with room for reasoning
LONGEST_RECORDING, LONGEST_UNADDRESSED = 15 * 60, 2 * 60  # seconds
UNADDRESSED_SHARE = 0.5  # of the day's allowance, so that unaddressed voice notes leave some for questions
DOCUMENT_PROBLEMS = {
    "broken": AttachmentProblem.BROKEN,
    "unsupported": AttachmentProblem.UNSUPPORTED,
    "old_office": AttachmentProblem.UNSUPPORTED,
    "encrypted": AttachmentProblem.ENCRYPTED,
    "scan": AttachmentProblem.NO_TEXT,
    "empty": AttachmentProblem.NO_TEXT,
}  # its other refusals are all about size


@dataclass(frozen=True)
class AttachmentDecoder:
    """Scales and describes pictures, transcribes speech, and extracts the text of documents.

    Each of these raises `UnreadableAttachment` if it fails.
    """

    models: ModelSelector
    transcriber: Transcriber | None
    meter: SpendingMeter
    second_rate: BillingRate
    _decoding: asyncio.Semaphore = field(default_factory=partial(asyncio.Semaphore, DECODED_AT_ONCE))

    async def decode(self, data: bytes) -> PromptImage:
        from tools.images import pixels  # Pillow loads on first use

        async with self._decoding:
            scaled = await asyncio.to_thread(pixels.fit_for_a_model, data)
        if not scaled:
            raise UnreadableAttachment(AttachmentProblem.BROKEN)
        return PromptImage("image/jpeg", scaled)

    def can_describe(self, room: Room) -> bool:
        return self.models.chain(room, ModelPurpose.VISION).sees_images

    async def describe(self, room: Room, member: Member, image: PromptImage) -> str:
        """Have a vision model describe the picture.

        It gets nothing of the conversation, so its words stem from the picture alone.
        """
        model, texts = self.models.chain(room, ModelPurpose.VISION, member), room.texts
        task, request = texts("attachments.describe.task"), [texts("attachments.describe.request")]
        try:
            answer = await ask_model(
                model, task, request, images=(image,), tokens=DESCRIPTION_TOKENS, seconds=SERVICE_SECONDS
            )
        except OverBudget:
            raise UnreadableAttachment(AttachmentProblem.OVER_BUDGET) from None
        except ModelError as error:
            log.warning("picture_not_described", conversation=room.id, cause=error)
            raise UnreadableAttachment(
                AttachmentProblem.REFUSED if error.kind is ModelErrorKind.REJECTED else AttachmentProblem.SERVICE_FAILED
            ) from None
        if not (description := without_reasoning(answer.text).strip()):
            raise UnreadableAttachment(AttachmentProblem.SERVICE_FAILED)
        return description

    async def transcribe(self, room: Room, member: Member, data: bytes, *, is_unaddressed: bool) -> str:
        """Transcribe speech within the day's allowance. A failed request counts too, since it may have been billed."""
        if not self.transcriber:
            raise UnreadableAttachment(AttachmentProblem.CANNOT_HEAR)
        recording = await asyncio.to_thread(to_recording, data)
        if recording.seconds > (LONGEST_UNADDRESSED if is_unaddressed else LONGEST_RECORDING):
            raise UnreadableAttachment(AttachmentProblem.TOO_LONG)
        cap, rate = self.meter.caps.transcribed, self.second_rate
        stricter_amount = int(cap.amount * (UNADDRESSED_SHARE if is_unaddressed else 1)) - recording.seconds + 1
        most, stricter = self._figures(recording.seconds), [replace(cap, amount=stricter_amount)]
        account = spending_account_for(room, self.meter, member)
        try:
            async with account.holding(rate.purpose, rate.model, Payer.OPERATOR, most, stricter=stricter) as bill:
                async with asyncio.timeout(SERVICE_SECONDS):
                    said, billed_seconds = await self.transcriber.transcribe(recording)
                bill.figures = self._figures(billed_seconds)
        except OverBudget as over:
            is_allowance = over.limit.unit is Unit.SECONDS
            raise UnreadableAttachment(
                AttachmentProblem.ALLOWANCE_SPENT if is_allowance else AttachmentProblem.OVER_BUDGET
            ) from None
        except (Refusal, TimeoutError):
            raise UnreadableAttachment(AttachmentProblem.SERVICE_FAILED) from None
        if not said:
            raise UnreadableAttachment(AttachmentProblem.NO_SPEECH)
        return said

    def _figures(self, seconds: int) -> UsageFigures:
        return for_units(self.second_rate, seconds)._replace(seconds=seconds)

    async def read(self, data: bytes) -> str:
        try:
            async with self._decoding:
                return str((await ask_worker(WORKER, data, READING_SECONDS))["text"])
        except Refusal as refusal:
            raise UnreadableAttachment(
                DOCUMENT_PROBLEMS.get(refusal.key.rpartition(".")[2], AttachmentProblem.TOO_LARGE)
            ) from None
