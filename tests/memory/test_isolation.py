"""Random lives of several groups, with a unique word in everything said. No word may show where it must not.

The ledger below is an independent statement of the rules: it knows nothing of the database.
"""

import itertools
import random
import re
from dataclasses import dataclass

import pytest

from tests.support.discord_objects import PRIVATE_THREAD, PUBLIC_THREAD, File
from tests.support.model import Calls
from tests.support.tiers import first_is_quick

STEPS = 220
TOPICS = ("lighthouse", "marmalade", "bicycle")  # shared by all, so that search finds whatever it is allowed to
WORD = re.compile(r"zq\d+qz")


@dataclass
class Origin:
    group: object  # a server, or a person's DM
    channel: object
    author: object
    declared: bool | None
    was_hidden: bool  # when a command added it, since a message follows its channel
    is_gone: bool = False


class Ledger:
    def __init__(self):
        self.origins, self.moved, self.declared, self.opted_out = {}, {}, {}, set()
        self._numbers = itertools.count()

    def group_of(self, channel):
        return self.moved.get(channel, channel.server or channel)

    def declaration(self, channel, group):
        declaring = (channel, channel.parent if channel.type == PUBLIC_THREAD else None)
        return next((self.declared[group, each] for each in declaring if (group, each) in self.declared), None)

    def coin(self, channel, author, by_command=False):
        word, group = f"zq{next(self._numbers)}qz", self.group_of(channel)
        is_refused = group is None or (group, author) in self.opted_out
        was_hidden = by_command and is_hidden(channel) and group is channel.server
        self.origins[word] = Origin(group, channel, author, self.declaration(channel, group), was_hidden, is_refused)
        return word

    def may_show(self, word, channel, to_its_author=None):
        """Nobody in these lives has a role that opens a hidden channel, so only another hidden one draws on it."""
        origin, group = self.origins[word], self.group_of(channel)
        is_refused = (origin.group, origin.author) in self.opted_out and origin.author is not to_its_author
        if origin.is_gone or is_refused or origin.group is not group:
            return False
        declarations = {origin.declared, self.declaration(origin.channel, group)}
        is_among_staff = is_hidden(channel) and group is channel.server
        if origin.was_hidden and not origin.declared and not is_among_staff:
            return False
        if origin.channel is channel or declarations == {True}:
            return True
        is_at_home = origin.channel.type != PRIVATE_THREAD and group is (origin.channel.server or origin.channel)
        return False not in declarations and is_at_home and (is_among_staff or not is_hidden(origin.channel))


def is_hidden(channel):
    return bool((channel.parent or channel).is_hidden)


