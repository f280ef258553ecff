"""The manual's links lead somewhere, the commands that it names exist, and its chats quote Kith."""

import re
from pathlib import Path

import pytest

from bot.commands.built_in import built_in_commands
from bot.config.registry import built_in_settings
from locales import Catalog
from tests.install.wheels import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
SOURCES = [
    *PAGES,
    *(ROOT / name for name in (".env.example", "Makefile", "Dockerfile", "pyproject.toml")),
    *(path for folder in (".ci", "deploy") for path in (ROOT / folder).rglob("*") if path.is_file()),
    *(
        path
        for folder in ("benchmarks", "bot", "init", "locales", "repositories", "tools")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in {".py", ".toml", ".html", ".js", ".sql"}
    ),
]
# An example plugin's command, the terminal's own, BotFather's, a macro, HTTP paths and folders.
NOT_BUILT_IN = {"karma", "quit", "newbot", "setprivacy", "if", "healthz", "metrics", "reject", "home", "root", "data"}


def prose(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def links(page: Path) -> list[str]:
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def typed_commands() -> list[str]:
    """Each line of the manual that is typed in a chat: in backticks, in an example chat, or in a block of text."""
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    return re.findall(r"(?:`|^|^\w+: )/([a-z]+(?: [^`\n]*)?)(?:`|$)", text, re.MULTILINE)


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link: str, start: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = start.parent / path if path else start
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_relative_link_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_every_page_that_the_source_names_exists():
    text = "\n".join(path.read_text("utf-8") for path in SOURCES)
    named = set(re.findall(r"(?<![\w/])docs/[\w/-]+(?:\.\w+)?(?:#[\w-]+)?", text, re.ASCII))

    assert named
    assert [link for link in named if not resolves(link, ROOT / "README.md")] == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    listed = {index.parent / link for link in links(index)}

    assert set(index.parent.rglob("*.md")) - listed == {index}


def test_kiths_lines_in_the_example_chats_are_its_own_texts():
    wordings = [re.split(r"{.*?}", re.sub(r"[`*]", "", text)) for text in Catalog().default.templates.values()]
    # A text that is little more than placeholders would match any line.
    wordings = [parts for parts in wordings if len(parts) == 1 or len("".join(parts)) > 8]
    chats = [chat for page in PAGES for chat in re.findall(r"```chat\n(.*?)```", page.read_text("utf-8"), re.DOTALL)]
    lines = re.findall(r"^Kith: (.+)$", "".join(chats), re.MULTILINE)

    def is_worded_as(line, parts):
        return all(part in line for part in parts) and re.fullmatch(".+".join(map(re.escape, parts)), line)

    assert lines
    assert [line for line in lines if not any(is_worded_as(line, parts) for parts in wordings)] == []


def test_every_command_and_option_that_the_manual_names_exists():
    options = {command.path: {option.name for option in command.options} for command in built_in_commands()}
    topics = {path[0] for path in options}

    def exists(line: str) -> bool:
        words = tuple(line.split())
        if (known := options.get(words[:2], options.get(words[:1]))) is None:
            return words[0] in NOT_BUILT_IN or (len(words) == 1 and words[0] in topics)
        return set(re.findall(r" ([a-z_]+):", line)) <= known

    assert len(typed_commands()) > 100
    assert [line for line in typed_commands() if not exists(line)] == []


def test_every_setting_that_the_manual_sets_exists():
    named = {line.split()[2] for line in typed_commands() if re.match(r"config set \w", line)}

    assert named
    assert named - {setting.key for setting in built_in_settings()} == set()


def test_every_path_and_class_that_the_architecture_names_exists():
    page = prose(ROOT / "docs/internals/architecture.md")
    paths = re.findall(r"`((?:bot|init|locales|repositories|tests|tools)/[\w/.]*)`", page)
    source = "\n".join(path.read_text("utf-8") for path in SOURCES if path.suffix == ".py")
    classes = set(re.findall(r"`([A-Z][a-z]\w+)(?:\.\w+)?`", page))

    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert classes - set(re.findall(r"^class (\w+)", source, re.MULTILINE)) == set()
