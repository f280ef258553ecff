"""Finds the plugins that the operator has installed, or put in the plugins folder."""

import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from pathlib import Path

from bot.plugins.plugin import Plugin

ENTRY_POINT_GROUP = "kith.plugins"


@dataclass(frozen=True)
class BrokenPlugin:
    """A plugin that was left out because it failed to load or to validate, with the cause."""

    name: str
    cause: str


def discover(folder: Path) -> list[Plugin | BrokenPlugin]:
    installed = sorted(metadata.entry_points(group=ENTRY_POINT_GROUP), key=lambda each: each.name)
    paths = sorted(path for path in (*folder.glob("*.py"), *folder.glob("*/__init__.py")) if _name(path)[0] not in "._")
    return [
        *(_load(each.name, each.load) for each in installed),
        *(_load(_name(path), partial(import_file, path)) for path in paths),
    ]


def _name(path: Path) -> str:
    return path.parent.name if path.name == "__init__.py" else path.stem


def _load(name: str, load: Callable[[], object]) -> Plugin | BrokenPlugin:
    try:
        loaded = load()
        plugin = loaded if isinstance(loaded, Plugin) else getattr(loaded, "plugin", None)
        if not isinstance(plugin, Plugin):
            raise TypeError("it has no `plugin = Plugin(...)`")
    except (Exception, SystemExit) as error:
        return BrokenPlugin(name, f"{type(error).__name__}: {error}")
    return plugin


def import_file(path: Path) -> object:
    """Import a plugin's file under a prefixed name, so that one called `json.py` shadows nothing."""
    spec = importlib.util.spec_from_file_location(f"kith_plugin_{_name(path)}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
