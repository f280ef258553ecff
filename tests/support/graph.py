"""Meta's side of the Cloud API: a Graph server on loopback, which also calls the bot's webhook.

cloud = await FakeCloud(stage).start()    # before `stage.start()`, which also restarts the bot
family = cloud.group("Family")
await cloud.say(family, cloud.owner, "/group create Family")
await cloud.say(family, cloud.user("Ben"), "@bot hello")
assert family.shown[-1] == "Okay."
"""

import asyncio
import hmac
import itertools
import json
import socket
from collections import deque
from dataclasses import dataclass, field

import aiohttp
from aiohttp import web

from tests.support.loopback import HANG_TIMEOUT, json_response, start_server

TOKEN, APP_SECRET, VERIFY_TOKEN = "a-graph-token", "an-app-secret", "a-verify-token"
PHONE_ID, OUR_NUMBER = "106540352242922", "15550783881"
DAY = 24 * 60 * 60
MEDIA_TYPES = {  # some of those that Meta takes: what each can be sent as, and up to how many bytes
    "image/png": ("image", 5 << 20),
    "image/jpeg": ("image", 5 << 20),
    "audio/ogg": ("audio", 16 << 20),
    "audio/mpeg": ("audio", 16 << 20),
    "video/mp4": ("video", 16 << 20),
    "application/pdf": ("document", 100 << 20),
    "text/plain": ("document", 100 << 20),
}
LOST = "lost"  # as a fault: the message goes out, and the connection breaks before the answer


@dataclass(eq=False)
class Chat:
    id: str
    name: str
    is_group: bool = True
    sent: list = field(default_factory=list)  # the bot's requests, each with the `id` that it was given
    heard_at: int = 0
    description: str = ""

    @property
    def shown(self):
        return [each["text"]["body"] for each in self.sent if each["type"] == "text"]

    def of_type(self, *types):
        return [each[each["type"]] for each in self.sent if each["type"] in types]


@dataclass(eq=False)
class User:
    name: str
    phone: str
    user_id: str
    dm: Chat
    hides_number: bool = False

    @property
    def contact(self):
        return {"profile": {"name": self.name}, "user_id": self.user_id} | (
            {} if self.hides_number else {"wa_id": self.phone}
        )


