"""Tells whether a question asks what went on in a period, as "summarise last week" does."""

import re
from dataclasses import dataclass, replace
from datetime import tzinfo

from bot.core.clock import DAY
from bot.core.timeparse.asked_period import find_asked_period, spelled_out
from bot.memory.recall.features import asks
from repositories.search.language import SearchLanguage
from repositories.search.records import SearchPeriod
from repositories.search.terms import fold, index_terms, words

LONGEST_QUESTION = 300
ASKS_FOR_A_SUMMARY = re.compile(
    fold(
        r"\b(?:summar[iy]\w*|recap|sum up|rundown|overview|digest|highlights|tl;?dr|catch (?:me|us) up"
        r"|fill (?:me|us) in|resum\w+|zusammen\w*|перескажи|итоги|сводк\w|резюм\w+)\b|सारांश|要約|まとめ|总结|總結"
    )
)
ASKS_WHAT = re.compile(
    fold(r"\b(?:what|whats|anything|any|que|was (?:ist|war|hab\w*|wurde|gab)|что|чем)\b|क्या|何|なに|どんな|什么|什麼")
)
ASKS_TO_BE_TOLD = re.compile(r"\b(?:tell|remind) (?:me|us)\b|教えて")
# Remarks on a summary, and questions about what one of the two who are talking did.
ASKS_FOR_NO_ACCOUNT = re.compile(
    r"\b(?:thanks|thank you|thx) for (?:the|that|your)\b|\b(?:don['’]?t|do not|no need to) (?:summar|recap)"
    r"|^\W*(?:nice|great|good|your|that) (?:summary|recap)\b"
    r"|\bwhat (?:did|have|was|were) (?:i|you)\b(?! (?:miss|guys|all|folks|people|lot))"
)
ASKS_WHAT_WAS_MISSED = re.compile(
    r"\b(?:i miss(?:ed)?|catch me up|fill me in|(?:while|since) i(?: was|['’]?ve been) (?:away|gone|out))\b"
    r"|(?:いない|留守の?)間|見逃し"
)
SENTENCE_END = re.compile(r"(?<=[a-z][.!?])\s+|(?<=\d[!?])\s+|\n")
HERE = re.compile(r"\b(?:in )?(?:this (?:channel|thread)|here)\b")
CHANNEL = re.compile(r"(?<!\w)#(?!\d+(?![\w-]))([^\s?!,.:;()]+)|\bin the (\S+) channel\b")
# Words that ask for an account of a period or say how to give it, and name no topic.
NO_TOPIC = frozenset(
    words(
        """happen happened happening happens go goes going went gone talk talked talking discuss discussed discussing
        discussion discussions say said chat chats chatted chatting conversation conversations message messages miss
        missed get got give tell remind remember know write make want like need let new news topic topics thing things
        stuff everything anything everyone everybody anyone people guys folks group server channel channels family
        important interesting main key big notable major quick quickly short brief briefly little whole bullet bullets
        point points sentence sentences line lines word words list one two three five ten away since far back exactly
        earlier top
        que paso ocurrio hablamos hablo dijo perdi de del el la lo los las en se me nos un una haz hazme dame por favor
        sobre o a os as do da no na um uma aconteceu rolou falamos conversamos gente faz faca
        was ist war los passiert geschah haben habe hat wir ich uber woruber gesprochen besprochen geredet verpasst
        fass fasse die der das den eine von mir uns bitte gib
        что чем о было произошло случилось мы я говорили обсуждали пропустил пропустила сделай дай пожалуйста кратко за
        क्या हुआ हुई था थी थे बात बातें हमने की का के में दो बताओ"""
    )
)
NO_TOPIC_UNSPACED = re.compile(
    r"[ぁ-ゖ]|会話|話題?|出来事|内容|チャット|教|願|起|簡単|皆|发生|發生|聊|我们|我們|一下|[了的事]"
)


@dataclass(frozen=True, slots=True)
class PeriodQuestion:
    """A question about all that was said in a period, perhaps in some channels."""

    period: SearchPeriod
    channels: tuple[str, ...]
    is_about_here: bool
    has_topic: bool  # it has further words, which a search may make use of
    is_since_last_visit: bool = False  # it names no period. `period` stands in if the asker has never spoken


def period_question(asked: str, language: SearchLanguage, now: int, zone: tzinfo) -> PeriodQuestion | None:
    """Read a question from which the bot's name has been removed. None if it is about something else."""
    if len(asked) > LONGEST_QUESTION:
        return None
    text = fold(asked).strip()
    sentences = SENTENCE_END.split(text)
    for sentence in sentences if len(sentences) > 1 else ():
        if question := _read(sentence, language, now, zone):
            others = text.replace(sentence, " ")
            return replace(question, has_topic=question.has_topic or _has_topic(others, language))
    return _read(text, language, now, zone) or _what_was_missed(text, language, now)


def _what_was_missed(text: str, language: SearchLanguage, now: int) -> PeriodQuestion | None:
    """Read a bare "what did I miss?". With any topic it is as likely to be about a list or a puzzle."""
    is_asking = ASKS_FOR_A_SUMMARY.search(text) or ASKS_WHAT.search(text)
    if not is_asking or not ASKS_WHAT_WAS_MISSED.search(text) or ASKS_FOR_NO_ACCOUNT.search(text):
        return None
    if _has_topic(ASKS_WHAT_WAS_MISSED.sub(" ", ASKS_FOR_A_SUMMARY.sub(" ", text)), language):
        return None
    channels = tuple("".join(each) for each in CHANNEL.findall(text))
    last_day = SearchPeriod(now - DAY, now)
    return PeriodQuestion(last_day, channels, bool(HERE.search(text)), has_topic=False, is_since_last_visit=True)


def _read(text: str, language: SearchLanguage, now: int, zone: tzinfo) -> PeriodQuestion | None:
    is_asking = ASKS_TO_BE_TOLD.search(text) or (ASKS_WHAT.search(text) and asks(text, language))
    if not (is_asking or ASKS_FOR_A_SUMMARY.search(text)) or ASKS_FOR_NO_ACCOUNT.search(text):
        return None
    text = spelled_out(text)
    if not (found := find_asked_period(text, now, zone)) or not 0 <= found.period.start <= now:
        return None
    before, after = text[: found.start], text[found.end :]
    has_topic = _has_topic(rest := f"{before} {after}", language)
    if has_topic and not _is_summary_of_it(before, after, language):
        return None
    channels = tuple("".join(each) for each in CHANNEL.findall(rest))
    return PeriodQuestion(found.period, channels, bool(HERE.search(rest)), has_topic)


def _is_summary_of_it(before: str, after: str, language: SearchLanguage) -> bool:
    """Whether the period itself is to be summed up, unlike in "summarise last year's budget"."""
    request = ASKS_FOR_A_SUMMARY.search(before)
    return bool(request and not _has_topic(before[request.end() :], language) and not re.match("['’]s", after))


def _has_topic(text: str, language: SearchLanguage) -> bool:
    for pattern in (CHANNEL, HERE, ASKS_FOR_A_SUMMARY, ASKS_WHAT, NO_TOPIC_UNSPACED):
        text = pattern.sub(" ", text)
    further = (word for word in words(text) if word not in NO_TOPIC and not (len(word) == 1 and word.isascii()))
    return bool(index_terms(" ".join(further), language))
