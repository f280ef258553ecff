"""Tools are part of the request, so they must fit the model too."""

import json
from dataclasses import replace

import pytest

from bot.core.prompt import estimate_tokens
from tests.chat.test_tools import Echo
from tests.support.model import Calls, Refuses


def size(request):
    schemas = json.dumps(list(request.tools.values()), separators=(",", ":"))
    return estimate_tokens(request.text + schemas)


def wordy(number):
    tool = Echo()
    tool.spec = replace(Echo.spec, name=f"wordy{number}", description="Does much. " * 200)
    return tool


@pytest.mark.parametrize("capacity", [2048, 8192])
async def test_prompt_tools_results_and_reply_fit_the_models_context_together(stage, capacity):
    await stage.start(tools=[Echo(), *map(wordy, range(12))], LLM_CONTEXT_TOKENS=str(capacity))
    for _ in range(20):
        stage.discord.say(stage.general, stage.cleo, "tide " * 300)
    stage.model.will(Calls("echo", {"word": "flood"}))
    await stage.prompt(author=stage.ada)

    assert [size(each) <= capacity * 0.75 for each in stage.model.requests] == [True, True]
    assert ("remember" in stage.model.last.tools, "wordy11" in stage.model.last.tools) == (True, False)
    status = (await stage.command(stage.ada, "status")).text
    assert "`wordy11`" in next(line for line in status.splitlines() if "no room in the model's context" in line)
    assert "- tools: " in (await stage.command(stage.ada, "why")).text


async def test_tools_that_overflow_a_model_of_unknown_size_do_not_silence_it(stage):
    await stage.start(tools=list(map(wordy, range(12))))
    stage.model.responder = lambda each: [Refuses(400, "context length exceeded") if size(each) > 4000 else "Okay."]
    await stage.prompt()

    assert stage.general.shown == ["Okay."]
    assert "remember" in stage.model.last.tools
