import os

import pytest
from hypothesis import given, strategies

from bot.providers.registry import PROVIDERS
from init.env_file import EnvFile, is_portable
from init.setup.servers import ModelServer, usual_server
from init.setup.switching import dependent_changes
from locales import Catalog, SetupError
from tests.support.env_files import read_by_all
from tests.support.seeded import seeded

BEFORE = ["# Zoë's", "", "  export llm_model = 'a # b'  # the old one", "LLM_API_KEY=  # none", "not a line", "X='1'"]
AFTER = ["# Zoë's", "", "# the old one", "LLM_MODEL=new", "# none", "LLM_API_KEY=", "not a line", "X='1'", "NEW=$5", ""]


@pytest.mark.parametrize(
    ("encoding", "written_as"), [("utf-8", "utf-8"), ("utf-8-sig", "utf-8"), ("utf-16", "utf-8"), ("cp1252", "cp1252")]
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_other_lines_and_comments_are_kept(tmp_path, encoding, written_as, newline):
    (path := tmp_path / ".env").write_bytes(newline.join(BEFORE).encode(encoding))

    EnvFile(path).update({"LLM_MODEL": "new", "LLM_API_KEY": "", "NEW": "$5", "UNSET": ""})

    assert path.read_bytes() == newline.join(AFTER).encode(written_as)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_link_stays_a_link_and_no_duplicate_keeps_an_old_key(tmp_path):
    (target := tmp_path / "kith.env").write_text("KEY=old\nKEY=older\n")
    (link := tmp_path / ".env").symlink_to(target)

    EnvFile(link).update({"KEY": "new"})

    assert link.is_symlink()
    assert target.read_text() == "KEY=new\nKEY=new\n"


def test_a_failed_write_leaves_the_old_file_alone(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / ".env").write_text("A=1\n")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(SetupError) as raised:
        EnvFile(path).update({"A": "2"})

    assert "No space left" in raised.value.explain(Catalog().default)
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [(".env", "A=1\n")]


@seeded(100)
@given(strategies.text("a1 #$'\"\\{}=;,/\n"))
def test_a_value_that_is_accepted_reads_the_same_everywhere(value):
    if is_portable(value):
        assert read_by_all(f"A={value}\nB=1\n") == {"A": value, "B": "1"}


@seeded(100)
@given(strategies.text("an1 #$'\"\\{}=\n\tü“"))
def test_what_is_written_reads_back_the_same_or_is_refused(tmp_path_factory, value):
    file = EnvFile(tmp_path_factory.mktemp("saving") / ".env")
    try:
        file.update({"A": value, "B": "1"})
    except SetupError:
        assert "\n" in value or "'" in value
        assert not file.path.exists()
    else:
        assert [(line.value, line.problem) for line in file.lines()] == [(value, None)] * bool(value) + [("1", None)]


def test_a_line_with_an_open_quote_is_replaced_and_takes_no_other_with_it(tmp_path):
    (path := tmp_path / ".env").write_text('LLM_MODEL="old\nBOT_NAME="Mira"\n')

    EnvFile(path).update({"LLM_MODEL": "new"})

    assert path.read_text() == 'LLM_MODEL=new\nBOT_NAME="Mira"\n'


def test_what_belonged_to_the_old_provider_does_not_follow_to_the_new():
    stored = {
        "LLM_PROVIDER": "openai",
        "LLM_MODEL": "big",
        "LLM_API_KEY": "first,second",
        "LLM_CONTEXT_TOKENS": "8192",
        "LLM_BACKGROUND_MODEL": "small",
        "LLM_FALLBACKS": "small, gemini/flash",
        "LLM_MORE_KEYS": "gemini=key",
        "EMBEDDINGS": "text-embedding-3-small",
    }

    assert dependent_changes(stored, ModelServer("openai"), "big") == {}
    assert dependent_changes(stored, ModelServer("openai"), "bigger") == {"LLM_CONTEXT_TOKENS": ""}
    assert dependent_changes(stored, ModelServer("groq"), "big") == {
        "LLM_CONTEXT_TOKENS": "",
        "LLM_BACKGROUND_MODEL": "",
        "LLM_FALLBACKS": "gemini/flash",
        "EMBEDDINGS_BASE_URL": "https://api.openai.com/v1",
        "EMBEDDINGS_API_KEY": "first",
    }


@pytest.mark.parametrize(
    ("host", "address"),
    [
        ("", "http://localhost:11434"),
        ("0.0.0.0", "http://localhost:11434"),
        (":9000", "http://localhost:9000"),
        ("[::1]", "http://[::1]:11434"),
        ("gpu:9000", "http://gpu:9000"),
        ("https://example.org/ollama/", "https://example.org/ollama"),
    ],
)
def test_ollama_is_looked_for_where_its_own_variable_says(monkeypatch, host, address):
    monkeypatch.setenv("OLLAMA_HOST", host)

    assert usual_server("ollama").address.removesuffix("/v1") == address


def test_every_provider_has_its_texts_and_no_advice_is_left_over():
    keys = Catalog().default.templates.keys()

    assert {f"setup.provider.{name}" for name in PROVIDERS} <= keys
    assert {f"setup.key_page.{name}" for name, provider in PROVIDERS.items() if provider.is_hosted} <= keys
    assert {key.removeprefix("setup.advice.") for key in keys} <= keys
