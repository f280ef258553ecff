"""Reads what `fetch_url` downloads, as safely as an uploaded document."""

import asyncio

import orjson

from bot.memory.documents.worker_client import ask_worker
from locales import Refusal
from tools.web.fetch.engine import READING_SECONDS, DownloadedPage

WORKER = "bot.memory.documents.web_page_worker"
READ_AT_ONCE = 2  # in the whole installation
# The refusals of documents advise someone who has the file. These are for the model.
REWORDED = {
    "documents.refused.unsupported": "web.fetch.unsupported",
    "documents.refused.old_office": "web.fetch.unsupported",
    "documents.refused.encrypted": "web.fetch.encrypted",
    "documents.refused.scan": "web.fetch.scan",
    "documents.refused.empty": "web.fetch.no_text",
}


class WebPageReader:
    """Turns a download into text in a child process, and words any refusal for the model."""

    def __init__(self, seconds: float = READING_SECONDS) -> None:
        self._seconds, self._slots = seconds, asyncio.Semaphore(READ_AT_ONCE)

    async def __call__(self, download: DownloadedPage, raw: bool) -> str:
        about = {"url": download.url, "media_type": download.media_type, "charset": download.charset, "raw": raw}
        try:
            async with self._slots:
                answer = await ask_worker(WORKER, orjson.dumps(about) + b"\n" + download.body, self._seconds)
        except Refusal as refusal:
            raise Refusal(REWORDED.get(refusal.key, "web.fetch.unreadable")) from None
        return str(answer["text"])
