"""Reports what an import did or would do: as JSON for scripts, and in words for people."""

from datetime import UTC, datetime
from typing import Any

from bot.core.clock import to_datetime
from bot.core.transcript import one_line
from bot.transfer.importer import FileImporter, ImportResult
from bot.transfer.validation import ValidatedImportFile
from locales import Texts
from repositories.transfer.archive.tables import BY_NAME, MESSAGES

SHOWN = 10  # of the authors, and of the conversations
LONGEST_NAME = 80
TAVERN_FORMATS = ("character-card", "lorebook", "sillytavern-preset")  # they hold no messages


def make_report(
    file: ValidatedImportFile, importer: FileImporter, imported: ImportResult, texts: Texts
) -> dict[str, Any]:
    personas = file.lines(BY_NAME["personas"]) if file.counts["personas"] else ()
    return {
        "format": file.format,
        "messages": file.counts[MESSAGES.name],
        "authors": dict(sorted(file.authors.items(), key=lambda each: (-each[1], each[0]))),
        "first": _iso(file.first),
        "last": _iso(file.last),
        "facts": len({line["id"] for line in file.lines(BY_NAME["facts"])}),
        "personas": [line["name"] for line in personas],
        "lore": file.counts["lore"],
        "warnings": [notice.explain(texts) for notice in imported.notices],
        "added": imported.added[MESSAGES.name],
        "tables": {name: {"lines": count, "added": imported.added[name]} for name, count in file.counts.items()},
        "scope": "conversation" if importer.applies_in else "group",
        "dry_run": importer.dry_run,
        "replaces": sorted(file.origin.parts) if importer.replaces and file.origin else [],
        "snapshot": imported.snapshot and str(imported.snapshot),
        "group": {"id": importer.group.id, "name": importer.group.name},
        "conversations": [
            {
                "id": each.id,
                "name": each.line["name"],
                "open": each.reach == "open",
                "reach": each.reach,
                "reason": texts(f"transfer.visibility.reason.{each.reason}"),
            }
            for each in imported.conversations
        ],
    }


def summarise(report: dict[str, Any], texts: Texts) -> str:
    """Put a report into words. The snapshot's path is left out, so that a chat may see it."""
    values = report | {"format": texts(f"transfer.format.{report['format']}"), "group": report["group"]["name"]}
    tense = "dry_run" if report["dry_run"] else "done"
    lines = [texts(f"transfer.summary.{tense}", **values)]
    if parts := [texts(f"transfer.part.{each}") for each in report["replaces"]]:
        lines.append(texts(f"transfer.summary.replace_{tense}", parts=", ".join(parts)))
    others = [
        texts("transfer.summary.table", name=texts(key), **counts)
        for name, counts in report["tables"].items()
        if (key := f"transfer.table.{name}") in texts.templates
    ]
    if report["format"] in TAVERN_FORMATS:
        lines = [texts(f"tavern.summary.{tense}", **values | {"tables": ", ".join(others)})]
        lines += [texts("tavern.summary.personas", names=name) for name in report["personas"]]
        if report["format"] != "character-card":
            lines.append(texts(f"tavern.summary.{report['scope']}.{report['format']}"))
    elif others:
        lines.append(texts("transfer.summary.tables", tables=", ".join(others)))
    if authors := [f"{_short(name)} ({count})" for name, count in report["authors"].items()]:
        shown = ", ".join(authors[:SHOWN] + ["…"] * (len(authors) > SHOWN))
        span = {end: datetime.fromisoformat(report[end]) for end in ("first", "last")}
        lines += [texts("transfer.summary.span", **span), texts("transfer.summary.authors", authors=shown)]
    for each in report["conversations"][:SHOWN]:
        lines.append(texts(f"transfer.visibility.{each['reach']}", name=_short(each["name"]), reason=each["reason"]))
    lines += ["…"] * (len(report["conversations"]) > SHOWN)
    return "\n".join([*lines, *(texts("transfer.summary.warning", warning=each) for each in report["warnings"])])


def _short(name: str) -> str:
    return one_line(name)[:LONGEST_NAME]


def _iso(milliseconds: int | None) -> str | None:
    return None if milliseconds is None else to_datetime(milliseconds, UTC).isoformat(timespec="milliseconds")
