"""Tells from a line's wording whether it asks, requests or objects, or only thanks.

All languages are tried at once, since a new group has not shown its own yet.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import regex

from bot.memory.recall.cues import Cue
from repositories.search.terms import fold

QUESTION_MARK = r"[?？¿](?![\w&]+=)"  # not that of a link
WHOLE_ROOM = r"(?:everyone|here|room|all)\b"  # after an at sign


@dataclass(frozen=True)
class _Words:
    """Each field holds regular expressions that spaces set apart. `_` stands for a space, and accents do not count."""

    lead_ins: str = ""  # may come before the word that begins a question or request
    continuations: str = ""
    question_starts: str = ""
    request_starts: str = ""
    requests: str = ""
    objection_starts: str = ""
    objections: str = ""
    assents: str = ""
    thanks: str = ""
    exclamations: str = ""  # want no answer, whatever they look like
    everyone: str = ""
    anything_else: str = ""  # makes the bot's last question a courtesy


_SPACED = (
    _Words(
        lead_ins="ok(?:ay)? oh ah h?m+ well so now then also just actually wait sorry hey hi yes yeah yep right",
        continuations="and but or what_about how_about what_if",
        question_starts="""wh(?:at|ere|o)'?s? when which how why any_(?:idea|other|way)s?
            (?:can|could|would|will|should|shall|do|did|are|have)_(?:you|u|i|we|they)
            (?:is|does)_(?:it|that|this|there)""",
        request_starts=r"""make change move cancel add remove delete set remind tell show give explain translate list
            summari[sz]e rewrite write shorten expand elaborate continue repeat try use find search check send draw
            put help go_on keep_going do_(?:it|that|the_same) (?:one|some)_more another
            (?:a_(?:bit|little)_|much_|even_)?(?:more|less|shorter|longer|simpler|earlier|again)
            in_\w+\W*$ as_an?_(?:list|table|poem) i_(?:need|want|wanted|would_like) i'd_(?:like|rather|prefer)""",
        requests="please pls plz instead",
        objection_starts="""no(?!_idea) nope nah not(?!_sure) wrong still but because
            (?:it|that)_(?:says|said|shows|gives)""",
        objections=r"""i_meant? (?:do|does|did|is|was|ca|could|wo|have|has)n'?t(?!_know\W*$) cannot wrong errors?
            fail(?:s|ed) (?:do|does|did|is|am|it'?s|that'?s|i'?m)_not nothing(?=\W*$|_(?:happen|change|work|show))
            already (?:i|i'?ve)_(?:tried|did) same_(?:thing|problem)""",
        assents="yes yeah yep yup sure ok(?:ay)?",
        thanks="thanks?(?:_you|_u)? thx ty tysm tnx cheers",
        exclamations=r"""lol lmao (?:ha|he){2,}h? cool nice great perfect awesome wow got_it i_see bye good_night
            no_(?:problem|worries|way) not_bad (?:i_)?can'?t_(?:wait|believe_.*) never_?mind what_an?_.* makes?_sense
            how_(?:nice|cool|funny|sweet)""",
        everyone="any_?(?:one|body) some(?:one|body)_(?:here|else) guys folks y'?all you_all any_of_you",
        anything_else="anything_else",
    ),
    _Words(  # Spanish and Portuguese
        lead_ins="vale bueno pues ahora entonces oye sí bom então agora sim",
        continuations="y pero e mas",
        question_starts="cuándo dónde cuál cuánto por_qué puedes podrías onde qual quanto pode",
        request_starts=r"""haz\w* cambia\w* pon(?:lo|la)? dime dame explica\w* traduce\w* resume\w* añade recuérdame
            sigue otr[oa] (?:más|menos)_\w+ e[nm]_\w+\W*$ faz faça muda mude coloca traduz\w* continua outr[oa]
            mais_\w+ me_(?:diz|dá|lembra|explica)""",
        requests="por_favor porfa",
        objection_starts="não",
        objections="quise_decir me_refería quis_dizer",
        assents="sí sim vale claro dale",
        thanks="(?:muchas_)?gracias (?:muito_)?obrigad[oa] valeu",
        exclamations="(?:ja){2,} k{3,} genial perfecto perfeito legal ótimo",
        everyone="alguien chicos alguém galera pessoal",
        anything_else="algo_más mais_alguma_coisa algo_mais",
    ),
    _Words(  # German
        lead_ins="ja jetzt dann gut",
        continuations="und aber oder",
        question_starts="wann wo wer warum wieso welche[mnrs]? kannst_du",
        request_starts=r"""mach änder[en]? verschiebe? erkläre? übersetze? zeige? gib sag schreibe? erinnere? weiter
            nochmal noch_ein\w* (?:etwas_)?(?:kürzer|länger|einfacher|genauer) auf_\w+\W*$""",
        requests="bitte",
        objection_starts="nein falsch",
        objections="ich_meinte (?:geht|stimmt|funktioniert|klappt)_nicht",
        assents="ja gerne?",
        thanks="danke(?:_?schön)? vielen_dank",
        exclamations="super toll prima alles_klar",
        everyone="jemand leute",
        anything_else="noch_etwas sonst_noch",
    ),
    _Words(  # Russian
        lead_ins="ок да ну теперь тогда ладно",
        continuations="а и но или",
        question_starts="когда где кто почему зачем сколько можешь",
        request_starts=r"""(?:сделай|измени|перенеси|отмени|добавь|напомни|скажи|расскажи|покажи|объясни|переведи)(?:те)?
            напиши продолжай давай ещё (?:по)?(?:короче|подробнее|проще)\W*$ по-\w+ски на_\w+ском""",
        requests="пожалуйста",
        objection_starts="нет неверно",
        objections="имела?_в_виду не_(?:работает|то|так|получается)",
        assents="да ага ок давай",
        thanks="спасибо спс благодарю",
        exclamations="а?(?:ха){2,} круто класс отлично понятно",
        everyone="кто-нибудь ребята народ",
        anything_else="(?:что|чем)-(?:то|нибудь)_ещё",
    ),
    _Words(  # Hindi, also in Latin letters. Its verbs come last
        lead_ins="अच्छा अब तो achha acha ab",
        continuations="और लेकिन aur lekin",
        question_starts="क्या कब कहाँ क्यों kya kab kahan kyun",
        requests=r"कृपया करो कीजिए बताओ बताइए समझाओ लिखो कर_दो ^\w+_में\W*$ karo batao samjhao kar_do",
        objection_starts="नहीं गलत nahi galat",
        objections="मेरा_मतलब mera_matlab",
        assents="हाँ जी haan",
        thanks="धन्यवाद शुक्रिया shukriya dhanyavaad",
        exclamations="बढ़िया वाह",
        everyone="दोस्तों",
        anything_else="और_कुछ कुछ_और",
    ),
    _Words(thanks="merci grazie bedankt"),  # French, Italian and Dutch
)
# Japanese and Chinese have no spaces between words, so these count anywhere.
_UNSPACED = _Words(
    continuations="^(?:じゃあ|では|それと|あと、|那)",
    question_starts="(?:[でま]すか|っけ|吗|嗎|呢)[。!]*$",
    requests="""ください お願い おねがい ^もっと ^もう(?:少し|一度|一回)
        (?:して|教えて|続けて|変えて|短く|詳しく|語で)[。!]*$ ^[请請] 帮我 改成""",
    objection_starts="^(?:いいえ|いや、|不对|不是)",
    objections="違う 違います じゃなくて できない 動かない",
    assents="^(?:はい|うん|好)",
    thanks=r"(?:どうも)?ありがと\p{Hiragana}* 谢谢 謝謝",
    exclamations="なるほど いいね 了解 笑 哈哈+",
    everyone="みんな 皆さん 誰か 大家",
    anything_else="[他ほ]か?に[も何]",
)


