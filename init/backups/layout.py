"""Defines what is in a backup: a zip that is laid out like a data folder, with a manifest."""

from datetime import UTC
from pathlib import Path

from bot.core.clock import to_datetime
from init.environment import Environment
from init.wiring.mcp import DEFAULT_FILE
from repositories.vault import KEY_FILE

MANIFEST = "kith-backup.json"
FORMAT, ENGINE = 1, "sqlite"
PLUGINS = "plugins"
PARTS = ("groups", "whatsapp", KEY_FILE, PLUGINS, DEFAULT_FILE)  # all but the database
SQLITE_MAGIC = b"SQLite format 3\0"


def locations(environment: Environment) -> dict[str, Path]:
    """Return where this installation keeps each part."""
    moved = {PLUGINS: environment.plugins_dir, DEFAULT_FILE: environment.mcp_config}
    return {part: moved.get(part) or environment.data_dir / part for part in PARTS}


def file_timestamp(now: int) -> str:
    return f"{to_datetime(now, UTC):%Y%m%d-%H%M%S}"


def is_sqlite(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
