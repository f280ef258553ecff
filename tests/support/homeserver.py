"""A small Matrix homeserver on loopback, and the means to play the people on it."""

import asyncio
import itertools
import json
from dataclasses import dataclass, field

from aiohttp import web

from tests.support.loopback import eventually, json_response, start_server

BOT, OLGA, BEN, CLEO = (f"@{name}:example.org" for name in ("kith", "olga", "ben", "cleo"))
TIMELINE_LIMIT, PAGE_SIZE, LARGEST_UPLOAD = 5, 4, 20 << 20  # the first two so small that gaps are common


class Refused(Exception):
    def __init__(self, status, code):
        self.status, self.code = status, code


@dataclass(eq=False)
class Room:
    id: str
    events: list = field(default_factory=list, repr=False)

    @property
    def state(self):
        return {(each["type"], each["state_key"]): each for each in self.events if "state_key" in each}

    def membership(self, user):
        return self.state.get(("m.room.member", user), {"content": {}})["content"].get("membership")

    @property
    def sent(self):
        """The bot's messages that have not been removed."""
        ours = (each for each in self.events if each["sender"] == BOT and each["type"] == "m.room.message")
        return [each for each in ours if each["content"] and "m.new_content" not in each["content"]]

    @property
    def shown(self):
        """The texts among them, as last edited."""
        edits = (each["content"] for each in self.events if "m.new_content" in each["content"])
        latest = {each["m.relates_to"]["event_id"]: each["m.new_content"] for each in edits if each["m.new_content"]}
        texts = (each for each in self.sent if each["content"]["msgtype"] == "m.text")
        return [latest.get(each["event_id"], each["content"])["body"] for each in texts]