@dataclass(frozen=True, slots=True)
class Wording:
    """The cues by which a line that does not call the bot is judged."""

    question: Cue
    asks_back: Cue  # for the bot's own words, which are punctuated
    continuation: Cue
    request: Cue
    objection: Cue
    assent: Cue
    thanks: Cue
    only_exclaims: Cue
    to_everyone: Cue
    anything_else: Cue
    lead_in: regex.Pattern[str]


@functools.cache
def wording() -> Wording:
    def any_of(field: Callable[[_Words], str], *among: _Words) -> str:
        choices = " ".join(map(field, among)).split()
        folded = (regex.sub(r"\P{ASCII}+", lambda letters: fold(letters[0]), each) for each in choices)
        return f"(?:{'|'.join(folded).replace('_', ' ') or '(?!)'})".replace("'", "['’]")

    def anywhere(field: Callable[[_Words], str]) -> str:
        return rf"(?:\b{any_of(field, *_SPACED)}\b|{any_of(field, _UNSPACED)})"

    def first(field: Callable[[_Words], str], after: str) -> str:
        return rf"(?:{after}{any_of(field, *_SPACED)}(?![\w'’])|{any_of(field, _UNSPACED)})"

    def cue(*patterns: str) -> Cue:
        return Cue(regex.compile("|".join(patterns)))

    pleasantry = anywhere(lambda each: f"{each.thanks} {each.exclamations}")
    filler = rf"(?:{pleasantry}|{anywhere(lambda each: each.lead_ins)})"
    lead_in = rf"^\W*+(?:{filler}\W*+){{0,3}}+"
    opening = rf"{lead_in}(?:{any_of(lambda each: each.continuations, *_SPACED)}\W++(?:{filler}\W++)?)?"
    return Wording(
        question=cue(QUESTION_MARK, first(lambda each: each.question_starts, opening)),
        asks_back=cue(QUESTION_MARK, any_of(lambda each: each.question_starts, _UNSPACED)),
        continuation=cue(first(lambda each: each.continuations, lead_in)),
        request=cue(first(lambda each: each.request_starts, opening), anywhere(lambda each: each.requests)),
        objection=cue(first(lambda each: each.objection_starts, lead_in), anywhere(lambda each: each.objections)),
        assent=cue(first(lambda each: each.assents, r"^\W*")),
        thanks=cue(anywhere(lambda each: each.thanks)),
        only_exclaims=cue(rf"^[^\w?？]*+(?:{filler}[^\w?？]*+){{0,6}}$"),
        to_everyone=cue(anywhere(lambda each: each.everyone), rf"@{WHOLE_ROOM}"),
        anything_else=cue(anywhere(lambda each: each.anything_else)),
        lead_in=regex.compile(lead_in),
    )
