"""Has the model pick facts and events out of a batch of chatter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from bot.config.chat import CONTEXT_TOKENS, REPLY_TOKENS, zone_of
from bot.config.memory import EXTRACTION, FACT_LENGTH, FACT_LIMIT
from bot.config.setting import Settings
from bot.core.log import Log
from bot.core.model_output.reasoning import without_reasoning
from bot.core.prompt import PromptMessage, clip, estimate_tokens, fitting
from bot.core.transcript import TranscriptRenderer, indent, one_line
from bot.memory.editor import belongs_to, find_duplicate
from bot.memory.facts import describe, most_relevant
from bot.memory.member_names import members_named
from bot.providers.model import LanguageModel, ModelRequest
from locales import Refusal, Texts
from repositories.audience.predicate import Audience
from repositories.memory.facts import Fact, NewFact
from repositories.names import only_match
from repositories.provenance import Provenance
from repositories.records import AuthorKind, Member, Message
from repositories.search.language import SearchLanguage
from repositories.storage import GroupStore
from repositories.work.jobs import MessageBatch

log = Log(__name__)
MESSAGES_SHARE, KNOWN_FACTS_SHARE = 0.5, 0.15  # of the prompt's budget
LONGEST_MESSAGE_TOKENS = 300
MOST_FINDINGS = 20


class UnreadableFactsAnswer(Exception):
    """Raised when the model's answer to a request for facts is not in the format that was asked for."""


class _Finding(BaseModel):
    text: str
    sources: list[int]
    about: str | None = None
    replaces: str | None = None


class _Findings(BaseModel):
    facts: list[_Finding]


@dataclass(frozen=True)
class FactExtractor:
    """Extracts and saves the facts in one batch. A batch is of one conversation, so no fact mixes origins."""

    store: GroupStore
    settings: Settings
    texts: Texts
    bot_name: str
    batch: MessageBatch

    async def run(self, model: LanguageModel) -> Message:
        """Return the last message that was dealt with. Raises `ModelError` or `UnreadableFactsAnswer`."""
        await model.refresh()
        budget = min(self.settings[CONTEXT_TOKENS], model.context_tokens or self.settings[CONTEXT_TOKENS])
        transcript = TranscriptRenderer(self.bot_name, zone_of(self.settings), self.texts)
        lines = [self._line(number, message, transcript) for number, message in enumerate(self.batch.messages, 1)]
        lines = fitting(lines, int(budget * MESSAGES_SHARE)) or lines[:1]
        messages = self.batch.messages[: len(lines)]
        if any(message.author.kind is AuthorKind.PERSON for message in messages):
            audience = await self.store.audiences.of(messages[0].conversation_id)
            known = await self.store.facts.current(audience, self.batch.sharing)
            request = self._request(lines, known, await self.store.index.language(), budget)
            answer = await model.complete(request, lambda _: None)
            findings = _parse(answer.text)
            people = await self._subjects(findings[:MOST_FINDINGS], messages, transcript, audience)
            usable = [
                fact for each in findings[:MOST_FINDINGS] if (fact := self._new_fact(each, messages, known, people))
            ]
            if len(usable) < len(findings):  # too many, too long, or with no source
                log.warning(
                    "findings_dropped", conversation=messages[0].conversation_id, count=len(findings) - len(usable)
                )
            for fact in usable:
                await self._save(fact)
        return messages[-1]

    def _line(self, number: int, message: Message, transcript: TranscriptRenderer) -> str:
        text = indent(clip(message.text, LONGEST_MESSAGE_TOKENS))
        return f"[{number}, {transcript.day(message.sent_at)}] {transcript.label(message.author)}: {text}"

    def _request(
        self, lines: Sequence[str], known: Sequence[Fact], language: SearchLanguage, budget: int
    ) -> ModelRequest:
        zone = zone_of(self.settings)
        # The query keeps only its last words, so each message is its own query.
        related = dict.fromkeys(fact for line in lines for fact in most_relevant(known, line, language)[:3])
        described = [describe(fact, self.texts, zone) for fact in {**related, **dict.fromkeys(reversed(known))}]
        facts = "\n".join(fitting(described, int(budget * KNOWN_FACTS_SHARE)))
        task = self.texts("memory.extraction.task", name=self.bot_name, length=self.settings[FACT_LENGTH])
        material = self.texts("memory.extraction.material", facts=facts, messages="\n".join(lines))
        room_left = budget - estimate_tokens(task + material)
        prompt = [PromptMessage("system", task), PromptMessage("user", material)]
        return ModelRequest(prompt, max(min(self.settings[REPLY_TOKENS], room_left), LONGEST_MESSAGE_TOKENS))

    async def _subjects(
        self,
        findings: Sequence[_Finding],
        messages: Sequence[Message],
        transcript: TranscriptRenderer,
        audience: Audience,
    ) -> dict[str, Member]:
        """The members by the names that the findings give. One may be about someone who did not speak in this batch."""
        speakers = list({message.author for message in messages if message.author.kind is AuthorKind.PERSON})
        subjects = {}
        for name in {finding.about for finding in findings if finding.about}:
            speaker = only_match(name, speakers, transcript.label)
            if len(named := [speaker] if speaker else await members_named(self.store, audience, name)) == 1:
                subjects[name] = named[0]
        return subjects

    def _new_fact(
        self, finding: _Finding, messages: Sequence[Message], known: Sequence[Fact], people: Mapping[str, Member]
    ) -> NewFact | None:
        sources = tuple(message for number, message in enumerate(messages, 1) if number in finding.sources)
        spoken, text = [source for source in sources if source.author.kind is AuthorKind.PERSON], one_line(finding.text)
        if not spoken or not 0 < len(text) <= self.settings[FACT_LENGTH]:
            return None
        old = next((fact for fact in known if fact.id == finding.replaces), None)
        subject = (old.subject if old else None) or people.get(finding.about or "")
        said = next((source for source in spoken if source.author == subject), spoken[-1])
        is_held = self.settings[EXTRACTION] == "review" or (
            old is not None and not self._may_supersede(old, said.author)
        )
        provenance = Provenance(said.conversation_id, said.author, said.sent_at, sources)
        return NewFact(text, subject, provenance, old, is_extracted=True, is_pending=is_held)

    def _may_supersede(self, old: Fact, speaker: Member) -> bool:
        """A speaker may replace their own facts, and extracted ones about the group. The rest needs an admin."""
        return belongs_to(old, speaker) or (old.is_extracted and old.subject is None)

    async def _save(self, fact: NewFact) -> None:
        audience = await self.store.audiences.of(fact.provenance.conversation_id)
        known = [*await self.store.facts.current(audience), *await self.store.facts.pending(audience)]
        if find_duplicate(known, fact.text, fact.subject, fact.provenance.author):
            return
        try:
            await self.store.facts.add(fact, self.settings[FACT_LIMIT])
        except Refusal as refusal:
            log.warning("fact_not_extracted", conversation=audience.conversation_id, reason=refusal.key)


def _parse(answer: str) -> list[_Finding]:
    text = without_reasoning(answer)
    try:
        return _Findings.model_validate_json(text[text.find("{") : text.rfind("}") + 1]).facts
    except ValidationError:
        raise UnreadableFactsAnswer from None
