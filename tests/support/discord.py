"""A fake Discord on loopback, for real discord.py to connect to, and the means to play the people on it."""

import asyncio
import itertools
import json
import mimetypes
from collections import defaultdict
from datetime import UTC, datetime

from aiohttp import web

from tests.support.discord_api import Api
from tests.support.discord_objects import (
    DM,
    EPHEMERAL,
    PUBLIC_THREAD,
    TEXT,
    UPLOAD_LIMIT,
    Channel,
    File,
    Interaction,
    Message,
    Server,
    User,
)
from tests.support.loopback import start_server

DISCORD_EPOCH = 1_420_070_400_000
COMMAND, BUTTON, AUTOCOMPLETE, MODAL = 2, 3, 4, 5
IN_A_SERVER, IN_A_BOT_DM, IN_A_DM = 0, 1, 2
ROLE_OPTION = 8
TEXT_INPUT, CHANNEL_SELECT = 4, 8

INTENTS = {"MESSAGE_REACTION": (1 << 10, 1 << 13), "MESSAGE_POLL_VOTE": (1 << 24, 1 << 25)}


class FakeDiscord:
    token = "a-token-for-tests"

    def __init__(self, clock):
        self._intents = 0
        self._clock, self._counter = clock, itertools.count()
        self.users, self.servers, self.channels, self.interactions = {}, {}, {}, {}
        self.locales = {}  # of users' clients, by id
        self.bot, self.owner = self.user("kithbot", is_bot=True), self.user("Olga")
        self.api = Api(self)
        self.close_code = None  # with which the gateway turns the bot away
        self.shard_count, self.sessions = 1, {}  # by shard

    async def start(self):
        self.runner, self.address = await start_server(
            [web.get("/", self._gateway), *self.api.routes()], client_max_size=25 << 20
        )

    @property
    def is_connected(self):
        return bool(self.sessions)

    @property
    def sequence(self):
        return self.sessions[0].sequence if 0 in self.sessions else None

    def shard_of(self, server_id):
        return (int(server_id) >> 22) % self.shard_count if server_id else 0

    def snowflake(self, at=None):
        return str(((at or self._clock()) - DISCORD_EPOCH) << 22 | next(self._counter))

    def user(self, name, is_bot=False):
        user = User(self.snowflake(), name, is_bot)
        return self.users.setdefault(user.id, user)

    def server(self, name, admins=()):
        roles = {role: self.snowflake() for role in ("bot", "admins", "players", "muted")}
        server = Server(self.snowflake(), name, self.bot, roles, set(admins))
        self.join(server)
        return server

    def join(self, server):
        self.servers[server.id] = server
        self.emit("GUILD_CREATE", server.json())

    def kick_bot(self, server):
        del self.servers[server.id]
        self.emit("GUILD_DELETE", {"id": server.id})

    def channel(self, server, name, kind=TEXT, parent=None, is_hidden=False, channel_id=None):
        channel = Channel(channel_id or self.snowflake(), name, kind, server, parent, is_hidden=is_hidden)
        server.channels.append(channel)
        self.emit("THREAD_CREATE" if parent else "CHANNEL_CREATE", channel.gateway_json())
        return self.channels.setdefault(channel.id, channel)

    def thread(self, parent, name, owner, kind=PUBLIC_THREAD, at=None):
        thread = Channel(self.snowflake(at), name, kind, parent.server, parent, owner=owner)
        parent.server.channels.append(thread)
        self.emit("THREAD_CREATE", thread.json() | {"newly_created": True})
        return self.channels.setdefault(thread.id, thread)

    def archive(self, thread, at=None):
        thread.archived_at = datetime.fromtimestamp((at or self._clock()) / 1000, UTC).isoformat()
        self.emit("THREAD_UPDATE", thread.json())

    def remove(self, channel):
        """Its threads go with it, and no event says so."""
        for each in [each for each in self.channels.values() if channel in (each, each.parent)]:
            channel.server.channels.remove(self.channels.pop(each.id))
        self.emit("THREAD_DELETE" if channel.parent else "CHANNEL_DELETE", channel.json())

    def said(self, channel, author, text, at, **extra):
        """Put a message into a channel's past, with no event. Add them oldest first."""
        text = text.replace("@bot", f"<@{self.bot.id}>")
        channel.messages.append(Message(self.snowflake(at), channel, author, text, self.users, extra=extra))
        return channel.messages[-1]

    def set_hidden(self, channel, is_hidden):
        channel.is_hidden = is_hidden
        self.emit("CHANNEL_UPDATE", channel.gateway_json())

    def set_viewer(self, channel, user, may_view):
        channel.viewers[user] = may_view
        self.emit("CHANNEL_UPDATE", channel.gateway_json())

    def dm(self, user):
        known = next((channel for channel in self.channels.values() if channel.recipient is user), None)
        channel = known or Channel(self.snowflake(), user.name, DM, recipient=user)
        return self.channels.setdefault(channel.id, channel)

    def say(self, channel, author, text, reply_to=None, files=None, **extra):
        """`files` has the bytes of each attachment by its name."""
        if files:
            extra["attachments"] = [self._attachment(File(*each)) for each in files.items()]
        text = text.replace("@bot", f"<@{self.bot.id}>") if author is not self.bot else text.strip()
        message = Message(self.snowflake(), channel, author, text, self.users, reply_to, extra, author is self.bot)
        message.versions.append(text)
        message.files = files if files and message.is_ours else {}
        channel.messages.append(message)
        self.announce(message)
        return message

    def repost(self, proxy, original, name, text):
        """As PluralKit does, through a webhook of its own. Deleting the original is another step."""
        webhook = User(str(int(proxy.id) + 1), name, is_bot=True)
        return self.say(original.channel, webhook, text, webhook_id=webhook.id, application_id=proxy.id)

    def edit(self, message, text):
        message.text, message.edited_at = text, datetime.fromtimestamp(self._clock() / 1000, UTC).isoformat()
        message.versions.append(text)
        self.announce(message, "MESSAGE_UPDATE")
        return message

    def delete(self, *messages):
        channel, ids = messages[0].channel, [message.id for message in messages]
        channel.messages[:] = [message for message in channel.messages if message not in messages]
        event, which = ("MESSAGE_DELETE_BULK", {"ids": ids}) if len(ids) > 1 else ("MESSAGE_DELETE", {"id": ids[0]})
        self.emit(event, channel.where | which)

    def react(self, message, user, emoji, change="ADD"):
        """`emoji` is a character, or the JSON of a custom one."""
        emoji = {"id": None, "name": emoji} if isinstance(emoji, str) else emoji
        about = {"message_id": message.id, "user_id": user.id, "emoji": emoji, "type": 0, "burst": False}
        self.emit(f"MESSAGE_REACTION_{change}", message.channel.where | about)

    def vote(self, message, user, answer, change="ADD"):
        about = {"message_id": message.id, "user_id": user.id, "answer_id": answer}
        self.emit(f"MESSAGE_POLL_VOTE_{change}", message.channel.where | about)

    def announce(self, message, event="MESSAGE_CREATE"):
        server, is_webhook = message.channel.server, "application_id" in message.extra
        member = {"member": server.member_json(message.author)} if server and not is_webhook else {}
        self.emit(event, message.json() | message.channel.where | member)

    def slash(self, channel, user, name, options, focused=None):
        """Use a command as it was registered. With `focused`, ask for that option's autocomplete instead."""
        topic, *action = name.split()
        declared = next(command for command in self.api.commands if command["name"] == topic)
        if action:
            declared = next(option for option in declared["options"] if option["name"] == action[0])
        types, resolved = {option["name"]: option["type"] for option in declared["options"]}, defaultdict(dict)
        given = [
            {"name": key, "type": types[key], "focused": key == focused}
            | {"value": self._option(value, types[key], channel.server, resolved)}
            for key, value in options.items()
        ]
        given = [{"name": action[0], "type": 1, "options": given}] if action else given
        data = {"id": "1", "name": topic, "type": 1, "options": given, "resolved": resolved}
        return self._interact(channel, user, AUTOCOMPLETE if focused else COMMAND, data)

    def click(self, earlier, label, user=None):
        data = {"custom_id": earlier.buttons[label], "component_type": 2}
        on = earlier if isinstance(earlier, Message) else None
        return self._interact(earlier.channel, user or earlier.user, BUTTON, data, on)

    def menu(self, message, user, title):
        """Choose an entry, as it was registered, from a message's context menu."""
        declared = next(each for each in self.api.commands if (each["name"], each["type"]) == (title, 3))
        data = declared | {"id": "1", "target_id": message.id, "resolved": {"messages": {message.id: message.json()}}}
        return self._interact(message.channel, user, COMMAND, data)

    def submit(self, earlier, **entered):
        """Send the modal that an interaction opened. The other fields keep what they had."""
        modal, values, labels, resolved = earlier.responses[0], earlier.fields | entered, [], defaultdict(dict)
        for box in (label["component"] for label in modal["components"]):
            value = values[box["custom_id"]]
            picked = [] if box["type"] == TEXT_INPUT else [self._option(each, None, None, resolved) for each in value]
            given = {"value": value} if box["type"] == TEXT_INPUT else {"values": picked}
            labels.append({"type": 18, "component": {"type": box["type"], "custom_id": box["custom_id"], **given}})
            if box["type"] == CHANNEL_SELECT:
                resolved["channels"] |= {each: self.channels[each].json() for each in picked}
        data = {"custom_id": modal["custom_id"], "components": labels, "resolved": resolved}
        return self._interact(earlier.channel, earlier.user, MODAL, data)

    def answer_command(self, interaction, body):
        extra = {"webhook_id": self.bot.id, "type": 20}
        if body.get("flags", 0) & EPHEMERAL:
            return Message(self.snowflake(), interaction.channel, self.bot, body["content"], self.users, extra=extra)
        return self.say(interaction.channel, self.bot, body["content"], files=body.get("files"), **extra)

    def edit_answer(self, message, body):
        message.text, message.files = body["content"], body.get("files", {})
        message.extra["attachments"] = [self._attachment(File(*each)) for each in message.files.items()]
        if message in message.channel.messages:
            self.announce(message, "MESSAGE_UPDATE")
        return message

    def _option(self, value, kind, server, resolved):
        """A role is given by its name."""
        if kind == ROLE_OPTION:
            where, described = "roles", server.role_json(value)
        elif isinstance(value, File):
            where, described = "attachments", self._attachment(value)
        elif isinstance(value, User | Channel):
            where, described = "users" if isinstance(value, User) else "channels", value.json()
        else:
            return value
        resolved[where][described["id"]] = described
        return described["id"]

    def _attachment(self, file):
        key = self.snowflake()
        self.api.files[key], url = file.data, f"{self.address}/files/{key}"
        about = {"filename": file.name, "size": len(file.data), "content_type": mimetypes.guess_type(file.name)[0]}
        return about | {"id": key, "url": url, "proxy_url": url}

    def _interact(self, channel, user, kind, data, on=None):
        interaction = Interaction(self.snowflake(), channel, user)
        self.interactions[interaction.id] = interaction
        who = {"member": channel.server.member_json(user)} if channel.server else {"user": user.json()}
        event = {"id": interaction.id, "token": interaction.id, "type": kind, "data": data, "version": 1}
        event |= {"application_id": self.bot.id, "channel": channel.json(), "attachment_size_limit": UPLOAD_LIMIT}
        event |= {"context": IN_A_SERVER if channel.server else IN_A_BOT_DM if channel.id in self.channels else IN_A_DM}
        event |= {"locale": self.locales.get(user.id, "en-US")} | ({"message": on.json()} if on else {})
        self.emit("INTERACTION_CREATE", event | channel.where | who)
        return interaction

    def emit(self, event, data):
        channel = self.channels.get(data.get("channel_id"))
        if event.startswith("MESSAGE_") and channel and channel.is_masked:
            return
        for prefix, (in_a_server, in_a_dm) in INTENTS.items():
            if event.startswith(prefix) and not self._intents & (in_a_server if "guild_id" in data else in_a_dm):
                return
        server_id = data.get("guild_id") or (data["id"] if event.startswith("GUILD_") else None)
        if session := self.sessions.get(self.shard_of(server_id)):
            session.send(event, data)

    async def _gateway(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 45_000}})
        session = Session(socket)
        sending = asyncio.create_task(session.send_all())
        try:
            async for frame in socket:
                operation = frame.json()["op"]
                if operation == 1:
                    await socket.send_json({"op": 11})
                elif self.close_code:
                    await socket.close(code=self.close_code)
                elif operation == 2:
                    self._intents = frame.json()["d"]["intents"]
                    self._begin_session(session, frame.json()["d"].get("shard", [0])[0])
                elif operation == 6:  # no session can be resumed, so what was said meanwhile is not replayed
                    await socket.send_json({"op": 9, "d": False})
        finally:
            sending.cancel()
            self.sessions = {shard: each for shard, each in self.sessions.items() if each is not session}
        return socket

    def _begin_session(self, session, shard):
        self.sessions[shard] = session
        ours = [server for server in self.servers.values() if self.shard_of(server.id) == shard]
        ready = {"session_id": "1", "shard": [shard, self.shard_count], "user": self.bot.json()}
        ready |= {"resume_gateway_url": self.address.replace("http", "ws")}
        session.send("READY", ready | {"guilds": [{"id": server.id, "unavailable": True} for server in ours]})
        for server in ours:
            session.send("GUILD_CREATE", server.json())


class Session:
    def __init__(self, socket):
        self.socket, self.sequence, self._frames = socket, 0, asyncio.Queue()

    def send(self, event, data):
        self.sequence += 1
        self._frames.put_nowait(json.dumps({"op": 0, "t": event, "s": self.sequence, "d": data}))

    async def send_all(self):
        while True:
            await self.socket.send_str(await self._frames.get())
