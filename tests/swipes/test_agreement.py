"""Whatever happens to replies, the chat, the database and the next prompt agree with a plain model of the rules."""

import itertools
import random
import re
from dataclasses import dataclass, field

import pytest

from tests.support.loopback import eventually
from tests.support.model import Calls, Cut, Gate, Refuses
from tests.support.tiers import first_is_quick

STEPS = 24
WORD = re.compile(r"\b[qrf]\d+\b")  # questions, replies and facts


@dataclass(eq=False)
class Version:
    words: list
    fact: str | None
    is_discarded: bool = False
    is_cut_short: bool = False
    followers: list = field(default_factory=list)  # the exchanges that a personal chat has hidden with it


@dataclass(eq=False)
class Exchange:
    asked: str | None  # None once the question is deleted
    question: object = None
    reply: object = None  # its first message
    versions: list = field(default_factory=list)
    active: Version | None = None
    is_hidden: bool = False


class Story:
    def __init__(self, world, seed, strategy, is_personal):
        self.world, self.random, self.strategy, self.is_personal = world, random.Random(seed), strategy, is_personal
        self.channel = world.discord.dm(world.ben) if is_personal else world.general
        self.admin = world.ben if is_personal else world.ada
        self.exchanges, self.numbers = [], itertools.count()

    async def step(self):
        actions = [self.send, self.send, self.restart]
        if in_reach := [each for each in self.exchanges if not each.is_hidden]:
            self.target = self.random.choice(in_reach[-3:])
            actions += [self.retry] * 4 + [self.swipe] * 4 + [self.edit, self.delete]
        await self.random.choice(actions)()
        await self.world.settle()

    async def send(self):
        exchange, before = Exchange(self.word("q")), len(self.channel.replies)

        def ask():
            exchange.question = self.world.discord.say(self.channel, self.world.ben, f"@bot {exchange.asked}")

        exchange.active = await self.write(ask)
        exchange.versions, exchange.reply = [exchange.active], self.channel.replies[before]
        self.exchanges.append(exchange)

    async def retry(self):
        exchange = self.target
        if not exchange.asked:
            return
        version = await self.write(lambda: self.click("↻"))
        has_followers = self.is_personal and any(self.followers_of(exchange))
        replaces = len(exchange.versions) == 1 and not exchange.active.words and not has_followers
        if version.words or replaces:
            exchange.versions = [version] if replaces else [*exchange.versions, version]
            self.turn_to(version)

    async def swipe(self):
        versions, step = self.target.versions, self.random.choice([-1, -1, 1])
        if 0 <= (position := versions.index(self.target.active) + step) < len(versions):
            click = self.click("◀" if step < 0 else "▶")
            await eventually(lambda: click.was_acknowledged)
            self.turn_to(versions[position])

    async def edit(self):
        if self.target.asked:
            self.target.asked = self.word("q")
            self.world.discord.edit(self.target.question, self.target.asked)
            await self.world.settle()
            if notices := [each for each in self.channel.replies if "Your edit changed" in each.text]:
                self.world.discord.delete(*notices)
            self.forget_facts()

    async def delete(self):
        if self.target.asked:
            self.world.discord.delete(self.target.question)
            self.target.asked = None
            self.forget_facts()

    async def restart(self):
        await self.world.start()

    async def write(self, begin):
        """Have the model succeed, fail early or late, be stopped, or be interrupted by a crash."""
        world, fact, requests = self.world, self.word("f"), len(self.world.model.requests)
        words = [self.word("r") for _ in range(self.random.choice([1, 1, 3]))]
        text = "\n\n".join(f"{word} {'x' * 1500 * (len(words) > 1)}." for word in words)
        saving = Calls("remember", {"text": fact})
        fate = self.random.choice(["sent", "sent", "refused", "cut", "stopped", "crashed"])
        ending = {"sent": [text], "refused": [Refuses(401)], "cut": [text, cutting := Gate(), Cut()]}
        world.model.will(saving)
        world.model.will(*ending.get(fate, [text, Gate()]))
        begin()
        await eventually(lambda: len(world.model.requests) == requests + 2)
        if fate in ("cut", "stopped", "crashed"):
            await eventually(lambda: words[-1] in self.writing().sink.text)
        cutting.opened.set()
        if fate == "stopped":
            world.discord.slash(self.channel, world.ben, "stop", {})
        if fate == "crashed":
            await world.kill()
            world.model.will(saving)
            world.model.will(text)
            await world.start()
        await world.settle()
        if fate in ("refused", "cut") and self.strategy != "keep_failed":
            return Version([], None, is_discarded=True)
        return Version([] if fate == "refused" else words, fact, is_cut_short=fate in ("cut", "stopped"))

    def writing(self):
        return self.world.bot.pipeline.replies.in_progress(f"discord:{self.channel.id}")

    def word(self, kind):
        return f"{kind}{next(self.numbers)}"

    def click(self, label):
        return self.world.discord.click(self.parts(self.target)[-1], label, self.admin)

    def parts(self, exchange):
        ids = self.world.query(
            f"""SELECT p.platform_id FROM reply_parts p JOIN turns t ON t.id = p.turn_id
                JOIN messages m ON m.seq = t.message_seq WHERE m.platform_id = '{exchange.reply.id}'
                ORDER BY position"""
        )
        return [next(each for each in self.channel.replies if each.id == part_id) for (part_id,) in ids]

    def followers_of(self, exchange):
        return [each for each in self.exchanges[self.exchanges.index(exchange) + 1 :] if not each.is_hidden]

    def turn_to(self, version):
        exchange = self.target
        if self.is_personal:
            exchange.active.followers = self.followers_of(exchange)
        for follower in exchange.active.followers:
            follower.is_hidden = True
        for follower in version.followers:
            follower.is_hidden = False
        exchange.active = version

    def forget_facts(self):
        for version in self.target.versions:
            version.fact = None

    async def check(self):
        world = self.world
        for exchange in self.exchanges:
            parts, count = self.parts(exchange), len(exchange.versions)
            assert WORD.findall(" ".join(part.text for part in parts)) == exchange.active.words
            labels = f"◀ {exchange.versions.index(exchange.active) + 1}/{count} ▶ ↻" if count > 1 else "↻"
            labels += " Continue" * exchange.active.is_cut_short
            assert [part.labels for part in parts] == [""] * (len(parts) - 1) + [labels]
        assert sum(len(self.parts(each)) for each in self.exchanges) == len(self.channel.replies)

        live = [each for each in self.exchanges if not each.is_hidden and not each.active.is_discarded]
        said = [word for each in live for word in (each.asked, *each.active.words) if word]
        stored = world.query("SELECT text FROM messages WHERE hidden_by IS NULL ORDER BY sent_at, seq")
        assert WORD.findall(" ".join(text for (text,) in stored)) == said
        assert world.query("SELECT id FROM turns WHERE finished_at IS NULL") == []

        probe = await world.say(world.ben, "@bot and now?", self.channel)
        prompt = "\n".join(message["content"] for message in world.model.last.messages[1:])
        fact_line = re.compile(r"^- \([0-9a-f]{6}\)(.*)", re.MULTILINE)  # its id may look like one of our words
        assert WORD.findall(fact_line.sub("", prompt)) == said
        facts = " ".join(fact_line.findall(prompt))
        assert set(WORD.findall(facts)) == {each.active.fact for each in live} - {None}
        world.discord.delete(self.channel.replies[-1])
        world.discord.delete(probe)
        await world.settle()


@pytest.mark.parametrize("is_personal", [False, True], ids=["shared", "personal"])
@pytest.mark.parametrize("strategy", first_is_quick(["keep_failed", "delete_failed", "add_on_success"]))
async def test_the_chat_the_database_and_the_next_prompt_always_agree(world, strategy, is_personal):
    story = Story(world, f"{strategy} {is_personal}", strategy, is_personal)
    for key, value in {"failure_strategy": strategy, "context_tokens": "200000"}.items():
        await world.command(story.admin, "config set", story.channel, key=key, value=value)
    for _ in range(STEPS):
        await story.step()
        await story.check()
