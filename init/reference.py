"""Writes the reference pages from the declarations: `python -m init.reference docs`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from bot.commands.built_in import built_in_commands
from bot.config.registry import built_in_settings
from init.plugin_reference import plugin_api_page
from locales import Catalog, Texts


def reference_pages(texts: Texts) -> dict[str, str]:
    return {
        "commands.md": _commands_page(texts),
        "settings.md": _settings_page(texts),
        "plugin-api.md": plugin_api_page(texts),
    }


def _commands_page(texts: Texts) -> str:
    rows = [
        (
            f"`{command.usage}`",
            command.who_may(texts),
            "<br>".join(
                [
                    command.about(texts),
                    *(f"`{each.name}`: {command.about_option(each, texts)}" for each in command.options),
                ]
            ),
        )
        for command in built_in_commands()
    ]
    return _page(texts("reference.commands"), rows)


def _settings_page(texts: Texts) -> str:
    rows = [
        (
            f"`{setting.key}`",
            setting.kind.show(setting.default) or texts("settings.empty"),
            setting.kind.expects(texts),
            texts("reference.per_conversation" if setting.per_conversation else "reference.per_group"),
            setting.about(texts),
        )
        for setting in built_in_settings()
    ]
    return _page(texts("reference.settings"), rows)


def _page(head: str, rows: Sequence[Sequence[str]]) -> str:
    return head + "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in rows)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) / "reference"
    folder.mkdir(exist_ok=True)
    for name, page in reference_pages(Catalog().default).items():
        (folder / name).write_text(page, "utf-8")
