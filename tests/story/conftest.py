"""A model that recaps by keeping every word in capitals, so a test can tell just what a recap was made of."""

import asyncio
import re

import pytest

from repositories.records import SELF_ID, AdmissionVerdict, AuthorKind, Disposition, Member, NewMessage

KEYWORD = re.compile(r"\b[A-Z]{3,}\d*\b")
TASKS = {"Recap this": "passage", "Merge these": "merge", "These are numbered": "break"}


def recap_in(turn):
    """Its lines are indented."""
    found = re.search(r"\[The story so far.*\]((?:\n .*)*)", turn.text)
    return found[1] if found else ""


def task_of(request):
    return next((task for opening, task in TASKS.items() if request.system.startswith(opening)), None)


def keywords(text):
    return list(dict.fromkeys(KEYWORD.findall(text)))


class Tale:
    def __init__(self, world):
        self.world, self.channel = world, world.general
        self.padding = ""  # what the model adds to a passage's recap
        world.model.responder = self._respond

    def _respond(self, request):
        if not (task := task_of(request)):
            return ["Okay."]
        material = request.messages[-1]["content"]
        if task == "break":
            return [next(iter(re.findall(r"\[(\d+)\] \w+: meanwhile", material)), "0")]
        return [f"Of {' '.join(keywords(material))}. {self.padding if task == 'passage' else ''}"]

    @property
    def calls(self):
        return [task for request in self.world.model.requests if (task := task_of(request))]

    async def tell(self, *lines, author=None):
        return [await self.world.say(author or self.world.ben, line, self.channel) for line in lines]

    async def pour(self, lines, rule="not_addressed"):
        """Many messages at once, every other one the bot's."""
        [(group_id, conversation_id)] = self.world.query("SELECT DISTINCT group_id, conversation_id FROM messages")
        authors = [Member(f"discord:{self.world.ben.id}", "Ben"), Member(SELF_ID, "Kith", AuthorKind.SELF)]
        verdict, discord = AdmissionVerdict(Disposition.NOT_ADDRESSED, rule), self.world.discord
        messages = [
            NewMessage(
                conversation_id, str(discord.snowflake()), authors[number % 2], line, self.world.clock(), verdict
            )
            for number, line in enumerate(lines)
        ]
        await asyncio.gather(*map(self.world.storage.group(group_id).timeline.append, messages))

    async def command(self, command, /, user=None, **options):
        return (await self.world.command(user or self.world.ben, command, self.channel, **options)).text

    async def swipe(self, command, **options):
        await self.command(command, **options)
        await self.world.settle()

    async def work(self):
        await self.world.run_periodic_task("recaps")

    async def scene(self, *lines, **options):
        said = await self.tell(*lines)
        await self.command("scene end", **options)
        await self.work()
        return said

    async def recap(self):
        """What the next prompt has in the running recap."""
        await self.world.prompt(self.channel)
        return self.last_recap

    @property
    def last_recap(self):
        turn = next(request for request in reversed(self.world.model.requests) if not task_of(request))
        return recap_in(turn)

    @property
    def stored(self):
        return " ".join(text for (text,) in self.world.query("SELECT text FROM recaps"))


@pytest.fixture
def tale(world):
    return Tale(world)
