"""Calls the Matrix client API with a deadline, and converts its errors to `PlatformError`.

nio builds and sends the requests. Its parsed events are not used: they leave out edits and captions, and a malformed
one is logged whole.
"""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Mapping
from http import HTTPStatus
from typing import Any

import aiohttp
import orjson
from nio.api import Api, MessageDirection, RelationshipType, RoomPreset
from nio.client.async_client import AsyncClient

from bot.core.platform.errors import MessageGone, MessageNotSent, PlatformRefused, PlatformUnavailable
from bot.platforms.matrix.events import MatrixEvent, MatrixJsonObject

REQUEST_SECONDS, TRANSFER_SECONDS, POLL_SECONDS = 30, 120, 30
LONGEST_WAIT_SECONDS, RATE_LIMIT_TRIES = 10, 3
PAGE_SIZE = 100
NO_TOKEN = ""  # nio would put it in the address, and so in proxies' logs
EMPTY_TOKEN = re.compile(r"(?<=[?&])access_token=(?:&|$)")
MEDIA_ADDRESS = re.compile(r"mxc://([\w\[][\w.:\[\]-]*)/([\w-]+)", re.ASCII)
NOTHING = {"not_types": ["*"]}
SYNC_FILTER = {
    "presence": NOTHING,
    "account_data": NOTHING,
    "room": {"ephemeral": NOTHING, "account_data": NOTHING, "timeline": {"limit": 50}},
}


class MatrixTokenRefused(PlatformUnavailable):
    """The homeserver rejected the access token. Unsent messages can still go out once the operator mends it."""