class FakeHomeserver:
    token = "a-matrix-token-for-tests"

    def __init__(self, world):
        self._world, self._ids = world, itertools.count(1)
        self.rooms, self.files, self.transactions, self.violations, self._faults = {}, {}, {}, [], {}
        self._position, self._awaited_from, self._news = 0, None, asyncio.Event()

    async def start(self):
        room = "/client/v3/rooms/{room}"
        table = [
            ("GET", "/client/v3/account/whoami", self.whoami),
            ("GET", "/client/v1/media/config", self.config),
            ("GET", "/client/v3/joined_rooms", self.joined_rooms),
            ("GET", "/client/v3/sync", self.sync),
            ("POST", "/client/v3/join/{room}", self.join),
            ("POST", "/client/v3/createRoom", self.create),
            ("GET", room + "/state", self.state),
            ("GET", room + "/state/{kind}", self.state_event),
            ("GET", room + "/messages", self.messages),
            ("GET", room + "/event/{event}", self.event),
            ("GET", "/client/v1/rooms/{room}/relations/{event}/m.replace", self.edits),
            ("PUT", room + "/send/{kind}/{transaction}", self.send),
            ("PUT", room + "/redact/{event}/{transaction}", self.redact),
            ("PUT", room + "/typing/{user}", self.typing),
            ("POST", "/media/v3/upload", self.upload),
            ("GET", "/client/v1/media/download/example.org/{file}", self.download),
        ]
        routes = [web.route(method, f"/_matrix{path}", self._serving(handler)) for method, path, handler in table]
        self.runner, address = await start_server(routes, client_max_size=LARGEST_UPLOAD)
        self._world.more_variables |= {"MATRIX_HOMESERVER": address, "MATRIX_TOKEN": self.token, "OWNER_IDS": OLGA}
        return self

    def fail(self, handler, status, code="M_UNKNOWN", *, times=1, takes_effect=False):
        """Refuse the next calls of a handler; with `takes_effect`, after doing what they ask."""
        self._faults[handler] = [(Refused(status, code), takes_effect)] * times

    def mend(self):
        self._faults.clear()

    async def settle(self):
        """Until the bot has dealt with everything, on both sides of any bridge."""
        world, before = self._world, None
        while before != (before := (self._position, world.discord.sequence)):
            await eventually(lambda: self._awaited_from == self._position)
            await world.settle()
            await world.supervisor.transports["matrix"].relay_worker()
            await world.settle()

    def room(self, name, creator=OLGA, members=(BEN, CLEO), version="10", invites_bot=True):
        room = Room(f"!{next(self._ids)}:example.org")
        self.rooms[room.id] = room
        self.set_state(room, "m.room.create", {"room_version": version}, sender=creator)
        self.set_state(room, "m.room.power_levels", {"users": {creator: 100} if version == "10" else {}})
        self.set_state(room, "m.room.join_rules", {"join_rule": "invite"})
        if name:
            self.set_state(room, "m.room.name", {"name": name})
        for user in (creator, *members):
            self.set_member(room, user, "join")
        if invites_bot:
            self.set_member(room, BOT, "invite")
        return room

    def direct_rooms(self, user):
        return [each for each in self.rooms.values() if {key for _, key in each.state if key} == {BOT, user}]

    def set_member(self, room, user, membership, name=None):
        content = {"membership": membership, "displayname": name or user[1:].partition(":")[0].title()}
        before = {"prev_content": {"membership": room.membership(user)}}
        self.post(room, user, "m.room.member", content, state_key=user, unsigned=before)

    def set_state(self, room, kind, content, sender=OLGA):
        self.post(room, sender, kind, content, state_key="")

    def say(self, room, sender, text, reply_to=None, **more):
        """`@bot` in the text is a pill, as Element writes one."""
        content = {"msgtype": "m.text", "body": text.replace("@bot", "kithbot"), "m.mentions": {"user_ids": []}}
        if "@bot" in text:
            pill = f'<a href="https://matrix.to/#/{BOT}">kithbot</a>'
            content |= {"format": "org.matrix.custom.html", "formatted_body": text.replace("@bot", pill)}
            content["m.mentions"]["user_ids"].append(BOT)
        if reply_to:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": reply_to["event_id"]}}
            content["m.mentions"]["user_ids"].append(reply_to["sender"])
        return self.post(room, sender, "m.room.message", content | more)

    def send_file(self, room, sender, name, data, caption="", media_type="image/png"):
        about = {"url": self._keep(data), "filename": name, "info": {"mimetype": media_type, "size": len(data)}}
        return self.say(room, sender, caption or name, msgtype="m.file", **about)

    def edit(self, room, sender, original, text):
        relation = {"rel_type": "m.replace", "event_id": original["event_id"]}
        change = {"m.new_content": {"msgtype": "m.text", "body": text}, "m.relates_to": relation}
        return self.say(room, sender, f"* {text}", **change)

    def remove(self, room, sender, event):
        event["content"] = {}
        return self.post(room, sender, "m.room.redaction", {}, redacts=event["event_id"])

    def post(self, room, sender, kind, content, **more):
        event = {"event_id": f"${next(self._ids)}", "type": kind, "sender": sender, "content": content}
        return self.deliver(room, event | {"origin_server_ts": self._world.clock()} | more)

    def deliver(self, room, event):
        self._position += 1
        room.events.append(event := event | {"position": self._position})
        self._news.set()
        return event

    def file_in(self, event):
        content = event["content"]
        caption = "" if content["body"] == content.get("filename") else content["body"]
        return "url" in content and (caption, self.files[content["url"].rpartition("/")[2]])

    def _serving(self, handler):
        async def serve(request):
            faults = self._faults.get(handler.__name__)
            refusal, takes_effect = faults.pop() if faults else (None, True)
            if "access_token" in request.query:
                self.violations.append("a token in an address")
            try:
                if request.headers.get("Authorization") != f"Bearer {self.token}":
                    raise Refused(401, "M_UNKNOWN_TOKEN")
                arguments = {**request.query, **request.match_info}
                result = await handler(await request.read(), **arguments) if takes_effect else None
                if refusal:
                    raise refusal
            except Refused as error:
                return json_response({"errcode": error.code, "error": "refused", "retry_after_ms": 1}, error.status)
            return web.Response(body=result) if isinstance(result, bytes) else json_response(result)

        return serve

    async def whoami(self, _):
        self._awaited_from = None
        return {"user_id": BOT}

    async def config(self, _):
        return {"m.upload.size": LARGEST_UPLOAD}

    async def joined_rooms(self, _):
        return {"joined_rooms": [each.id for each in self.rooms.values() if each.membership(BOT) == "join"]}

    async def sync(self, _, since=None, **__):
        try:
            while since and int(since) == self._position:
                self._awaited_from = self._position
                self._news.clear()
                await self._news.wait()
        finally:
            self._awaited_from = None
        rooms = {"join": {}, "invite": {}, "leave": {}}
        for room in self.rooms.values():
            if (new := _between(room, since or 0, self._position)) and (membership := room.membership(BOT)):
                earlier, last = new[:-TIMELINE_LIMIT], new[-TIMELINE_LIMIT:]
                timeline = {"events": last, "limited": bool(earlier), "prev_batch": str(last[0]["position"] - 1)}
                state = {"events": [each for each in earlier if "state_key" in each]}
                rooms[membership][room.id] = {"timeline": timeline, "state": state}
        return {"next_batch": str(self._position), "rooms": rooms}

    async def join(self, _, room):
        self.set_member(self.rooms[room], BOT, "join")
        return {"room_id": room}

    async def create(self, body):
        room = self.room(None, creator=BOT, members=(), invites_bot=False)
        for user in json.loads(body)["invite"]:
            self.set_member(room, user, "invite")
        return {"room_id": room.id}

    async def state(self, _, room):
        return list(self._joined(room).state.values())

    async def state_event(self, _, room, kind):
        if not (event := self._joined(room).state.get((kind, ""))):
            raise Refused(404, "M_NOT_FOUND")
        return event["content"]

    async def messages(self, _, room, to, **more):
        chunk = _between(self._joined(room), more["from"], to)[:PAGE_SIZE]
        return {"chunk": chunk} | ({"end": str(chunk[-1]["position"])} if chunk else {})

    async def event(self, _, room, event):
        if not (found := [each for each in self._joined(room).events if each["event_id"] == event]):
            raise Refused(404, "M_NOT_FOUND")
        return found[0]

    async def edits(self, _, room, event, **__):
        relation = {"rel_type": "m.replace", "event_id": event}
        events = self._joined(room).events
        return {"chunk": [each for each in events if each["content"].get("m.relates_to") == relation]}

    async def send(self, body, room, kind, transaction):
        content = json.loads(body)
        if kind == "m.room.message" and ("m.mentions" not in content or "@room" in content["body"]):
            self.violations.append(f"a message could ping: {content}")
        if transaction not in self.transactions:
            self.transactions[transaction] = self.post(self._joined(room), BOT, kind, content)
        return {"event_id": self.transactions[transaction]["event_id"]}

    async def redact(self, body, room, event, transaction):
        target = await self.event(body, room, event)
        if target["sender"] != BOT:
            self.violations.append("the bot has removed somebody's message")
        return {"event_id": self.remove(self.rooms[room], BOT, target)["event_id"]}

    async def typing(self, _, room, user):
        return {}

    async def upload(self, body, filename):
        return {"content_uri": self._keep(body)}

    async def download(self, _, file, **__):
        if file not in self.files:
            raise Refused(404, "M_NOT_FOUND")
        return self.files[file]

    def _keep(self, data):
        self.files[key := f"file{next(self._ids)}"] = data
        return f"mxc://example.org/{key}"

    def _joined(self, room_id):
        if room_id not in self.rooms or self.rooms[room_id].membership(BOT) != "join":
            raise Refused(403, "M_FORBIDDEN")
        return self.rooms[room_id]


def _between(room, after, through):
    return [each for each in room.events if int(after) < each["position"] <= int(through)]
