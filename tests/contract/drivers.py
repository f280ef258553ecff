"""One way to hold a conversation on each platform. People go by name, and Olga is the owner.

`open` returns an enabled chat, `say` a message, `command` the text of the answer, and `replies` what the bot has
said in a chat apart from its answers to commands. `files` gives the caption and the bytes of each file that it has
sent there. Each returns once the bot has finished.
"""

import asyncio
import io
import re
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from bot.platforms.terminal.platform import TerminalPlatform
from bot.platforms.terminal.session import TerminalSession, terminal_channel, terminal_member
from init.wiring.models import open_models
from repositories.groups.group import new_group_id
from tests.support.discord_objects import SEND_POLLS
from tests.support.graph import FakeCloud
from tests.support.homeserver import BEN, CLEO, OLGA, FakeHomeserver
from tests.support.pigeon import PLATFORM, FakePigeon, plugin_of
from tests.support.telegram import FakeTelegram

NAMES = ("Olga", "Ben", "Cleo")
MATRIX_POLL = "org.matrix.msc3381.poll"


class Driver:
    def __init__(self, world):
        self.world = world

    async def set_up(self, monkeypatch):
        """Before the bot starts."""

    async def tear_down(self):
        """After the bot has stopped."""

    async def settle(self):
        await self.world.settle()

    async def interrupt(self, saying, at):
        """Kill the bot once the model has come to this gate."""
        waiting = asyncio.create_task(saying)
        await at.reached.wait()
        waiting.cancel()
        await self.world.kill()

    def posts(self, chat):
        """The replies, and what the bot has written unasked."""
        return self.replies(chat)

    async def restart(self, tools=()):
        await self.world.start(tools=tools)
        await self.settle()

    def allow_polls(self, chat):
        """Give everyone the permission, on a platform that has one."""

    def polls(self, chat):
        """The polls that the bot has posted and not deleted."""
        return [each for each in self.replies(chat) if "📊" in each]

    async def vote(self, chat, who, number, label):
        """Choose one option of the bot's last poll, in place of any other."""
        return await self.say(chat, who, str(number))

    async def prompt(self, chat, text="hello"):
        """Ask something, and return all that the model was given."""
        before = len(self.world.model.requests)
        await self.say(chat, "Cleo", f"@bot {text}")
        return self.world.model.requests[before].text


class Discord(Driver):
    longest_message = 2000

    async def set_up(self, monkeypatch):
        world, self._far = self.world, self.world.discord
        world.more_variables.pop("DISCORD_TOKEN", None)
        self._people = {"Olga": self._far.owner, "Ben": world.ben, "Cleo": world.cleo}
        self._votes = {}

    async def open(self, name):
        return self._far.channel(self._far.server(name), "general")

    async def say(self, chat, who, text):
        return await self.world.say(self._people[who], text, chat)

    async def command(self, chat, who, name, /, **options):
        return (await self.world.command(self._people[who], name, chat, **options)).text

    async def reply_to_the_bot(self, chat, who, text):
        await self.world.say(self._people[who], text, chat, reply_to=chat.replies[-1])

    async def edit(self, chat, who, message, text):
        self._far.edit(message, text)
        await self.settle()

    async def delete(self, chat, who, message):
        self._far.delete(message)
        await self.settle()

    async def react(self, chat, who, message, emoji):
        self._far.react(message, self._people[who], emoji)
        await self.settle()

    async def unreact(self, chat, who, message, emoji):
        self._far.react(message, self._people[who], emoji, "REMOVE")
        await self.settle()

    def allow_polls(self, chat):
        chat.server.bot_may |= SEND_POLLS
        chat.server.everyone_may |= SEND_POLLS
        self._far.emit("GUILD_ROLE_UPDATE", {"guild_id": chat.server.id, "role": chat.server.role_json("@everyone")})

    def polls(self, chat):
        return [each for each in chat.replies if "poll" in each.extra]

    async def vote(self, chat, who, number, label):
        poll = self.polls(chat)[-1]
        if earlier := self._votes.get((poll.id, who)):
            self._far.vote(poll, self._people[who], earlier, "REMOVE")
        self._votes[poll.id, who] = number
        self._far.vote(poll, self._people[who], number)
        await self.settle()

    async def redeliver(self, message):
        self._far.announce(message)
        await self.settle()

    def replies(self, chat):
        return [message.text for message in chat.replies if message.text and not message.files]

    def files(self, chat):
        return [(message.text, data) for message in chat.messages for data in message.files.values()]

    def private_texts(self, who):
        return self._far.dm(self._people[who]).shown

    def private_files(self, who):
        answers = [each for each in self._far.interactions.values() if each.user is self._people[who]]
        return [data for each in answers if each.is_private for data in each.files.values()]

    async def send_picture(self, chat, who, text, data):
        await self.world.say(self._people[who], text, chat, files={"photo.png": data})

    async def send_with_command(self, chat, who, name, file, **options):
        await self.command(chat, who, name, file=file, **options)

    async def reply_to_the_file(self, chat, who, text):
        await self.world.say(self._people[who], text, chat, reply_to=next(each for each in chat.messages if each.files))


