"""Seeded chat of any length. As in real language, the nth most common word is used about 1/n as often as the first."""

import itertools
import random
from collections.abc import Iterator
from datetime import UTC

from benchmarks.recall.groups import said
from bot.core.clock import DAY, to_datetime
from repositories.records import NewMessage
from repositories.search.word_lists import STOP_WORDS

VOCABULARY = 50_000
COMMONEST = 100  # these are stop words, and half of all that is said
CONVERSATIONS = [f"channel{number}" for number in range(10)]
START, SPAN = 1_600_000_000_000, 5 * 365 * DAY
SYLLABLES = [consonant + vowel for consonant in "bdfgkmnprtvz" for vowel in "aiou"]


def _zipf(count: int) -> list[float]:
    return list(itertools.accumulate(1 / rank for rank in range(1, count + 1)))


class Chatter:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        made_up = ["".join(parts) for parts in itertools.product(SYLLABLES, repeat=3)]
        random.Random(0).shuffle(made_up)
        self._words = sorted(STOP_WORDS)[:COMMONEST] + made_up[: VOCABULARY - COMMONEST]
        self._speakers = [word.title() for word in made_up[-200:]]
        self._word_odds, self._speaker_odds = _zipf(VOCABULARY), _zipf(len(self._speakers))

    def messages(self, count: int) -> Iterator[NewMessage]:
        for number in range(count):
            text = self._sentence(1 + int(self._random.expovariate(1 / 11))) + self._random.choice("...?")
            conversation = self._random.choice(CONVERSATIONS)
            yield said(conversation, str(number), self._speaker(), text, START + SPAN * number // count)

    def question(self) -> str:
        """Half name a speaker, and a fifth a month."""
        about = self._sentence(self._random.randint(4, 14))
        who = self._speaker() if self._random.random() < 0.5 else "we"
        month = to_datetime(START + self._random.randrange(SPAN), UTC)
        when = f" in {month:%B %Y}" if self._random.random() < 0.2 else ""
        return f"What did {who} say about {about}{when}?"

    def _sentence(self, length: int) -> str:
        return " ".join(self._random.choices(self._words, cum_weights=self._word_odds, k=length))

    def _speaker(self) -> str:
        return self._random.choices(self._speakers, cum_weights=self._speaker_odds)[0]
