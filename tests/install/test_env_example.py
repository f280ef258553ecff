import os
import re
from pathlib import Path

import pytest

from init.environment import Environment, load_environment

EXAMPLE = Path(__file__).parents[2] / ".env.example"
ASSIGNMENT = re.compile(r"^(?:# )?(([A-Z][A-Z0-9_]*)=.*)$", re.MULTILINE)
ASSIGNMENTS = ASSIGNMENT.findall(EXAMPLE.read_text("utf-8"))


@pytest.fixture(autouse=True)
def nothing_is_set(monkeypatch):
    for name in [name for name in os.environ if name.lower() in Environment.model_fields]:
        monkeypatch.delenv(name)


def test_it_names_every_variable_once_and_no_other():
    assert sorted(name for _, name in ASSIGNMENTS) == sorted(map(str.upper, Environment.model_fields))


def test_a_plain_copy_sets_nothing():
    assert load_environment(EXAMPLE).model_fields_set == set()


def test_the_examples_are_valid(tmp_path):
    (env_file := tmp_path / ".env").write_text("\n".join(line for line, _ in ASSIGNMENTS), "utf-8")

    given = {name.lower() for line, name in ASSIGNMENTS if not line.endswith("=")}
    assert load_environment(env_file).model_fields_set == given
