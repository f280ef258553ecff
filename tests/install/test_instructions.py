"""What the README, the docs and the Makefile tell a newcomer is true."""

import re
import subprocess
import sys

import pytest

from init.environment import Environment, load_environment
from tests.install.wheels import PYTHONS, ROOT
from tests.support.env_files import read_by_all

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
ASSIGNMENT = re.compile(r"^ *(?:# )?(([A-Z][A-Z0-9_]*)=.*)$", re.MULTILINE)


def test_every_example_of_a_setting_reads_the_same_under_docker_and_systemd():
    text = "\n".join(path.read_text("utf-8") for path in [ROOT / ".env.example", *PAGES])
    examples = [line for line, name in ASSIGNMENT.findall(text) if name.lower() in Environment.model_fields]

    assert len(examples) > 50
    for line in examples:
        read_by_all(line)
    read_by_all((ROOT / ".env.example").read_text("utf-8"))


def test_no_message_advises_an_install_that_needs_a_clone_or_a_published_package():
    texts = [path.read_text("utf-8") for path in (ROOT / "locales").rglob("*.toml")]

    assert [line for text in texts for line in re.findall(r"pip install .{0,3}(?:\.|kithbot)\[.*", text)] == []
    assert "\n## Extras\n" in (ROOT / "docs/running/deployment.md").read_text("utf-8")  # where they point instead


def test_the_settings_file_of_the_deployment_page_is_valid(tmp_path):
    [example] = re.findall(r"```dotenv\n(.*?)```", (ROOT / "docs/running/deployment.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / ".env").write_text(example)

    assert load_environment(tmp_path / ".env").model_fields_set == set(map(str.lower, read_by_all(example)))


@pytest.mark.parametrize("name", ["README.md", "docs/running/deployment.md", "Makefile", "Dockerfile"])
def test_only_supported_pythons_are_named(name):
    text = (ROOT / name).read_text("utf-8")

    assert set(re.findall(r"Python (3\.\d+) to (3\.\d+)", text)) <= {(PYTHONS[0], PYTHONS[-1])}
    assert set(re.findall(r"(?:python[ :]?|py -)(3\.\d+)", text)) <= set(PYTHONS)


@pytest.mark.parametrize("minor", [int(PYTHONS[0][2:]) - 1, int(PYTHONS[-1][2:]) + 1])
def test_make_stops_at_once_on_another_python(tmp_path, minor):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.version_info = (3, {minor}, 0)")
    for name in ("pyproject.toml", "constraints.txt"):
        (tmp_path / name).touch()
    python = f"PYTHON=env PYTHONPATH={tmp_path} {sys.executable}"
    result = subprocess.run(["make", "-f", ROOT / "Makefile", "run", python], cwd=tmp_path, capture_output=True)

    assert result.returncode
    assert f"Python {PYTHONS[0]} to {PYTHONS[-1]}".encode() in result.stderr
    assert not (tmp_path / ".venv").exists()


def test_no_package_is_pinned_to_two_versions_at_once():
    pins = re.findall(r"^([\w.-]+)==\S+(.*)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    assert len(pins) == len(set(pins)) > 100
