"""Reads the format of LoCoMo (Maharana et al., 2024): long conversations, and questions with their evidence."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchmarks.recall.groups import said
from bot.core.clock import SECOND, to_milliseconds
from repositories.records import NewMessage

CONVERSATION = "chat"
CATEGORIES = {1: "several facts", 2: "time", 3: "inference", 4: "one fact"}  # the fifth has no answers
TURN_PAUSE = 30 * SECOND  # only sessions are dated


@dataclass(frozen=True)
class Question:
    text: str
    category: str
    evidence: frozenset[str]


@dataclass(frozen=True)
class Sample:
    messages: list[NewMessage]
    questions: list[Question]


def read_samples(path: Path, with_captions: bool) -> list[Sample]:
    return [_sample(each, with_captions) for each in json.loads(path.read_bytes())]


def _sample(raw: dict[str, Any], with_captions: bool) -> Sample:
    conversation, messages = raw["conversation"], []
    for session in filter(re.compile(r"session_\d+").fullmatch, conversation):
        start = datetime.strptime(conversation[f"{session}_date_time"], "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        for number, turn in enumerate(conversation[session]):
            caption = f"\n[image: {turn['blip_caption']}]" if with_captions and "blip_caption" in turn else ""
            sent_at = to_milliseconds(start) + number * TURN_PAUSE
            messages.append(said(CONVERSATION, turn["dia_id"], turn["speaker"], turn["text"] + caption, sent_at))
    known = frozenset(message.platform_id for message in messages)
    questions = [
        Question(each["question"], CATEGORIES[each["category"]], evidence)
        for each in raw["qa"]
        if each["category"] in CATEGORIES and (evidence := known & set(re.findall(r"D\d+:\d+", str(each["evidence"]))))
    ]
    return Sample(messages, questions)
