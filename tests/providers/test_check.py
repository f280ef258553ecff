import pytest

from bot.providers.errors import ModelError, ModelErrorKind

from .wire import document, refusal


def listing(*names):
    return document({"data": [{"id": name} for name in names]})


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(listing("large", "small"), id="listed"),
        pytest.param(listing("large:latest", "small:latest"), id="listed with a tag"),
        pytest.param(listing("/models/some.gguf"), id="one model under any name"),
        pytest.param(document([{"id": "small"}]), id="a list of another shape"),
        pytest.param(refusal(404, "no such route"), id="no list"),
    ],
)
async def test_a_model_within_reach_passes_at_no_cost(server, model, answer):
    server.will_send(answer)

    await model.check()

    assert [(request.method, request.path) for request in server.requests] == [("GET", "/v1/models")]


@pytest.mark.parametrize(
    ("answer", "fault", "words"),
    [
        (listing("large", "medium"), ModelErrorKind.NOT_FOUND, "small is not among large, medium"),
        (document("<!doctype html><title>Chat</title>"), ModelErrorKind.NOT_FOUND, "web page"),
        (refusal(401, "bad key"), ModelErrorKind.UNAUTHORISED, "bad key"),
        (refusal(503, "loading model"), ModelErrorKind.SERVER, "loading model"),
    ],
)
async def test_the_check_says_what_is_wrong(server, model, answer, fault, words):
    server.will_send(answer)

    with pytest.raises(ModelError, match=f"^{fault}: .*{words}"):
        await model.check()