class Life:
    def __init__(self, world, seed):
        self.world, self.discord, self.chance, self.ledger = world, world.discord, random.Random(seed), Ledger()
        self.people, self.messages, self.seen_elsewhere = [world.ada, world.ben, world.cleo], [], 0
        self.servers = [world.server, self.discord.server("Uplands", admins=[world.ada])]
        self.rooms = [
            self.discord.channel(server, "room", is_hidden=hide) for server in self.servers for hide in (0, 0, 1)
        ]
        threads = [
            self.discord.channel(world.server, "thread", kind, self.rooms[0])
            for kind in (PUBLIC_THREAD, PRIVATE_THREAD)
        ]
        self.channels = [*self.rooms, *threads, self.discord.dm(world.ben), self.discord.dm(world.cleo)]

    async def live(self):
        for channel in self.channels:  # a thread that is first seen after its channel has moved would move with it
            await self.world.command(self.admin_of(channel), "status", channel)
        for server in self.servers:
            await self.world.configure(server.channels[-1], history_messages=10)
        weights = {self.chat: 8, self.ask: 6, self.use_a_tool: 4, self.save: 4, self.look: 6, self.edit: 2}
        weights |= {
            self.delete: 2,
            self.hide: 1,
            self.declare: 1,
            self.move: 1.5,
            self.consent: 1,
            self.erase: 0.4,
            self.restart: 0.2,
            self.recap: 2,
        }
        for step in self.chance.choices(list(weights), list(weights.values()), k=STEPS):
            channel, asked = self.chance.choice(self.channels), len(self.world.model.requests)
            await step(channel, channel.recipient or self.chance.choice(self.people))
            await self.world.settle()
            for request in self.world.model.requests[asked:] if step != self.recap else ():
                self.check(request.text, channel)

    def check(self, text, channel, to_its_author=None):
        for word in WORD.findall(text):
            assert self.ledger.may_show(word, channel, to_its_author), (
                f"{self.ledger.origins[word]} in {channel}:\n{text}"
            )
            self.seen_elsewhere += self.ledger.origins[word].channel is not channel

    def admin_of(self, channel):
        return channel.recipient or self.world.ada

    def sentence(self, channel, person, by_command=False):
        return f"{self.chance.choice(TOPICS)} {self.ledger.coin(channel, person, by_command)}"

    async def chat(self, channel, person, prefix="", text=None):
        parents = [None, None, *(message for message in self.messages if message.channel is channel)]
        text = prefix + (text or self.sentence(channel, person))
        self.messages.append(await self.world.say(person, text, channel, reply_to=self.chance.choice(parents)))

    async def ask(self, channel, person):
        await self.chat(channel, person, "@bot ")

    async def use_a_tool(self, channel, person):
        text = self.sentence(channel, person)
        call = self.chance.choice(
            [
                Calls("remember", {"text": text}),
                Calls("update_notes", {"key": self.chance.choice(TOPICS), "value": text}),
                Calls("update_working_memory", {"part": self.chance.choice(TOPICS), "value": text}),
                Calls("search_memory", {"query": " ".join([*TOPICS, *self.some_words()])}),
            ]
        )
        self.world.model.responder = lambda request: ["Okay."] if request.results else [call]
        await self.chat(channel, person, "@bot ", text)
        self.world.model.responder = lambda request: ["Okay."]

    async def save(self, channel, person):
        name, key = self.chance.choice(["memory add", "notes set", "notes jot", "docs add"]), self.chance.choice(TOPICS)
        text = self.sentence(channel, person, by_command=name != "notes jot")
        options = {
            "memory add": {"text": text},
            "notes set": {"key": key, "value": text},
            "notes jot": {"part": key, "value": text},
            "docs add": {"file": File("file.txt", text.encode())},
        }[name]
        await self.world.command(person, name, channel, **options)

    async def look(self, channel, person):
        query = " ".join([self.chance.choice(TOPICS), *self.some_words()])
        message_id = self.chance.choice(self.messages).id if self.messages else "1"
        views = {"memory list": {}, "memory search": {"query": query}, "notes view": {}, "why": {"message": message_id}}
        views |= {"scene list": {}, "scene show": {}}
        for name, options in views.items():
            self.check((await self.world.command(person, name, channel, **options)).text, channel)
        self.check(str(await self.world.suggest(person, "memory forget", channel, id="")), channel)
        self.check((await self.world.command(person, "privacy view", channel)).text, channel, to_its_author=person)

    def some_words(self):
        return self.chance.sample(list(self.ledger.origins), min(len(self.ledger.origins), 8))

    async def edit(self, *_):
        if self.messages:
            message = self.chance.choice(self.messages)
            self.forget(message)
            self.discord.edit(message, self.sentence(message.channel, message.author))

    async def delete(self, *_):
        if self.messages:
            self.forget(message := self.messages.pop(self.chance.randrange(len(self.messages))))
            self.discord.delete(message)

    def forget(self, message):
        self.ledger.origins[WORD.search(message.text)[0]].is_gone = True

    async def hide(self, *_):
        room = self.chance.choice(self.rooms)
        self.discord.set_hidden(room, not room.is_hidden)

    async def declare(self, channel, _):
        audience, group = self.chance.choice(["open", "restricted", "auto"]), self.ledger.group_of(channel)
        is_public = not channel.parent and not channel.is_hidden
        await self.world.command(self.discord.owner, "group audience", channel, audience=audience)
        self.ledger.declared.pop((group, channel), None)
        if audience == "restricted" or (
            audience == "open" and not (is_public and group is (channel.server or channel))
        ):
            self.ledger.declared[group, channel] = audience == "open"

    async def move(self, channel, _):
        admin, server = self.admin_of(channel), self.chance.choice([*self.servers, None])
        if server is None:
            await self.world.command(admin, "group unlink", channel)
        elif channel.recipient or server is channel.server:
            answer = await self.world.command(admin, "group select", channel, group=server.name)
            if "now belongs" not in answer.text:
                return
        else:
            homes = [room for room in self.rooms if room.server is server and self.ledger.group_of(room) is server]
            if not homes:
                return
            invite = await self.world.command(self.world.ada, "group invite", homes[0])
            await self.world.command(admin, "group link", channel, code=re.search(r"code:([\w-]+)", invite.text)[1])
        self.ledger.moved[channel] = server
        if server is not channel.server:
            self.ledger.declared.pop((server, channel), None)

    async def consent(self, channel, person):
        membership = (self.ledger.group_of(channel), person)
        await self.world.command(
            person, "privacy optin" if membership in self.ledger.opted_out else "privacy optout", channel
        )
        self.ledger.opted_out ^= {membership}

    async def erase(self, channel, person):
        await self.world.command(person, "privacy erase", channel, confirm=True)
        for origin in self.ledger.origins.values():
            origin.is_gone |= origin.group is self.ledger.group_of(channel) and origin.author is person

    async def recap(self, channel, person):
        def repeat(request):
            words = WORD.findall(request.text)
            seen.append(words)
            return [" ".join(["Of", *words])]

        seen, self.world.model.responder = [], repeat
        await self.world.command(person, self.chance.choice(["scene end", "compact"]), channel)
        await self.world.settle()
        await self.world.run_periodic_task("recaps")
        self.world.model.responder = lambda request: ["Okay."]
        for words in filter(None, seen):
            [origin] = {self.ledger.origins[word].channel for word in words}
            self.check(" ".join(words), origin)

    async def restart(self, *_):
        await self.world.start()


@pytest.mark.parametrize("seed", first_is_quick(range(6)))
async def test_no_word_shows_where_it_must_not(world, seed):
    life = Life(world, seed)
    await life.live()

    assert life.seen_elsewhere > 10, "so little was shared that this proves nothing"