class MatrixHomeserverClient:
    """Makes the requests that Kith needs of its homeserver, and waits out short rate limits."""

    def __init__(self, address: str, token: str) -> None:
        self._client, self._headers = AsyncClient(address.rstrip("/")), {"Authorization": f"Bearer {token}"}

    async def close(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]

    async def who_am_i(self) -> str:
        return _required(await self._call(*Api.whoami(NO_TOKEN)), "user_id")

    async def largest_upload(self) -> int:
        """Return the upload limit in bytes, or 0 if the homeserver does not say."""
        try:
            return (await self._call(*Api.content_repository_config(NO_TOKEN))).number("m.upload.size")
        except PlatformRefused:
            return 0

    async def joined_rooms(self) -> list[str]:
        return (await self._call(*Api.joined_rooms(NO_TOKEN))).listed("joined_rooms")

    async def sync(self, since: str | None) -> MatrixJsonObject:
        request = Api.sync(NO_TOKEN, since, POLL_SECONDS * 1000 if since else None, SYNC_FILTER)
        update = await self._call(*request, seconds=POLL_SECONDS + TRANSFER_SECONDS)
        _required(update, "next_batch")
        return update

    async def events_between(self, room_id: str, start: str, end: str) -> list[MatrixEvent]:
        """Return the events between two sync tokens, oldest first."""
        events: list[MatrixEvent] = []
        while start:
            page = await self._call(
                *Api.room_messages(NO_TOKEN, room_id, start, end, MessageDirection.front, PAGE_SIZE)
            )
            events += page.events("chunk")
            start = page.text("end") if page.text("end") != start else ""
        return events

    async def state(self, room_id: str) -> list[MatrixEvent]:
        return (await self._call(*Api.room_get_state(NO_TOKEN, room_id))).events()

    async def is_encrypted(self, room_id: str) -> bool:
        with contextlib.suppress(PlatformRefused):
            return bool(await self._call(*Api.room_get_state_event(NO_TOKEN, room_id, "m.room.encryption")))
        return False

    async def event(self, room_id: str, event_id: str) -> MatrixEvent:
        try:
            return MatrixEvent.of(await self._call(*Api.room_get_event(NO_TOKEN, room_id, event_id)))
        except PlatformRefused as error:
            raise MessageGone(str(error)) from error

    async def edits_of(self, room_id: str, event_id: str) -> list[MatrixEvent]:
        edits: list[MatrixEvent] = []
        start = None
        while start != "":
            request = Api.room_get_event_relations(
                NO_TOKEN, room_id, event_id, RelationshipType.replacement, paginate_from=start, limit=PAGE_SIZE
            )
            page = await self._call(*request)
            edits, start = edits + page.events("chunk"), page.text("next_batch")
        return edits

    async def join(self, room_id: str) -> None:
        await self._call(*Api.join(NO_TOKEN, room_id)[:2], "{}")

    async def create_direct_room(self, user_id: str) -> str:
        """Create an unencrypted direct chat. Only the bot can invite, so nobody else will see what was said there."""
        request = Api.room_create(
            NO_TOKEN,
            is_direct=True,
            preset=RoomPreset.private_chat,
            invite=[user_id],
            power_level_override={"invite": 100},
        )
        return _required(await self._call(*request), "room_id")

    async def send(self, room_id: str, kind: str, content: Mapping[str, Any], transaction_id: str) -> str:
        request = Api.room_send(NO_TOKEN, room_id, kind, dict(content), transaction_id)
        return _required(await self._call(*request), "event_id")

    async def redact(self, room_id: str, event_id: str, transaction_id: str) -> None:
        await self._call(*Api.room_redact(NO_TOKEN, room_id, event_id, transaction_id))

    async def set_typing(self, room_id: str, user_id: str, milliseconds: int) -> None:
        await self._call(*Api.room_typing(NO_TOKEN, room_id, user_id, milliseconds > 0, milliseconds))

    async def upload(self, name: str, media_type: str, data: bytes) -> str:
        answer = await self._call(*Api.upload(NO_TOKEN, name), data, media_type=media_type, seconds=TRANSFER_SECONDS)
        return _required(answer, "content_uri")

    async def download(self, address: str, largest: int) -> bytes:
        """Fetch a file through our own homeserver, whatever server it names. Its stated size is not trusted."""
        if not (match := MEDIA_ADDRESS.fullmatch(address)):
            raise PlatformRefused("that is no address of Matrix media")
        data, (method, path) = bytearray(), Api.download(match[1], match[2], access_token=NO_TOKEN)
        async with self._response(method, path, None, {}, TRANSFER_SECONDS) as response:
            if response.status != HTTPStatus.OK:  # even a 502: it is some other server that is down, perhaps for good
                raise PlatformRefused(f"the file cannot be had: {response.status}")
            async for chunk in response.content.iter_any():
                data += chunk
                if len(data) > largest:
                    raise PlatformRefused("the file is too large")
        return bytes(data)

    async def _call(
        self,
        method: str,
        path: str,
        body: str | bytes | None = None,
        *,
        media_type: str = "application/json",
        seconds: float = REQUEST_SECONDS,
    ) -> MatrixJsonObject:
        for _ in range(RATE_LIMIT_TRIES):
            async with self._response(method, path, body, {"Content-Type": media_type}, seconds) as response:
                status, answer = response.status, _parsed(await response.read())
            if status != HTTPStatus.TOO_MANY_REQUESTS:
                return _checked(status, answer)
            await asyncio.sleep(min(answer.number("retry_after_ms", 1000) / 1000, LONGEST_WAIT_SECONDS))
        raise MessageNotSent("the homeserver's rate limit")

    @contextlib.asynccontextmanager
    async def _response(
        self, method: str, path: str, body: str | bytes | None, headers: Mapping[str, str], seconds: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        path = EMPTY_TOKEN.sub("", path).rstrip("?&")
        try:
            async with await self._client.send(method, path, body, {**self._headers, **headers}, None, seconds) as got:
                yield got
        except (aiohttp.ClientError, OSError) as error:  # a timeout is an OSError too
            raise PlatformUnavailable(f"{type(error).__name__}: {error}") from error


def _parsed(body: bytes) -> MatrixJsonObject:
    """Parse a response body. A top-level list is taken for a list of events."""
    with contextlib.suppress(orjson.JSONDecodeError):
        value = orjson.loads(body)
        return MatrixJsonObject(value if isinstance(value, dict) else {"events": value})
    return MatrixJsonObject({})


def _checked(status: int, answer: MatrixJsonObject) -> MatrixJsonObject:
    if status == HTTPStatus.OK:
        return answer
    cause = f"{status} {answer.text('errcode')} {answer.text('error')[:200]}".strip()
    if status == HTTPStatus.UNAUTHORIZED:
        raise MatrixTokenRefused(cause)
    # An error without a code is a proxy's, in front of a homeserver that is away.
    is_transient = status >= HTTPStatus.INTERNAL_SERVER_ERROR or not answer.text("errcode")
    is_final = status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE or not is_transient
    raise (PlatformRefused if is_final else PlatformUnavailable)(cause)


def _required(answer: MatrixJsonObject, key: str) -> str:
    if not (value := answer.text(key)):
        raise PlatformUnavailable(f"the answer has no {key}")
    return value
