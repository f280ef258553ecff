import pytest

from init.environment import load_environment
from locales import Catalog, SetupError

LINES = ["BOT_NAME='Zoë'", "# a comment", 'DISCORD_TOKEN = "abc.def"  ', "OWNER_IDS=1, 2", "HTTP_PROXY=x", "LLM_MODEL="]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_dotenv_file_is_read_however_it_was_saved(tmp_path, encoding, line_end):
    (tmp_path / ".env").write_bytes(line_end.join(LINES).encode(encoding))
    environment = load_environment(tmp_path / ".env")

    assert environment.bot_name == "Zoë"
    assert environment.discord_token.get_secret_value() == "abc.def"
    assert environment.owners == {"discord:1", "discord:2"}
    assert environment.uses_local_model


def test_the_environment_wins_over_the_file(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("BOT_NAME=File")
    monkeypatch.setenv("BOT_NAME", "Shell")

    assert load_environment(tmp_path / ".env").bot_name == "Shell"


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("SHARD_COUNT=many", "SHARD_COUNT"),
        ("SHARD_COUNT=2\nSHARD_IDS=0,2", "SHARD_IDS"),
        ("LLM_BASE_URL=localhost:11434", "LLM_BASE_URL"),
        ("LLM_MODEL=m\nLLM_API_KEY=hunter2", "LLM_BASE_URL"),
        ("LLM_API_KEY=“hunter2”", "LLM_API_KEY"),
        ("DATABASE_URL=mysql://kith:hunter2@localhost/kith", "DATABASE_URL"),
        ("AUTO_MAP=all", "AUTO_MAP"),
    ],
)
def test_a_wrong_value_is_named_and_not_repeated(tmp_path, content, named):
    (tmp_path / ".env").write_text(content, "utf-8")
    with pytest.raises(SetupError) as raised:
        load_environment(tmp_path / ".env")

    message = raised.value.explain(Catalog().default)
    assert named in message
    assert "hunter2" not in message
