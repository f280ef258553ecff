import itertools
import zlib
from datetime import UTC, datetime

from aiohttp import web

from bot.core.clock import DAY, MINUTE, to_milliseconds
from bot.memory.recall.service import RecallRequest, RecallService
from repositories.audience.predicate import AccessLevel, Audience
from repositories.groups.conversations import Conversation
from repositories.records import SELF_ID, AdmissionVerdict, AuthorKind, Disposition, Member, NewMessage
from tests.support.database import query
from tests.support.loopback import json_response, start_server


def moment(*parts):
    return to_milliseconds(datetime(*parts, tzinfo=UTC))


def run_sql(tmp_path, statement):
    """As another process would, knowing nothing of the index."""
    return query(tmp_path / "data", statement)


class Chat:
    """A group with the open conversations `general` and `other`, and the restricted `staff`."""

    def __init__(self, storage, group_id):
        self.store, self.recall, self.now = storage.group(group_id), RecallService("Kith"), moment(2024, 1, 1)
        self._ids = map(str, itertools.count())

    async def create(self):
        await self.store.profile.ensure("Harbour", None, 0)
        for name in ("general", "other", "staff"):
            access = AccessLevel.PRIVATE if name == "staff" else AccessLevel.GROUP
            await self.store.conversations.save(Conversation(name, name, "home", "Home", None, False, access))
        return self

    async def say(self, name, text, where="general", after=DAY, reply_to=None, to_bot=False):
        """By default a day after the last message, so that it has no neighbours."""
        self.now += after
        author = Member(SELF_ID, name, AuthorKind.SELF) if name == "Kith" else Member(name, name)
        verdict = AdmissionVerdict(Disposition.RUN if to_bot else Disposition.NOT_ADDRESSED, "test")
        message = NewMessage(where, next(self._ids), author, text, self.now, verdict, reply_to)
        await self.store.timeline.append(message)
        return message.platform_id

    async def answer(self, name, text, **more):
        return await self.say(name, text, after=MINUTE, **more)

    async def small_talk(self, count, **more):
        for number in range(count):
            await self.say("Zed", f"filler number{number}", **more)

    async def find(self, query, where="general", limit=10, only_relevant=False, **more):
        request = RecallRequest(query, self.now, **more)
        found = await self.recall.search(self.store, Audience(where), request, limit, only_relevant)
        return [message.text for message in found]


class FakeEmbeddings:
    """An embeddings server to which each word is a direction of its own, except for a few synonyms."""

    SYNONYMS = (("dog", "puppy"), ("car", "automobile"))

    def __init__(self):
        self.requests, self.keys, self.dimensions = [], set(), 512
        self.respond = lambda texts: None  # a response in place of the embeddings
        self.meanwhile = None

    async def start(self):
        self.runner, address = await start_server([web.post("/v1/embeddings", self._embed)])
        self.url = f"{address}/v1"

    async def _embed(self, request):
        texts = (await request.json())["input"]
        self.requests.append(texts)
        self.keys.add(request.headers.get("Authorization"))
        if self.meanwhile:
            await self.meanwhile(texts)
        if (response := self.respond(texts)) is not None:
            return response
        data = [{"index": index, "embedding": self._vector(text)} for index, text in enumerate(texts)]
        return json_response({"data": data[::-1]})

    def _vector(self, text):
        vector = [0.0] * self.dimensions
        for word in text.lower().replace("?", "").split():
            meaning = next((each[0] for each in self.SYNONYMS if word in each), word)
            vector[zlib.crc32(meaning.encode()) % min(self.dimensions, 384)] += 1
        return vector
