"""When the doctor or the test of a key passes, a turn works."""

import pytest

from init.checks.models import check_replies
from init.environment import Environment
from locales import Catalog, SetupError
from tests.support.model import Calls, Refuses, Reports

from .strict import Thinks
from .test_conversations import chained

TEXTS = Catalog().default


@pytest.fixture
def doctor(tmp_path):
    async def doctor(variables):
        given = {name.lower(): value for name, value in variables.items() if value}
        try:
            return await check_replies(Environment(**{"llm_api_key": "k", "data_dir": tmp_path} | given), TEXTS)
        except SetupError as error:
            return f"FAIL {error.explain(TEXTS)}"

    return doctor


@pytest.mark.parametrize("name", ["anthropic", "gemini", "deepseek", "openai", "ollama", "groq"])
async def test_the_doctor_goes_through_a_round_of_the_real_tools(apis, doctor, name, tmp_path):
    apis[name].will(Thinks("hidden"), Calls("search_memory", {"query": "test"}))

    finding = await doctor(chained(apis, name))

    assert "called a tool and took the result. Its context holds" in finding
    assert all(word in apis[name].sent for word in ("create_reminder", "web_search", "Nothing was found"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("scripts", "words"),
    [
        ([[Calls("search_memory")], [Refuses(400, "bad replay")]], "FAIL The model's provider rejected"),
        ([[Refuses(400, "Invalid schema for function 'remember'")]], "FAIL The model's provider rejected"),
        ([[""]], "FAIL The model's server failed"),
        ([["OK", Reports(2050, 1)]], "or set LLM_CONTEXT_TOKENS=2050"),
        ([["OK", Reports(7000, 1)]], "answers. It accepts the tools, but did not call one"),
        ([[Refuses(400, "this model does not support tools")]], "answers. It cannot use tools"),
        ([[Refuses(400, "context length exceeded")]], "Its context size is unknown"),
    ],
)
async def test_the_doctor_says_what_a_turn_would_meet(stage, doctor, scripts, words):
    for steps in scripts:
        stage.model.will(*steps)

    assert words in await doctor(stage.variables)


async def test_the_doctor_tells_of_tools_that_find_no_room(stage, doctor):
    assert "room for only" in await doctor(stage.variables | {"LLM_CONTEXT_TOKENS": "1024"})


async def test_the_doctor_tries_every_key_and_quotes_none(apis, doctor):
    apis["anthropic"].refused_keys = {"second": Refuses(401)}

    failed = await doctor(chained(apis, "anthropic") | {"LLM_API_KEY": "first,second"})
    malformed = await doctor({"LLM_MODEL": "m", "LLM_PROVIDER": "groq", "LLM_MORE_KEYS": "sk-bare"})

    assert "with key 2: The model's provider refuses the key" in failed
    assert (malformed.startswith("FAIL"), "sk-bare" in malformed) == (True, False)


async def test_a_key_is_tested_with_the_tools_and_a_server_that_cuts_gets_prompts_that_fit(stage):
    await stage.start(ALLOWED_HOSTS=stage.model.url.split("/")[2])
    given = {"provider": "openai", "model": "theirs", "key": "k", "url": stage.model.url}
    stage.model.responder = lambda request: [Refuses(400, "Invalid schema") if request.tools else "OK"]
    assert "Nothing was stored" in (await stage.command(stage.ada, "model key", **given)).text

    stage.model.responder = lambda request: ["OK", Reports(2050, 1)]
    await stage.command(stage.ada, "model key", **given)
    await stage.command(stage.ada, "model set", model="custom/theirs")

    assert "2,050 tokens" in (await stage.command(stage.ada, "model view")).text
