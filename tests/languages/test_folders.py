"""Every language folder is held to the default one, and to Discord's limits."""

import re
from datetime import date, datetime
from string import Formatter

import pytest

from bot.commands.built_in import built_in_commands
from bot.commands.general.help import about_topic, by_topic
from bot.platforms.discord.slash import SlashCommandLocalizer, describe_commands
from locales import DEFAULT_LANGUAGE, Catalog, Texts, catalog, languages
from locales.formatting import plural_forms
from locales.tags import closest, tags_in_environment, tags_in_header

TRANSLATIONS = [each for each in languages() if each != DEFAULT_LANGUAGE]
BUTTON = re.compile(r"commands\..*\.(button|again|open|next|previous)|chat\.versions\.(?!in_words).*")


def placeholders(template):
    """Each language lays a date out in its own way, and has plurals of its own. Any other format must be kept."""
    found = set()
    for _, field, layout, _ in Formatter().parse(template):
        if field is not None and not plural_forms(layout):
            name, _, attribute = field.partition(".")
            is_date = re.search("%-?[A-Za-z]", layout) or (attribute and hasattr(datetime, attribute))
            found.add((name, "date") if is_date else (field, layout))
    return found


@pytest.mark.parametrize("language", TRANSLATIONS)
def test_it_has_the_keys_of_the_default_language(language):
    usual, own = catalog.load_templates(DEFAULT_LANGUAGE).keys(), catalog.load_templates(language).keys()

    assert {"missing": sorted(usual - own), "unknown": sorted(own - usual)} == {"missing": [], "unknown": []}


@pytest.mark.parametrize("language", TRANSLATIONS)
def test_it_has_the_placeholders_of_the_default_language(language):
    usual, own = catalog.load_templates(DEFAULT_LANGUAGE), catalog.load_templates(language)

    assert [key for key in own if key in usual and placeholders(own[key]) != placeholders(usual[key])] == []


@pytest.mark.parametrize("language", languages())
def test_its_plurals_have_a_form_for_other_numbers_and_only_known_categories(language):
    for key, template in catalog.load_templates(language).items():
        for _, _, layout, _ in Formatter().parse(template):
            if forms := plural_forms(layout or ""):
                assert {"other"} <= forms.keys() <= {"zero", "one", "two", "few", "many", "other"}, key


@pytest.mark.parametrize("language", languages())
def test_it_names_every_weekday_and_month(language):
    texts = Texts(language, {**Catalog().texts(language).templates, "probe": "{day:%A|%a|%B|%b}"})
    written = [texts("probe", day=date(2027, month, day)).split("|") for month in range(1, 13) for day in (1, 2)]

    assert [len(set(names)) for names in zip(*written, strict=True)] == [7, 7, 12, 12]


@pytest.mark.parametrize("language", languages())
def test_its_texts_fit_discords_fields(language):
    texts, commands = Catalog().texts(language), built_in_commands()
    limited = [(about_topic(topic, texts), 100) for topic in by_topic(commands).values()]
    limited += [(text, 80) for key, text in texts.templates.items() if BUTTON.fullmatch(key)]
    for each in commands:
        limited += [(each.about(texts), 100), *((each.about_option(option, texts), 100) for option in each.options)]
        limited += [(each.title(texts), 32)] if each.in_menu else []
    limited += [(text, 45) for key, text in texts.templates.items() if re.match(r"commands\..*\.(title$|field\.)", key)]

    assert [text for text, longest in limited if not 0 < len(text) <= longest] == []


def test_no_command_is_too_large_with_all_its_translations():
    def size(item):
        """Discord counts the longest version of each field."""
        fields = ("name", "description", "value")
        own = sum(max(map(len, [item.get(f, ""), *item.get(f"{f}_localizations", {}).values()])) for f in fields)
        return own + sum(map(size, [*item.get("options", []), *item.get("choices", [])]))

    assert (
        max(map(size, describe_commands(built_in_commands(), SlashCommandLocalizer.in_all_languages(Catalog()))))
        <= 8000
    )


@pytest.mark.parametrize(
    ("header", "language"),
    [
        ("ja-JP,ja;q=0.9,en;q=0.8", "ja"),
        ("en-GB", "en-US"),
        ("fr, en;q=0.2, JA;q=0.7", "ja"),
        ("pt-pt", "pt-PT"),
        ("ja;q=0, *;q=0.5", None),
        (";q=x,,../ja,ja;q=nan", None),
    ],
)
def test_a_browser_gets_the_closest_language(header, language):
    assert closest(tags_in_header(header), ["en-US", "ja", "pt-BR", "pt-PT"]) == language


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "ja_JP.UTF-8"}, "ja"),
        ({"LANG": "ja_JP.UTF-8", "LC_ALL": "C"}, "en-US"),
        ({"LANG": "en_US.UTF-8", "LC_ALL": "", "LANGUAGE": "tlh:ja"}, "ja"),
        ({}, "en-US"),
    ],
)
def test_the_operator_gets_the_language_of_their_shell(variables, language):
    assert Catalog(tags_in_environment(variables)).operator.language == language
