"""Decides which tests are slow, and which of them all a run leaves out."""

import hashlib
import os
from collections import defaultdict

import pytest

from tests.support.database import SERVER, only_on_postgres

RUNS_SLOW_TESTS = bool(os.environ.get("SLOW_TESTS"))
SLOW_FIXTURES = {"browser", "start_setup"}
QUICK_PLATFORMS = 1  # of each contract test


def first_is_quick(values):
    """For `parametrize`, where each value is one more sample of the same thing, as seeds are."""
    first, *others = values
    return [first, *(pytest.param(each, marks=pytest.mark.slow) for each in others)]


def select(items):
    for item in [*(each for each in items if SLOW_FIXTURES & {*each.fixturenames}), *_on_further_platforms(items)]:
        item.add_marker("slow")
    for item in items:
        if item.get_closest_marker("slow") and not RUNS_SLOW_TESTS:
            item.add_marker(pytest.mark.skip(reason="slow; SLOW_TESTS=1 runs it"))
    if SERVER:
        items[:] = filter(_is_for_postgres, items)


def _on_further_platforms(items):
    """A test's name decides which platform is its quick one, so that each platform gets its share of the tests."""
    by_test = defaultdict(lambda: defaultdict(list))
    for item in items:
        kind = item.callspec.params.get("kind") if hasattr(item, "callspec") else None
        if getattr(kind, "__module__", "").startswith("tests.contract."):
            by_test[item.function][f"{kind.__name__} {item.originalname}"].append(item)
    for cases in by_test.values():
        for name in sorted(cases, key=lambda name: hashlib.md5(name.encode()).digest())[QUICK_PLATFORMS:]:
            yield from cases[name]


def _is_for_postgres(item):
    """A database belongs to a data folder, so a test without a folder has none. A browser adds no SQL of its own."""
    has_a_folder = "tmp_path" in item.fixturenames
    return (has_a_folder and "browser" not in item.fixturenames) or only_on_postgres.mark in item.iter_markers()
