"""Writes LaTeX formulas in plain signs, since no chat renders them. One that is not understood stays as it is."""

import re
from html.entities import html5

from bot.core.formatting.code_blocks import mask_code

ENVIRONMENT = r"\{(?:align|aligned|equation|gather|gathered|split)\*?\}"  # those that only arrange lines
FORMULA = re.compile(
    r"\\\((?P<inline>(?:(?!\\\().)+?)\\\)"
    r"|\\\[(?!\w+\\\])(?P<display>(?:(?!\\\[).)+?)\\\]"  # but not \[1\]
    r"|(?<!\$)\$\$(?!\$)(?P<block>.+?)\$\$(?!\$)"
    r"|(?<![\w$\\])\$(?P<dollars>(?!\s|\d+-\d+\$)(?:\\.|[^$\n\\])+?(?<!\s))\$(?![A-Za-z0-9])"
    r"|(?<![\w$\\])\$ (?=[^$\n]*(?:\\[A-Za-z]|\w\^))(?P<spaced>[^$\n]+) \$(?![A-Za-z0-9])"
    r"|(?<![\w\\])(?P<bare>\\(?:[dt]?frac|sqrt|boxed)(?:\{(?:[^{}]|\{[^{}]*\})*\})+)"
    rf"|(?<!\$)\\begin{ENVIRONMENT}(?P<environment>(?:(?!\\begin).)+?)\\end{ENVIRONMENT}",
    re.DOTALL,
)
LAYOUT = re.compile(rf"\\(?:begin|end){ENVIRONMENT}|(?<!\\)&|\\(?:left|right)\.")
UNCLOSED = re.compile(r"(?:\\[(\[]|\\begin|\$\$|\$\\)[^$]{0,300}\Z|\$[^$\n]{0,80}[\\^][^$\n]{0,200}\Z|\\\Z|\$\Z")
# Prices, shell variables and escaped brackets use the same delimiters.
COMMAND = re.compile(r"\\[A-Za-z%]")
RELATION_OR_SCRIPT = re.compile(r"[\^_=<>].*(?:[\w)}\]!'|]|\^[-+*])\s*\Z", re.DOTALL)
SHORT_EXPRESSION = re.compile(r"(?!.*(?:[a-z]{3}| [a-z]{2} ))[-+*/.,:!'|()\sA-Za-z0-9]*[A-Za-z0-9)!'|]\s*", re.DOTALL)
FACTOR = re.compile(r"[\w(^]|\\(?:left|pi|sqrt|[dt]?frac)")
TOKEN = re.compile(r"_[a-z]{3,}|\\[A-Za-z]+|\\.|.", re.DOTALL)  # an underscore before a word lowers nothing
# HTML's entities have most of LaTeX's names. These are the ones that it lacks, or means otherwise.
SIGNS = {
    "to": "→",
    "gets": "←",
    "implies": "⇒",
    "iff": "⇔",
    "infty": "∞",
    "partial": "∂",
    "exists": "∃",
    "neg": "¬",
    "cdot": "·",
    "circ": "∘",
    "degree": "°",
    "neq": "≠",
    "bmod": "mod",
    "land": "∧",
    "lor": "∨",
    "star": "⋆",
    "prime": "′",
    **dict.fromkeys(("dots", "ldots", "cdots"), "…"),
    **dict.fromkeys(("quad", "qquad", ",", ";", ":", " "), " "),
    **dict.fromkeys(("left", "right", "big", "Big", "bigl", "bigr", "displaystyle", "limits", "!"), ""),
    **{sign: sign for sign in "%$&#_{}"},
    "\\": "\n",
    "|": "‖",
    "lvert": "|",
    "rvert": "|",
}
FUNCTION = re.compile("(?:arc)?(?:sin|cos|tan)h?|cot|sec|csc|log|ln|exp|lim|min|max|det|gcd")
ROOTS = {"[3]": "∛", "[4]": "∜"}
STYLES = frozenset({"text", "textbf", "textit", "mathrm", "mathbf", "mathit", "mathcal", "operatorname", "boxed"})
ACCENTS = {"bar": "\u0304", "overline": "\u0305", "hat": "\u0302", "vec": "\u20d7", "dot": "\u0307", "tilde": "\u0303"}
RAISED = dict(zip("0123456789+-=()ni∘′", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ⁿⁱ°′", strict=True))
LOWERED = dict(zip("0123456789+-=()aeijknx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑᵢⱼₖₙₓ", strict=True))
MATH_SIGN = re.compile("[\u0370-\u03ff\u2100-\u2aff±×÷<>]")  # Greek, and the blocks of symbols
ATOM = re.compile(r"[\d.,]+|[^\W\d_][⁰-₟²³¹]*|d[a-z]|\([^()]*\)")


class _NotUnderstood(Exception):
    pass


def with_plain_math(text: str, *, is_whole: bool = True) -> str:
    """Rewrite the formulas outside code. While the text is not whole, one that has yet to end is left out."""
    if "\\" not in text and "$" not in text:
        return text
    pieces, at, masked = [], 0, mask_code(text)
    for match in FORMULA.finditer(masked):
        pieces += [text[at : match.start()], _plain(match) or text[match.start() : match.end()]]
        at = match.end()
    unclosed = None if is_whole else UNCLOSED.search(masked, at)
    return "".join(pieces) + text[at : unclosed.start() if unclosed else None]


def _plain(match: re.Match[str]) -> str | None:
    source = match[match.lastgroup or 0]
    if "\0" in source or not _looks_like_math(source):
        return None
    try:
        tokens = TOKEN.findall(LAYOUT.sub("", source))[::-1]
        plain = _sequence(tokens)
    except (_NotUnderstood, IndexError, RecursionError):
        return None
    return None if tokens else "\n".join(" ".join(line.split()) for line in plain.strip().splitlines())


def _looks_like_math(source: str) -> bool:
    return bool(COMMAND.search(source) or RELATION_OR_SCRIPT.search(source) or SHORT_EXPRESSION.fullmatch(source))


def _sequence(tokens: list[str]) -> str:
    """Takes tokens from the end of the list, up to the brace that closes their group."""
    plain = ""
    while tokens and tokens[-1] != "}":
        is_fraction, part = tokens[-1].endswith("frac"), _item(tokens)
        plain += _placed_fraction(plain, part, tokens[-1] if tokens else "") if is_fraction else part
    return plain


def _placed_fraction(before: str, fraction: str, following: str) -> str:
    """Put a fraction in brackets where it could be misread, as in 1/2x or 6 ÷ 1/2. A mixed number is 2 1/2."""
    if FACTOR.fullmatch(following) or before.rstrip().endswith(("/", "÷")):
        return f"({fraction})"
    if before[-1:].isdecimal() and fraction.replace("/", "").isdecimal():
        return f" {fraction}"
    return f"({fraction})" if before[-1:].isalnum() else fraction


def _item(tokens: list[str]) -> str:
    token = tokens.pop()
    if token == "{":
        plain = _sequence(tokens)
        tokens.pop()
        return plain
    if token in ("^", "_"):
        small, plain = RAISED if token == "^" else LOWERED, _argument(tokens)
        return "".join(small[each] for each in plain) if set(plain) <= small.keys() else token + _grouped(plain)
    return _command(token[1:], tokens) if token[0] == "\\" else {"*": "·", "~": " ", "\n": " "}.get(token, token)


def _command(name: str, tokens: list[str]) -> str:
    if name in ("frac", "dfrac", "tfrac"):
        return f"{_grouped(_argument(tokens))}/{_grouped(_argument(tokens))}"
    if name == "sqrt":
        index = "".join(tokens.pop() for _ in range(3)) if tokens[-1] == "[" else ""
        if index and index not in ROOTS:
            raise _NotUnderstood
        return ROOTS.get(index, "√") + _grouped(_argument(tokens))
    if name == "binom":
        return f"C({_argument(tokens)}, {_argument(tokens)})"
    if name in STYLES:
        return _argument(tokens, as_written=True)
    if name in ACCENTS:
        return "".join(each + ACCENTS[name] for each in _argument(tokens))
    if name == "mathbb":
        return "".join(html5.get(f"{each}opf;", each) for each in _argument(tokens))
    if FUNCTION.fullmatch(name) or name in SIGNS:
        return SIGNS.get(name, name)
    if not MATH_SIGN.fullmatch(sign := html5.get(f"{name};", "")):
        raise _NotUnderstood
    return sign


def _argument(tokens: list[str], *, as_written: bool = False) -> str:
    while tokens[-1].isspace():
        tokens.pop()
    plain = _item(tokens)
    return plain if as_written else plain.strip()


def _grouped(plain: str) -> str:
    return plain if ATOM.fullmatch(plain) else f"({plain})"