class WhatsApp(Driver):
    """What the two transports have in common: commands are messages, and private answers go to the direct chat."""

    longest_message = 4096

    async def open(self, name, *, link=None):
        """With `link`, the code of an invite, the chat joins that group instead of getting one of its own."""
        chat = self._group(name)
        answer = await self.command(chat, "Olga", f"group link {link}" if link else f"group create {name}")
        assert "now belongs to" in answer
        return chat

    async def command(self, chat, who, name, /, **options):
        inboxes = {each: len(each.sent) for each in (chat, await self._direct_chat(who))}
        await self.say(chat, who, _line(name, options))
        answer = [text for each, before in inboxes.items() for text in replace(each, sent=each.sent[before:]).shown]
        chat.sent[inboxes[chat] :] = filter(self._file_in, chat.sent[inboxes[chat] :])
        return "\n".join(answer)

    async def unreact(self, chat, who, message, emoji):
        await self.react(chat, who, message, "")

    def replies(self, chat):
        return chat.shown

    def files(self, chat):
        return list(filter(None, map(self._file_in, chat.sent)))

    async def reply_to_the_file(self, chat, who, text):
        await self.say(chat, who, text, reply_to=next(filter(self._file_in, chat.sent)))


class LinkedDevice(WhatsApp):
    async def set_up(self, monkeypatch):
        from tests.support.linked_device import FakeWhatsApp  # it skips the test if neonize cannot be loaded

        self._far = FakeWhatsApp(self.world.clock)
        self._people = {name: self._far.person(name) for name in NAMES}
        self._far.attach(self.world, monkeypatch)
        self.world.more_variables["OWNER_IDS"] = f"whatsapp:{self._people['Olga'].phone}"

    async def tear_down(self):
        assert self._far.violations == []

    async def settle(self):
        await self._far.settle()
        await self.world.settle()

    async def say(self, chat, who, text, **more):
        message = self._far.say(chat, self._people[who], text, **more)
        await self.settle()
        return message

    async def reply_to_the_bot(self, chat, who, text):
        await self.say(chat, who, text, reply_to=chat.sent[-1])

    async def edit(self, chat, who, message, text):
        self._far.edit(chat, self._people[who], message, text)
        await self.settle()

    async def delete(self, chat, who, message):
        self._far.revoke(chat, self._people[who], message.Info.ID)
        await self.settle()

    async def react(self, chat, who, message, emoji):
        self._far.post(chat, self._people[who], {"reactionMessage": {"key": {"ID": message.Info.ID}, "text": emoji}})
        await self.settle()

    def polls(self, chat):
        revoked = {each.message.protocolMessage.key.ID for each in chat.sent}
        return [each for each in chat.sent if each.message.pollCreationMessage.name and each.id not in revoked]

    async def vote(self, chat, who, number, label):
        self._far.vote(chat, self._people[who], self.polls(chat)[-1].id, label)
        await self.settle()

    async def redeliver(self, message):
        self._far.emit(message)
        await self.settle()

    async def send_picture(self, chat, who, text, data):
        self._far.files["/v/photo"] = data
        photo = {"directPath": "/v/photo", "fileLength": len(data), "mimetype": "image/png", "caption": text}
        self._far.post(chat, self._people[who], {"imageMessage": photo})
        await self.settle()

    def private_texts(self, who):
        return self._far.dm(self._people[who]).shown

    async def send_with_command(self, chat, who, name, file, **options):
        self._far.files["/v/file"] = file.data
        about = {"fileName": file.name, "fileLength": len(file.data), "caption": _line(name, options)}
        self._far.post(chat, self._people[who], {"documentMessage": about | {"directPath": "/v/file"}})
        await self.settle()

    def private_files(self, who):
        return [data for _, data in self.files(self._far.dm(self._people[who]))]

    def _file_in(self, sent):
        return sent.media and (getattr(sent.media, "caption", ""), self._far.files[sent.media.directPath])

    def _group(self, name):
        return self._far.group(name, self._people.values())

    async def _direct_chat(self, who):
        return self._far.dm(self._people[who])


