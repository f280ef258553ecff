import re
from dataclasses import replace

import pytest

from bot.core.prompt import PromptMessage
from bot.providers.model import FinishReason
from locales import Refusal
from tools.arguments import parse_arguments
from tools.tool import ToolSpec

from .wire import DONE, QUESTION, delta, finish, says, stream

WEATHER = ToolSpec("weather", "The weather in a city.", {"type": "object", "properties": {"city": {"type": "string"}}})


def fragment(name=None, arguments=None, **fields):
    return delta(tool_calls=[{**fields, "function": {"name": name, "arguments": arguments}}])


@pytest.fixture
def calls_in(server, ask):
    async def calls_in(*fragments):
        server.will_send(stream(*fragments, finish("tool_calls"), DONE))
        return [(call.id, call.name, call.arguments) for call in (await ask()).tool_calls]

    return calls_in


@pytest.fixture
def replayed(server, ask):
    async def replayed(*pieces):
        """What the server sent, as it gets it back beside the tool's result."""
        server.will_send(stream(*pieces, finish("tool_calls"), DONE), says("Sunny."))
        message = (await ask()).as_message()
        result = PromptMessage("tool", "24 degrees", answers_call=message.tool_calls[0].id)
        await ask(replace(QUESTION, messages=[*QUESTION.messages, message, result]))
        _, assistant, tool = server.bodies[-1]["messages"]
        assert tool == {"role": "tool", "content": "24 degrees", "tool_call_id": assistant["tool_calls"][0]["id"]}
        return assistant

    return replayed


@pytest.mark.parametrize("index", [{}, {"index": 0}], ids=["absent", "always 0"])
async def test_a_new_id_starts_a_call_and_no_id_continues_one(calls_in, index):
    calls = await calls_in(
        fragment("weather", '{"city":', id="a", **index),
        fragment(arguments='"Porto"}', **index),
        fragment("weather", '{"city":', id="b", **index),
        fragment(arguments='"Faro"}', **index),
    )

    assert calls == [("a", "weather", '{"city":"Porto"}'), ("b", "weather", '{"city":"Faro"}')]


async def test_interleaved_fragments_follow_their_index(calls_in):
    calls = await calls_in(
        fragment("weather", '{"city":', id="a", index=0),
        fragment("weather", '{"city":', id="b", index=1),
        fragment(arguments='"Porto"}', index=0),
        fragment(arguments='"Faro"}', index=1),
    )

    assert calls == [("a", "weather", '{"city":"Porto"}'), ("b", "weather", '{"city":"Faro"}')]


async def test_calls_without_ids_stay_apart_and_are_given_some(calls_in):
    calls = await calls_in(
        fragment("time", "", index=0),
        fragment("weather", '{"city":"Porto"}', index=0),
        fragment("weather", '{"city":"Faro"}', index=0),
    )

    assert [call[1:] for call in calls] == [
        ("time", "{}"),
        ("weather", '{"city":"Porto"}'),
        ("weather", '{"city":"Faro"}'),
    ]
    assert len({call_id for call_id, *_ in calls if re.fullmatch(r"[a-zA-Z0-9]{9}", call_id)}) == 3


async def test_a_name_that_is_repeated_is_not_doubled(calls_in):
    calls = await calls_in(fragment("weather", '{"city":', index=0, id="a"), fragment("weather", '"Faro"}', index=0))

    assert calls == [("a", "weather", '{"city":"Faro"}')]


@pytest.mark.parametrize("arguments", ["", " ", None, {}])
async def test_empty_arguments_mean_an_empty_object(calls_in, arguments):
    assert await calls_in(fragment("time", arguments, id="a")) == [("a", "time", "{}")]


async def test_arguments_may_come_as_an_object(calls_in):
    assert await calls_in(fragment("weather", {"city": "Faro"}, id="a")) == [("a", "weather", '{"city":"Faro"}')]


async def test_truncated_arguments_are_refused_rather_than_mended(server, ask):
    server.will_send(stream(fragment("weather", '{"city":"Po', id="a"), finish("length"), DONE))

    completion = await ask()

    assert completion.finish is FinishReason.LENGTH
    with pytest.raises(Refusal, match="bad_json"):
        parse_arguments(completion.tool_calls[0].arguments, WEATHER)


async def test_a_signature_goes_back_on_its_own_call(replayed):
    extra = {"google": {"thought_signature": "c2ln+/=="}}

    message = await replayed(fragment("weather", "{}", id="a", extra_content=extra), fragment("time", "{}", id="b"))

    assert [call.get("extra_content") for call in message["tool_calls"]] == [extra, None]


async def test_reasoning_goes_back_to_the_provider_and_is_never_shown(replayed, shown):
    message = await replayed(
        delta(reasoning_content="I need "), delta(reasoning_content="the tool."), fragment("weather", "{}", id="a")
    )

    assert message["reasoning_content"] == "I need the tool."
    assert shown == ["Sunny."]


async def test_streamed_reasoning_details_go_back_whole(replayed):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 0}
    details = [text | {"text": "I need "}, text | {"text": "the tool."}, text | {"signature": "c2ln"}]
    secrets = [sealed | {"data": "b25l"}, sealed | {"data": "dHdv"}]

    message = await replayed(*(delta(reasoning_details=[it]) for it in details + secrets), fragment("time", id="a"))

    assert message["reasoning_details"] == [text | {"text": "I need the tool.", "signature": "c2ln"}, *secrets]
