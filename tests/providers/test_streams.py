import asyncio
import itertools

import pytest

from bot.providers.errors import ModelError, ModelErrorKind
from bot.providers.model import FinishReason, TokenUsage

from .wire import DONE, HANG_UP, STALL, Answer, delta, document, event, finish, in_pieces, says, stream

AWKWARD_TEXT = "one\u2028two\u2029three\x85 日本語 👩‍👩‍👧"
HALF_A_CALL = delta(tool_calls=[{"id": "a", "function": {"name": "forget", "arguments": '{"id": 1'}}])


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n", b"\r"])
async def test_only_cr_and_lf_end_a_line_however_the_bytes_arrive(server, ask, line_end, size):
    body = b": keep-alive\n\n" + delta(content=AWKWARD_TEXT) + finish() + DONE
    server.will_send(Answer(in_pieces(body.replace(b"\n", line_end), size)))

    assert (await ask()).text == AWKWARD_TEXT


async def test_a_stream_is_utf8_whatever_it_claims_and_may_begin_with_a_bom(server, ask):
    headers = {"Content-Type": "text/event-stream; charset=iso-8859-1"}
    server.will_send(Answer([b"\xef\xbb\xbf", delta(content="Olá"), DONE], headers=headers))

    assert (await ask()).text == "Olá"


@pytest.mark.parametrize(
    ("reason", "expected"),
    [("stop", FinishReason.COMPLETE), ("length", FinishReason.LENGTH), ("content_filter", FinishReason.FILTERED)],
)
async def test_the_finish_and_the_usage_after_it_are_read(server, ask, expected, reason):
    usage = {"prompt_tokens": 90, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 64}}
    server.will_send(stream(delta(content="Hi"), finish(reason), event({"choices": [], "usage": usage}), DONE))

    completion = await ask()

    assert (completion.finish, completion.usage) == (expected, TokenUsage(90, 64, 3))


@pytest.mark.parametrize(
    ("chunk", "fault", "words"),
    [
        ({"error": {"code": 502, "message": "upstream died"}, "choices": []}, ModelErrorKind.SERVER, "upstream died"),
        ({"error": "out of memory"}, ModelErrorKind.SERVER, "out of memory"),
        ({"object": "error", "code": 400, "message": "bad template"}, ModelErrorKind.REJECTED, "bad template"),
        ({"choices": [{"error": {"code": 429, "message": "slow down"}}]}, ModelErrorKind.RATE_LIMITED, "slow down"),
        ({"choices": [{"delta": {}, "finish_reason": "error"}]}, ModelErrorKind.SERVER, "finished with error"),
        (["no", "object"], ModelErrorKind.SERVER, "not a chat completion"),
    ],
)
async def test_an_error_inside_a_200_is_a_failure_with_its_reason(server, ask, chunk, fault, words):
    server.will_send(stream(event(chunk), DONE))

    with pytest.raises(ModelError, match=f"^{fault}: .*{words}"):
        await ask()


@pytest.mark.parametrize("ending", [[], [HANG_UP]], ids=["orderly", "abrupt"])
@pytest.mark.parametrize("beginning", [b": hello\n\n", delta(content="Half a"), HALF_A_CALL], ids=["", "text", "call"])
async def test_a_stream_without_its_last_event_has_failed(server, ask, beginning, ending):
    server.will_send(stream(beginning, *ending))

    with pytest.raises(ModelError, match=f"^{ModelErrorKind.CUT}"):
        await ask()


async def test_nothing_of_a_broken_try_gets_into_the_next(server, ask):
    server.will_send(stream(delta(reasoning="Hm."), HALF_A_CALL, HANG_UP), says("Hi"))

    completion = await ask()

    assert (completion.text, completion.reasoning, completion.tool_calls) == ("Hi", "", ())


async def test_a_whole_reply_survives_a_broken_trailer(server, ask):
    server.will_send(stream(delta(content="Hi"), finish(), HANG_UP))

    assert (await ask()).text == "Hi"


async def test_a_whole_reply_does_not_wait_long_for_a_stream_that_stays_open(server, ask, pass_time):
    seconds = itertools.count()

    def pieces():
        yield from says("Hi").pieces
        while next(seconds) < 80:
            pass_time(1)
            yield b": still here\n\n"

    server.will_send(Answer(pieces()))

    assert (await ask()).text == "Hi"
    assert next(seconds) < 30


@pytest.mark.parametrize("beginning", [[], [delta(content="Well")]], ids=["before the headers", "in mid-reply"])
async def test_a_silent_server_is_given_up_on(server, ask, pass_time, beginning):
    server.on_stall = lambda: asyncio.get_running_loop().call_later(0.05, pass_time, 100)
    server.will_send(stream(*beginning, STALL))

    with pytest.raises(ModelError, match=f"^{ModelErrorKind.STALLED}"):
        await ask()
    assert len(server.requests) == 1


@pytest.mark.parametrize("keep_alive", [b": ping\n\n", b"data: \n\n", delta(role="assistant", content="")])
async def test_keep_alives_are_not_progress(server, ask, pass_time, keep_alive):
    def pieces():
        for _ in range(50):
            pass_time(10)
            yield keep_alive
        yield from says("Too late").pieces

    server.will_send(Answer(pieces()))

    with pytest.raises(ModelError, match=f"^{ModelErrorKind.STALLED}"):
        await ask()


@pytest.mark.parametrize(
    "progress", [delta(content="."), delta(reasoning="."), HALF_A_CALL], ids=["text", "hm", "call"]
)
async def test_a_slow_model_is_waited_for_while_it_makes_progress(server, ask, pass_time, progress):
    def pieces():
        for _ in range(50):
            pass_time(10)
            yield progress
        yield from says("Done").pieces

    server.will_send(Answer(pieces()))

    assert (await ask()).text.endswith("Done")


async def test_a_server_that_does_not_stream_is_understood(server, ask, shown):
    call = {"id": "a", "function": {"name": "time", "arguments": "{}"}}
    server.will_send(document({"choices": [{"message": {"content": "Hi", "tool_calls": [call]}}]}))

    completion = await ask()

    assert (shown, completion.text, completion.tool_calls[0].name) == (["Hi"], "Hi", "time")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("<!doctype html><title>Sign in</title>", "not a chat completion"),
        ({"error": {"message": "no such route"}}, "no such route"),
        ({"status": "ok"}, "without its last event"),
        ("", "without its last event"),
    ],
)
async def test_a_200_that_is_no_completion_is_a_failure(server, ask, shown, body, words):
    server.will_send(document(body))

    with pytest.raises(ModelError, match=words):
        await ask()
    assert shown == []