class CloudApi(WhatsApp):
    async def set_up(self, monkeypatch):
        self._far = await FakeCloud(self.world).start()
        self._people = {"Olga": self._far.owner} | {name: self._far.user(name) for name in NAMES[1:]}

    async def tear_down(self):
        await self._far.stop()

    async def settle(self):
        await self._far.listening()
        await self.world.settle()

    async def say(self, chat, who, text, **more):
        return await self._far.say(chat, self._people[who], text, **more)

    async def reply_to_the_bot(self, chat, who, text):
        await self.say(chat, who, text, reply_to=chat.sent[-1])

    async def edit(self, chat, who, message, text):
        await self._far.edit(chat, self._people[who], message, text)

    async def delete(self, chat, who, message):
        await self._far.revoke(chat, self._people[who], message)

    async def react(self, chat, who, message, emoji):
        await self.say(chat, who, None, reaction={"message_id": message["id"]} | ({"emoji": emoji} if emoji else {}))

    async def redeliver(self, message):
        await self._far.deliver(message)

    async def send_picture(self, chat, who, text, data):
        await self.say(chat, who, None, image={"id": self._far.file(data), "mime_type": "image/png", "caption": text})

    def private_texts(self, who):
        return self._people[who].dm.shown

    async def send_with_command(self, chat, who, name, file, **options):
        document = {"id": self._far.file(file.data), "filename": file.name, "caption": _line(name, options)}
        await self.say(chat, who, None, document=document)

    def private_files(self, who):
        return [data for _, data in self.files(self._people[who].dm)]

    def _file_in(self, sent):
        media = sent[sent["type"]]
        return "id" in media and (media.get("caption", ""), self._far.files[media["id"]])

    def _group(self, name):
        return self._far.group(name)

    async def _direct_chat(self, who):
        chat = self._people[who].dm
        await self.say(chat, who, "hi")  # the bot may write only to those who have written to it
        return chat


class Matrix(Driver):
    longest_message = 4096

    async def set_up(self, monkeypatch):
        self.far = await FakeHomeserver(self.world).start()
        self._people, self._answers = dict(zip(NAMES, (OLGA, BEN, CLEO), strict=True)), []

    async def tear_down(self):
        await self.far.runner.cleanup()
        assert self.far.violations == []

    async def settle(self):
        await self.far.settle()

    async def enter(self, name, **more):
        """A room that the bot has joined, and that is not enabled."""
        room = self.far.room(name, **more)
        await self.settle()
        return room

    async def open(self, name, *, link=None):
        room = await self.enter(name)
        answer = await self.command(room, "Olga", f"group link {link}" if link else f"group create {name}")
        assert "now belongs to" in answer
        return room

    async def say(self, chat, who, text, **more):
        event = self.far.say(chat, self._people[who], text, **more)
        await self.settle()
        return event

    async def command(self, chat, who, name, **options):
        since = (await self.say(chat, who, _line(name, options)))["position"]
        rooms = dict.fromkeys([chat, *self.far.direct_rooms(self._people[who])])
        answers = [each for room in rooms for each in room.sent if each["position"] > since]
        self._answers += answers
        return "\n".join(each["content"]["body"] for each in answers)

    async def reply_to_the_bot(self, chat, who, text):
        await self.say(chat, who, text, reply_to=chat.sent[-1])

    async def edit(self, chat, who, message, text):
        self.far.edit(chat, self._people[who], message, text)
        await self.settle()

    async def delete(self, chat, who, message):
        self.far.remove(chat, self._people[who], dict(message))  # a copy, so that it can be delivered again whole
        await self.settle()

    async def react(self, chat, who, message, emoji):
        relation = {"rel_type": "m.annotation", "event_id": message["event_id"], "key": emoji}
        self.far.post(chat, self._people[who], "m.reaction", {"m.relates_to": relation})
        await self.settle()

    async def unreact(self, chat, who, message, emoji):
        theirs = [each for each in chat.events if (each["type"], each["sender"]) == ("m.reaction", self._people[who])]
        await self.delete(chat, who, theirs[-1])

    def polls(self, chat):
        removed = {each.get("redacts") for each in chat.events}
        return [
            each for each in chat.events if each["type"] == f"{MATRIX_POLL}.start" and each["event_id"] not in removed
        ]

    async def vote(self, chat, who, number, label):
        poll = self.polls(chat)[-1]
        answers = [poll["content"][f"{MATRIX_POLL}.start"]["answers"][number - 1]["id"]]
        relation = {"m.relates_to": {"rel_type": "m.reference", "event_id": poll["event_id"]}}
        self.far.post(
            chat,
            self._people[who],
            f"{MATRIX_POLL}.response",
            relation | {f"{MATRIX_POLL}.response": {"answers": answers}},
        )
        await self.settle()

    async def redeliver(self, message):
        self.far.deliver(next(each for each in self.far.rooms.values() if message in each.events), message)
        await self.settle()

    def replies(self, chat):
        return [each["content"]["body"] for each in chat.sent if not (each in self._answers or self.far.file_in(each))]

    def files(self, chat):
        return list(filter(None, map(self.far.file_in, chat.sent)))

    def private_texts(self, who):
        return [text for room in self.far.direct_rooms(self._people[who]) for text in room.shown]

    def private_files(self, who):
        return [data for room in self.far.direct_rooms(self._people[who]) for _, data in self.files(room)]

    async def send_picture(self, chat, who, text, data):
        self.far.send_file(chat, self._people[who], "photo.png", data, text)
        await self.settle()

    async def send_with_command(self, chat, who, name, file, **options):
        self.far.send_file(chat, self._people[who], file.name, file.data, _line(name, options), "application/zip")
        await self.settle()

    async def reply_to_the_file(self, chat, who, text):
        await self.say(chat, who, text, reply_to=next(filter(self.far.file_in, chat.sent)))


