"""Plurals and the names in dates follow each language's own rules, with nothing in its folder but the texts."""

import subprocess
import sys
from datetime import date

import pytest

from locales import Catalog, Texts

FILES = "{count} {count:one=файл|few=файла|many=файлов|other=файла}"


@pytest.mark.parametrize(
    ("count", "written"),
    [(1, "1 файл"), (2, "2 файла"), (5, "5 файлов"), (11, "11 файлов"), (21, "21 файл"), (1.5, "1.5 файла")],
)
def test_russian_has_more_than_two_plural_forms(count, written):
    assert Texts("ru", {"files": FILES})("files", count=count) == written


def test_a_category_without_a_form_gets_the_other_one():
    texts = Texts("ar", {"days": "{count:two=يومان|other=أيام}"})

    assert [texts("days", count=count) for count in (2, 3)] == ["يومان", "أيام"]


def test_english_tells_one_from_many():
    texts = Catalog().default

    assert [texts("dashboard.turns.tokens", n=n) for n in (0, 1, 1200)] == ["0 tokens", "1 token", "1,200 tokens"]


def test_an_untranslated_text_keeps_english_grammar():
    catalog = Catalog()
    catalog.extend(
        {
            "en-US": {"shop.files": "{count} {count:one=file|other=files} on {day:%A}", "shop.day": "{day:%A %d %B}"},
            "ru": {"shop.day": "{day:%A, %d %B}"},
        }
    )
    russian, day = catalog.texts("ru"), date(2027, 3, 15)

    assert russian("shop.files", count=21, day=day) == "21 files on Monday"
    assert russian("shop.day", day=day) == "понедельник, 15 марта"


@pytest.mark.parametrize(
    ("language", "written"),
    [("pt-BR", "segunda-feira"), ("de-XX", "Montag"), ("pirate", "Monday"), ("en_x!", "Monday")],
)
def test_any_folder_name_gets_the_closest_names(language, written):
    assert Texts(language, {"day": "{day:%A}"})("day", day=date(2027, 3, 15)) == written


def test_babel_is_loaded_only_for_a_name_or_a_plural():
    script = (
        "import datetime, sys, locales; "
        "locales.Catalog().default('dashboard.moment', at=datetime.datetime.now()); "
        "sys.exit('babel' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
