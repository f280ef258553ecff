"""Tells whether a question asks what went on in a period, as "summarise last week" does."""

import re
from dataclasses import dataclass
from datetime import tzinfo

from bot.core.timeparse.past import extract_period, parse_past_time
from bot.memory.recall.features import asks
from repositories.search.language import SearchLanguage
from repositories.search.shortlist import SearchPeriod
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
RIGHT_BEFORE_THE_PERIOD = re.compile(
    rf"(?:{ASKS_FOR_A_SUMMARY.pattern})(?: of| on| the)*  (?!['’]s)"
)  # once that is cut
LAST_HOURS = re.compile(r"\b(?:last|past) (?:\w+ )?hours?\b")
HERE = re.compile(r"\b(?:in )?(?:this (?:channel|thread)|here)\b")
CHANNEL = re.compile(r"(?<!\w)#([^\s?!,.]+)")
# Words that ask for an account of a period or say how to give it, and name no topic.
NO_TOPIC = frozenset(
    words(
        """happen happened happening happens go goes going went gone talk talked talking discuss discussed discussing
        discussion discussions say said chat chats chatted chatting conversation conversations message messages miss
        missed get got give tell remind remember know write make want like need let new news topic topics thing things
        stuff everything anything everyone everybody anyone people guys folks group server channel channels family
        important interesting main key big notable major quick quickly short brief briefly little whole bullet bullets
        point points sentence sentences line lines word words list one two three five ten away since far back exactly
        que paso ocurrio hablamos hablo dijo perdi de del el la lo los las en se me nos un una haz hazme dame por favor
        sobre o a os as do da no na um uma aconteceu rolou falamos conversamos gente faz faca
        was ist war los passiert geschah haben habe hat wir ich uber woruber gesprochen besprochen geredet verpasst
        fass fasse die der das den eine von mir uns bitte gib
        что чем о было произошло случилось мы я говорили обсуждали пропустил пропустила сделай дай пожалуйста кратко за
        क्या हुआ हुई था थी थे बात बातें हमने की का के में दो बताओ"""
    )
)
NO_TOPIC_UNSPACED = re.compile(
    r"[ぁ-ゖ]|会話|話題?|出来事|内容|チャット|教|起|簡単|皆|发生|發生|聊|我们|我們|一下|[了的事]"
)


@dataclass(frozen=True, slots=True)
class PeriodQuestion:
    """A question about all that was said in a period, perhaps in one place."""

    period: SearchPeriod
    channel: str  # empty: it names none
    is_about_here: bool
    has_topic: bool  # it has further words, which a search may make use of


def period_question(asked: str, language: SearchLanguage, now: int, zone: tzinfo) -> PeriodQuestion | None:
    """Read a question from which the bot's name has been removed. None if it is about something else."""
    if len(asked) > LONGEST_QUESTION:
        return None
    text = fold(asked).strip()
    wants_summary = ASKS_FOR_A_SUMMARY.search(text)
    if not (wants_summary or ASKS_TO_BE_TOLD.search(text) or (ASKS_WHAT.search(text) and asks(text, language))):
        return None
    period, rest = extract_period(text, now, zone)
    if not period and (hours := LAST_HOURS.search(text)) and (since := parse_past_time(f"the {hours[0]}", now, zone)):
        period, rest = SearchPeriod(since, now), text.replace(hours[0], " ")
    if not period or not 0 <= period.start <= now:
        return None
    is_summary_of_it = RIGHT_BEFORE_THE_PERIOD.search(rest)
    channel, is_about_here = CHANNEL.search(rest), bool(HERE.search(rest))
    for pattern in (CHANNEL, HERE, ASKS_FOR_A_SUMMARY, ASKS_WHAT, NO_TOPIC_UNSPACED):
        rest = pattern.sub(" ", rest)
    further = (word for word in words(rest) if word not in NO_TOPIC and not (len(word) == 1 and word.isascii()))
    has_topic = bool(index_terms(" ".join(further), language))
    if has_topic and not is_summary_of_it:
        return None
    return PeriodQuestion(period, channel[1] if channel else "", is_about_here, has_topic)