class Telegram(Driver):
    """Its chats are supergroups in which the bot is an admin. Everyone has written to the bot directly."""

    longest_message = 4096

    async def set_up(self, monkeypatch):
        self.far, self._answers = await FakeTelegram(self.world).start(), []
        self.people = {name: self.far.user(name) for name in NAMES}
        for each in self.people.values():
            self.far.private(each).members.append(self.far.bot)
        self.world.more_variables |= self.far.variables | {"OWNER_IDS": f"telegram:{self.people['Olga'].id}"}
        self.far.skip_pauses(monkeypatch)

    async def tear_down(self):
        await self.far.runner.cleanup()
        assert not self.far.api.violations, self.far.api.violations

    async def settle(self):
        await self.far.settle()

    async def open(self, name, *, link=None, kind="supergroup"):
        chat = self.far.group(name, self.people.values(), kind)
        self.far.set_status(chat, self.far.bot, "administrator")
        answer = await self.command(chat, "Olga", f"group link {link}" if link else f"group create {name}")
        assert "now belongs to" in answer
        return chat

    async def say(self, chat, who, text, **more):
        message = self.far.say(chat, self.people[who], text, **more)
        await self.settle()
        return message

    async def command(self, chat, who, name, /, **options):
        return await self.answer_to(chat, who, _line(name, options))

    async def answer_to(self, chat, who, line, **more):
        before = {each: len(each.messages) for each in (chat, self.far.private(self.people[who]))}
        await self.say(chat, who, line, **more)
        answers = [each for place, count in before.items() for each in place.messages[count:] if each.is_bots]
        self._answers += answers
        return "\n".join(each.markdown for each in answers)

    async def reply_to_the_bot(self, chat, who, text):
        await self.say(chat, who, text, reply_to=chat.sent[-1])

    async def edit(self, chat, who, message, text):
        self.far.edit(message, text)
        await self.settle()

    async def delete(self, chat, who, message):
        """Telegram reports no deletion, so this is what its people are told to do."""
        await self.answer_to(chat, who, "/forget", reply_to=message)

    async def react(self, chat, who, message, emoji):
        self.far.react(message, self.people[who], emoji)
        await self.settle()

    async def unreact(self, chat, who, message, emoji):
        self.far.react(message, self.people[who])
        await self.settle()

    def polls(self, chat):
        return [each for each in chat.sent if "poll" in each.json]

    async def vote(self, chat, who, number, label):
        self.far.vote(self.polls(chat)[-1], self.people[who], number - 1)
        await self.settle()

    async def redeliver(self, message):
        self.far.emit("message", message.json)
        await self.settle()

    def replies(self, chat):
        return [each.markdown for each in chat.sent if "text" in each.json and each not in self._answers]

    def files(self, chat):
        return [(each.markdown, each.file) for each in chat.sent if each.file]

    def private_texts(self, who):
        return self.far.private(self.people[who]).shown

    def private_files(self, who):
        return [data for _, data in self.files(self.far.private(self.people[who]))]

    async def send_picture(self, chat, who, text, data):
        self.far.send_file(chat, self.people[who], "photo", data, text)
        await self.settle()

    async def send_with_command(self, chat, who, name, file, **options):
        self.far.send_file(chat, self.people[who], "document", file.data, _line(name, options), file_name=file.name)
        await self.settle()

    async def reply_to_the_file(self, chat, who, text):
        await self.say(chat, who, text, reply_to=next(each for each in chat.sent if each.file))


