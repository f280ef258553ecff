import os

import pytest

from init.environment import Environment, export_for_libraries, load_environment
from init.misspellings import meant_in_file
from locales import Catalog, SetupError
from tests.support.process import finish, spawn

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


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("BUDGET_INSTALATION=$1/day", "Did you mean BUDGET_INSTALLATION?"),
        ("installation-budget=$1/day", "Did you mean BUDGET_INSTALLATION?"),
        ("BUDGET=$1/day", "Did you mean BUDGET_"),
        ("DISCORD_BOT_TOKEN=hunter2", "Did you mean DISCORD_TOKEN?"),
        ("KITH_DATA_DIR=/srv/kith", "Did you mean DATA_DIR?"),
        ('LLM_API_KEY="hunter2', "quotes"),
        ("LLM_API_KEY='hunter2' and more", "quotes"),
        ("DATA_DIR=“data”", "quotes"),
        ("set LLM_API_KEY=hunter2", "no `set`"),
        ('$env:LLM_API_KEY="hunter2"', "cannot be read"),
        ("LLM_API_KEY: hunter2", "cannot be read"),
        ("hunter2", "cannot be read"),
        ("A\0=\0hunter2", "cannot be read"),  # PowerShell's >> has appended UTF-16
        ("LLM_API_KEY=${NOT_SET_ANYWHERE}", "not set"),
    ],
)
def test_a_line_that_would_be_ignored_is_named_and_not_repeated(tmp_path, line, advice):
    (tmp_path / ".env").write_text(f'# mine\n\n{line}\nBOT_NAME="Mira"\n', "utf-8")
    with pytest.raises(SetupError) as raised:
        load_environment(tmp_path / ".env")

    message = raised.value.explain(Catalog().default)
    assert ".env, line 3: " in message
    assert advice in message
    assert "hunter2" not in message


@pytest.mark.slow
@pytest.mark.parametrize("command", ["doctor", "run"])
async def test_a_misspelt_budget_stops_the_start(tmp_path, command):
    (tmp_path / ".env").write_text("BUDGET_INSTALATION=$1/day")

    ended = await finish(await spawn(tmp_path, command))

    assert (ended.status, ended.out) == (1, "")
    assert "line 1: Kith has no setting BUDGET_INSTALATION" in ended.err


@pytest.mark.slow
def test_every_name_is_recognised_with_a_letter_missing_or_two_swapped():
    names = [name.upper() for name in Environment.model_fields]
    for name in names:
        for at in range(len(name) - 1):
            for typo in {name[:at] + name[at + 1 :], name[:at] + name[at + 1] + name[at] + name[at + 2 :]} - {*names}:
                assert meant_in_file(typo, names), typo


def test_other_programs_variables_are_left_alone(tmp_path, monkeypatch):
    theirs = """HTTP_PROXY HTTPS_PROXY HF_TOKEN TZ POSTGRES_PASSWORD OPENAI_API_KEY GEMINI_API_KEY XAI_API_KEY
        OLLAMA_HOST VLLM_API_KEY CRAWL4AI_API_TOKEN SEARXNG_SECRET SEARXNG_BASE_URL COMPOSE_PROJECT_NAME PORT"""
    (tmp_path / ".env").write_text("".join(f"{name}=x\n" for name in theirs.split()))
    for name in ("LOGLEVEL", "DATADIR", "KITH_PORT", "LLM_USER_PATH"):
        monkeypatch.setenv(name, "x")

    assert load_environment(tmp_path / ".env").model_fields_set == set()


def test_a_misspelt_budget_is_also_found_where_systemd_or_docker_put_it(tmp_path, monkeypatch):
    monkeypatch.setenv("BUDGET_INSTALATION", "$1/day")
    with pytest.raises(SetupError) as raised:
        load_environment(tmp_path / ".env")

    assert "Did you mean BUDGET_INSTALLATION?" in raised.value.explain(Catalog().default)


@pytest.mark.parametrize("quote", ["", "'", '"'])
@pytest.mark.parametrize("path", [r"C:\new\bot", r"\\nas\team files\a#1", "D:\\bots\\"])
def test_a_backslash_is_only_a_backslash(tmp_path, quote, path):
    (tmp_path / ".env").write_text(f"DATA_DIR={quote}{path}{quote}  # on the old laptop\nBOT_NAME={quote}Mira{quote}")
    environment = load_environment(tmp_path / ".env")

    assert (str(environment.data_dir), environment.bot_name) == (path, "Mira")


def test_a_value_may_refer_to_another_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("STATE", "/srv")
    (tmp_path / ".env").write_text("NAME=Mira\nDATA_DIR=${STATE}/${NAME}/${PART:-data}\nBOT_NAME='${NAME}'")
    environment = load_environment(tmp_path / ".env")

    assert (str(environment.data_dir), environment.bot_name) == ("/srv/Mira/data", "${NAME}")


def test_a_proxy_in_the_file_reaches_the_libraries_and_no_key_does(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"no_proxy": "shell"})
    (tmp_path / ".env").write_text("HTTPS_PROXY=http://proxy:3128\nNO_PROXY=file\nLLM_API_KEY=hunter2")

    export_for_libraries(tmp_path / ".env")

    assert os.environ == {"no_proxy": "shell", "HTTPS_PROXY": "http://proxy:3128"}