def graph_error(code, status=400):
    return json_response({"error": {"message": f"(#{code}) scripted", "type": "OAuthException", "code": code}}, status)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class FakeCloud:
    def __init__(self, world):
        self.world, self._numbers = world, itertools.count(1)
        self.groups, self.users, self.files, self.uploaded_as = {}, [], {}, {}
        self.faults = deque()  # for the next sends: a response, or LOST
        self.tries, self.typing, self.violations = 0, [], []
        self.is_down = False  # for all but sends
        self.owner = self.user("Olga")

    async def start(self):
        routes = [
            web.post(f"/v23.0/{PHONE_ID}/messages", self._send),
            web.post(f"/v23.0/{PHONE_ID}/media", self._upload),
            web.get("/v23.0/{node}", self._node),
            web.get("/files/{id}", self._file),
        ]
        self.runner, self.address = await start_server(
            routes, middlewares=[self._authorised], client_max_size=100_000_000
        )
        self.http, self.port = aiohttp.ClientSession(connector=aiohttp.TCPConnector(force_close=True)), free_port()
        self.url = f"http://127.0.0.1:{self.port}/webhooks/whatsapp"
        owners = [self.world.more_variables.get("OWNER_IDS"), f"+{self.owner.phone}"]
        self.world.more_variables |= {
            "WHATSAPP_TOKEN": TOKEN,
            "WHATSAPP_PHONE_ID": PHONE_ID,
            "WHATSAPP_APP_SECRET": APP_SECRET,
            "WHATSAPP_VERIFY_TOKEN": VERIFY_TOKEN,
            "WHATSAPP_API_BASE": f"{self.address}/v23.0",
            "HTTP_PORT": str(self.port),
            "OWNER_IDS": ",".join(filter(None, owners)),
        }
        return self

    async def stop(self):
        await self.http.close()
        await self.runner.cleanup()
        assert self.violations == []

    @property
    def transport(self):
        return self.world.supervisor.transports["whatsapp_cloud"]

    @property
    def now(self):
        return self.world.clock() // 1000

    def user(self, name, *, hides_number=False):
        number = next(self._numbers)
        phone = f"1555010{number:04}"
        self.users.append(User(name, phone, f"US.{number:020}", Chat(phone, name, is_group=False), hides_number))
        return self.users[-1]

    def group(self, name):
        group_id = f"Y2FwaV9ncm91cD{next(self._numbers)}ZD"
        return self.groups.setdefault(group_id, Chat(group_id, name))

    def file(self, data):
        self.files[media_id := str(next(self._numbers))] = data
        return media_id

    def message(self, chat, user, text=None, *, reply_to=None, age=0, **content):
        """`@bot` in the text is a mention. `reply_to` is an entry of `chat.sent`, or a message from here."""
        self.world.clock.advance(1000)  # its times are whole seconds
        if text is not None:
            content = {"text": {"body": text.replace("@bot", f"@{OUR_NUMBER}")}, **content}
        message = {
            "id": f"wamid.in{next(self._numbers)}",
            "timestamp": str(self.now - age),
            "type": next(iter(content)),
        }
        message |= content | {"from_user_id": user.user_id} | ({} if user.hides_number else {"from": user.phone})
        if chat.is_group:
            message["group_id"] = chat.id
        if reply_to:
            author = OUR_NUMBER if reply_to in chat.sent else reply_to.get("from", "")
            message["context"] = {"id": reply_to["id"], "from": author}
        chat.heard_at = max(chat.heard_at, self.now - age)
        return message

    def payload(self, *messages, field="messages", phone_id=PHONE_ID, **more):
        contacts = [user.contact for user in self.users if any(m.get("from_user_id") == user.user_id for m in messages)]
        metadata = {"display_phone_number": OUR_NUMBER, "phone_number_id": phone_id}
        value = {"messaging_product": "whatsapp", "metadata": metadata, "contacts": contacts, "messages": messages}
        changes = [{"field": field, "value": value | more}]
        return {"object": "whatsapp_business_account", "entry": [{"id": "1", "changes": changes}]}

    async def post(self, payload, *, secret=APP_SECRET, signature=None):
        """Call the webhook, and return the status. The bot may still be at work."""
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        if signature is None:
            signature = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
        async with self.http.post(self.url, data=body, headers={"X-Hub-Signature-256": signature}) as response:
            return response.status

    async def listening(self):
        await asyncio.wait_for(self.transport.listening.wait(), HANG_TIMEOUT)

    async def deliver(self, *messages, **more):
        await self.listening()
        assert await self.post(self.payload(*messages, **more)) == 200
        await self.world.settle()

    async def say(self, chat, user, text=None, **more):
        await self.deliver(message := self.message(chat, user, text, **more))
        return message

    async def edit(self, chat, user, message, text):
        edited = {"type": "text", "text": {"body": text}}
        return await self.say(chat, user, edit={"original_message_id": message["id"], "message": edited})

    async def revoke(self, chat, user, message):
        await self.say(chat, user, revoke={"original_message_id": message["id"]})

    async def fail(self, chat, message_id, code):
        status = {"id": message_id, "status": "failed", "timestamp": str(self.now), "recipient_id": chat.id}
        kind = {"recipient_type": "group"} if chat.is_group else {}
        await self.deliver(statuses=[status | kind | {"errors": [{"code": code, "title": "scripted"}]}])

    @web.middleware
    async def _authorised(self, request, handler):
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return graph_error(190, 401)
        return graph_error(2, 503) if self.is_down and request.method == "GET" else await handler(request)

    async def _node(self, request):
        node = request.match_info["node"]
        if node == PHONE_ID:
            return json_response({"id": node, "display_phone_number": "+1 555-078-3881"})
        if node in self.groups:
            known = {"subject": self.groups[node].name, "description": self.groups[node].description}
            return json_response({"id": node} | {each: known[each] for each in request.query["fields"].split(",")})
        if node in self.files:
            return json_response({"id": node, "url": f"{self.address}/files/{node}"})
        return graph_error(100)

    async def _file(self, request):
        return web.Response(body=self.files[request.match_info["id"]])

    async def _send(self, request):
        body = await request.json()
        if "typing_indicator" in body:
            self.typing.append(body["message_id"])
            return json_response({"success": True})
        self.tries += 1
        if isinstance(fault := self.faults.popleft() if self.faults else None, web.Response):
            return fault
        chat = self._addressee(body)
        is_valid = body["messaging_product"] == "whatsapp" and self._is_valid(body["type"], body[body["type"]], chat)
        if not chat or not is_valid or chat.heard_at < self.now - DAY:
            self.violations.append(body)
            return graph_error(100)
        chat.sent.append(body | {"id": f"wamid.out{self.tries}"})
        if fault == LOST:
            request.transport.close()
        return json_response({"messaging_product": "whatsapp", "messages": [{"id": chat.sent[-1]["id"]}]})

    async def _upload(self, request):
        form = await request.post()
        with form["file"].file as file:
            data = file.read()
        kind, largest = MEDIA_TYPES.get(form["file"].content_type, (None, 0))
        if form["messaging_product"] != "whatsapp" or len(data) > largest:
            return graph_error(100)
        self.uploaded_as[media_id := self.file(data)] = kind
        return json_response({"id": media_id})

    def _is_valid(self, kind, content, chat):
        match kind:
            case "text":
                return 0 < len(content["body"]) <= 4096
            case "reaction":
                return chat and not chat.is_group and content.keys() == {"message_id", "emoji"}
            case "pin":
                return chat and chat.is_group and content["type"] == "pin" and 1 <= content["expiration_days"] <= 30
        longest_caption = 0 if kind == "audio" else 1024
        return self.uploaded_as.get(content["id"]) == kind and len(content.get("caption", "")) <= longest_caption

    def _addressee(self, body):
        if body["recipient_type"] == "group":
            return self.groups.get(body["to"])
        named = (u for u in self.users if body.get("to") == f"+{u.phone}" or body.get("recipient") == u.user_id)
        return next((user.dm for user in named), None)