class Pigeon(Driver):
    """The manual's example of a plugin's platform. A chat is its name, and a direct one that of its person."""

    longest_message = 3000

    async def set_up(self, monkeypatch):
        self.far, self._answers = await FakePigeon(self.world).start(), []
        self.world.more_variables |= self.far.variables
        self.world.plugins.append(plugin_of(PLATFORM))

    async def tear_down(self):
        await self.far.runner.cleanup()

    async def settle(self):
        await self.far.settle()

    async def open(self, name):
        assert "now belongs to" in await self.command(name, "Olga", f"group create {name}")
        return name

    async def say(self, chat, who, text, **more):
        return await self.far.deliver(self.far.message(chat, who, text, **more))

    async def command(self, chat, who, name, /, **options):
        before = len(self.far.sent)
        await self.say(chat, who, _line(name, options))
        self._answers += self.far.sent[before:]
        return "\n".join(each["text"] for each in self.far.sent[before:])

    async def reply_to_the_bot(self, chat, who, text):
        await self.say(chat, who, text, reply_to=self.far.sent[-1]["id"], is_for_bot=True)

    async def edit(self, chat, who, message, text):
        await self.far.deliver(message | {"text": text, "edited_at": self.world.clock()})

    async def delete(self, chat, who, message):
        await self.far.deliver(message | {"is_deleted": True})

    async def redeliver(self, message):
        await self.far.deliver(message)

    def replies(self, chat):
        return [each["text"] for each in self.far.sent if each["chat"] == chat and each not in self._answers]


class Terminal(Driver):
    """Every line is addressed to the bot, and none can be changed or come twice."""

    longest_message = 1_000_000

    async def set_up(self, monkeypatch):
        self._output, self._replies = io.StringIO(), {}
        self.platform = TerminalPlatform(
            Console(file=self._output, force_terminal=False), "Kith", self.world.data_dir / "downloads"
        )
        self.world.stand_ins["terminal"] = self._as_transport

    def _as_transport(self, deps):
        self._environment = deps.environment
        return self

    async def run(self, bot):
        await asyncio.Event().wait()

    async def close(self):
        pass

    async def open(self, name):
        storage, place = self.world.storage, terminal_channel(group_id := new_group_id(), name)
        group = await storage.group(group_id).profile.ensure(name, place.workspace.id, self.world.clock())
        await storage.directory.map(place.id, group, self.world.clock())
        return place

    async def say(self, chat, who, text):
        self.replies(chat).append(await self._type(chat, who, re.sub("^@bot ", "", text)))

    async def command(self, chat, who, name, /, **options):
        return await self._type(chat, who, _line(name, options))

    def replies(self, chat):
        return self._replies.setdefault(chat.id, [])

    def posts(self, chat):
        return self._output.getvalue().splitlines()

    def files(self, chat):
        saved = re.findall(r"(.*)\n📎 `(.*)`", self._output.getvalue())
        return [(caption, Path(path).read_bytes()) for caption, path in saved]

    async def _type(self, chat, who, line):
        bot, start, lock_file = self.world.bot, self._output.tell(), self.world.data_dir / "terminal.lock"
        async with open_models(self._environment) as models:
            model = models.default
            session = TerminalSession(
                chat, terminal_member(who), self.platform, bot.intake, bot.router, model, self.world.clock, lock_file
            )
            await session.say(line)
        return self._output.getvalue()[start:].strip()


def _line(name, options):
    return " ".join([f"/{name}", *(f"{key}:{value}" for key, value in options.items())])
