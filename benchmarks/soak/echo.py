"""A model that repeats the tags that it was shown, and notes any prompt that mixes groups."""

import asyncio
import re
from random import Random

from benchmarks.soak.crowd import TAG
from tests.support.model import Calls, FakeModel, Gate, Request

WHOLE_REPLY = re.compile(r"Answer (\d+) is about .* and ends here\.")
REMEMBERS = 0.05  # of the replies
LONGEST_PAUSE_SECONDS = 2


class Echo:
    def __init__(self, model: FakeModel, random: Random) -> None:
        self._model, self._random = model, random
        self.shown: list[set[str]] = []  # the tags in each prompt
        self.mixed: list[list[str]] = []
        self.hangs_left = 0
        model.responder = self._respond

    def _respond(self, request: Request) -> list[object]:
        self._model.requests.clear()
        found = list(TAG.finditer(request.text))
        self.shown.append({each[0] for each in found})
        if len({each[1] for each in found}) > 1:
            self.mixed.append(sorted(self.shown[-1]))
        last = found[-1][0] if found else "nothing"
        if not request.tools:  # background work
            return [f'{{"facts": [], "about": "{last}"}}']
        if not request.results and self._random.random() < REMEMBERS:
            return [Calls("remember", {"text": f"Someone asked about {last}"})]
        steps = [f"Answer {len(self.shown) - 1} is about {last} ", self._pause(), "and ends here."]
        if self.hangs_left:
            self.hangs_left -= 1
            steps.insert(self._random.randrange(2), Gate())
        return steps

    def _pause(self) -> Gate:
        gate = Gate()
        asyncio.get_running_loop().call_later(self._random.uniform(0, LONGEST_PAUSE_SECONDS), gate.opened.set)
        return gate
