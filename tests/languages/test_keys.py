"""Every text that the source or a template can ask for exists and gets its values, and no text is left over."""

import fnmatch
import gc
import re
from string import Formatter

import pytest

from locales import Catalog
from tests.languages.lookups.declared import NEVER_ASKED_FOR, PARTLY_KNOWN, declared_parts
from tests.languages.lookups.finding import LookupFinder
from tests.languages.lookups.values import UNKNOWN
from tests.support.process import ROOT

TEMPLATES = Catalog().default.templates
PACKAGES = ("bot", "init", "locales", "repositories", "tools")
REWORDED = "dashboard.instead_of."  # before the key of a text that the dashboard puts in its own words
ADVICE = "Give the variable an enum or a Literal as its type, or add a line to tests/languages/lookups/declared.py."


def read_sources():
    paths = [path for package in PACKAGES for kind in ("py", "html") for path in (ROOT / package).rglob(f"*.{kind}")]
    return {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}


def expanded(key, declared):
    """The keys that one with a `*` stands for. It stays among them if there may be more."""
    parts = [each if isinstance(each, tuple) else (each,) for each in declared.get(key, ())]
    keys = {key.replace(UNKNOWN, "{}").format(*each) for each in parts}
    return keys if keys and key not in PARTLY_KNOWN else {key, *keys}


def find_faults(finder, templates, declared):
    """Describe each fault in a line. Also return the keys and patterns that are asked for."""
    faults, asked = set(), set().union(*finder.optional().values())
    for lookup in [*finder.calls(), *finder.literals(templates)]:
        keys = {each for key in lookup.keys for each in expanded(key, declared)}
        keys |= {REWORDED + key for key in keys if REWORDED + key in templates}
        asked |= keys
        for key in keys - NEVER_ASKED_FOR - PARTLY_KNOWN:
            if UNKNOWN in key:
                faults.add(f"{lookup.place}: cannot tell which texts {key} stands for. {ADVICE}")
            elif key not in templates:
                faults.add(f"{lookup.place}: there is no text {key}")
            elif lookup.given is not None and (lacking := placeholders(templates[key]) - lookup.given):
                faults.add(f"{lookup.place}: {key} needs {', '.join(sorted(lacking))}")
    return sorted(faults), asked - {UNKNOWN}


def placeholders(template):
    return {re.match(r"\w*", field)[0] for _, field, _, _ in Formatter().parse(template) if field}


@pytest.fixture
def _no_garbage_collection():
    """Scanning the syntax trees again and again would double the time."""
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("_no_garbage_collection")
@pytest.mark.slow
def test_the_source_and_the_texts_agree():
    finder = LookupFinder(read_sources())
    faults, asked = find_faults(finder, TEMPLATES, declared_parts(finder))
    unused = TEMPLATES.keys() - asked
    for pattern in (each for each in asked if UNKNOWN in each):
        unused -= set(fnmatch.filter(unused, pattern))
    unused = {key for key in unused if not (key.startswith(REWORDED) and key.removeprefix(REWORDED) in TEMPLATES)}
    faults += [f"nothing asks for the text {key}, so delete it" for key in sorted(unused)]

    assert not faults, "\n".join(faults)


@pytest.mark.parametrize(
    ("path", "source", "fault"),
    [
        ("a.py", 'texts("shop.gone")', "no text shop.gone"),
        ("a.py", 'raise Refusal("shop.sold", price=1)', "shop.sold needs item"),
        ("a.py", 'KEYS = {1: "shop.gone"}', "no text shop.gone"),
        ("a.py", 'def say(name): texts(f"shop.{name}")\nsay("open")\nsay(name="gone")', "no text shop.gone"),
        ("a.py", 'def say(name): texts(f"shop.{name}")', "cannot tell which texts shop.* stands for"),
        ("a.py", 'def f(): [texts(f"shop.{x}") for x in ("open", "shut", "gone") if x != "shut"]', "no text shop.gone"),
        ("a.html", '{% if rare %}{{ texts("shop.gone") | upper }}{% endif %}', "no text shop.gone"),
        ("a.html", '{% for x in ["open", "gone"] %}{{ texts("shop." ~ x) }}{% endfor %}', "no text shop.gone"),
        ("a.html", '{% macro m(x) %}{{ t("a." ~ x) }}{% endmacro %}{{ m("b") }}', "no text dashboard.a.b"),
    ],
)
def test_each_kind_of_fault_is_found(path, source, fault):
    [found], _ = find_faults(LookupFinder({path: source}), {"shop.open": "Open", "shop.sold": "{item.name}"}, {})

    assert found.startswith(f"{path}:")
    assert fault in found
