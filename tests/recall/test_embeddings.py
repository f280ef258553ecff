import contextlib
import sys

import pytest

from bot.core.clock import HOUR, MINUTE
from bot.jobs.indexing import SearchIndexWorker
from bot.providers.embeddings import local
from bot.providers.errors import ModelError
from init.environment import Environment
from init.wiring.recall import open_recall
from locales import SetupError
from tests.recall.support import Chat, run_sql
from tests.support.loopback import json_response


@pytest.fixture
async def use_model(chat, endpoint):
    """Gives the chat a new `Recall`, as a restart does."""
    async with contextlib.AsyncExitStack() as opened:

        async def use(name="one", **variables):
            environment = Environment(embeddings=name, **variables or {"embeddings_base_url": endpoint.url})
            chat.recall = await opened.enter_async_context(open_recall(environment))
            return chat.recall.semantic

        yield use


def vector_count(tmp_path):
    return len(run_sql(tmp_path, "SELECT id FROM message_vectors"))


async def test_a_message_is_found_by_meaning_once_the_bot_has_been_idle(chat, storage, use_model):
    semantic = await use_model()
    await chat.small_talk(40)
    await chat.say("Ada", "puppy arrived")
    await chat.store.index.catch_up()

    chat.now += HOUR

    await SearchIndexWorker(storage, semantic, lambda: True, lambda: chat.now).embed_while_idle()
    assert await chat.find("dog") == []

    await SearchIndexWorker(storage, semantic, lambda: False, lambda: chat.now).embed_while_idle()
    assert await chat.find("dog", only_relevant=True) == ["puppy arrived"]

    await chat.say("Ada", "automobile sold")
    await semantic.catch_up(chat.store)
    assert await chat.find("car", only_relevant=True) == ["automobile sold"]


async def test_the_model_is_left_alone_until_there_is_work_for_it(chat, storage, use_model, endpoint):
    worker = SearchIndexWorker(storage, await use_model(), bool, lambda: chat.now)
    for name, text in (("Ada", "puppy arrived"), ("Ben", "ok"), ("Ben", "congratulations"), ("Kith", "How lovely")):
        await chat.answer(name, text)
    await chat.answer("Ben", "lol", where="other")
    await worker.index_words()
    await worker.embed_while_idle()
    assert (await chat.find("dog"), endpoint.requests) == ([], [])

    chat.now += 10 * MINUTE
    await worker.embed_while_idle()
    assert endpoint.requests[1:] == [["puppy arrived\ncongratulations"]]
    assert await chat.find("dog", exclude=range(10)) == []
    assert len(endpoint.requests) == 2
    assert "puppy arrived" in await chat.find("dog", only_relevant=True)


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("is_deleted", [True, False])
async def test_a_passages_vector_goes_with_any_of_its_messages(chat, use_model, endpoint, tmp_path, place, is_deleted):
    semantic, texts = await use_model(), ["red", "green", "blue"]
    ids = [await chat.answer("Ada", text) for text in texts]
    await semantic.catch_up(chat.store)

    if is_deleted:
        await chat.store.timeline.delete("general", [ids[place]])
    else:
        await chat.store.timeline.edit("general", ids[place], "pink", chat.now)
    assert vector_count(tmp_path) == 0
    await semantic.catch_up(chat.store)
    texts[place : place + 1] = [] if is_deleted else ["pink"]
    assert (endpoint.requests[-1], vector_count(tmp_path)) == (["\n".join(texts)], 1)


async def test_meaning_obeys_groups_and_audiences(chat, storage, use_model):
    semantic, stranger = await use_model(), await Chat(storage, "elsewhere").create()
    await chat.say("Ada", "puppy secret", where="staff")
    await stranger.say("Ada", "puppy elsewhere")
    for each in (chat, stranger):
        await semantic.catch_up(each.store)

    assert await chat.find("dog") == []
    assert await chat.find("dog", "staff") == ["puppy secret"]


async def test_a_vector_goes_with_an_edit_or_a_deletion(chat, use_model, tmp_path):
    semantic = await use_model()
    edited, deleted = await chat.say("Ada", "puppy one"), await chat.say("Ada", "puppy two")
    await semantic.catch_up(chat.store)
    assert len(await chat.find("dog")) == 2

    await chat.store.timeline.edit("general", edited, "automobile", chat.now)
    await chat.store.timeline.delete("general", [deleted])
    assert vector_count(tmp_path) == 0
    await semantic.catch_up(chat.store)
    assert (await chat.find("dog"), await chat.find("car")) == ([], ["automobile"])


async def test_a_message_that_changes_while_it_is_embedded_is_embedded_again(chat, use_model, endpoint, tmp_path):
    async def change(texts):
        if "puppy one" in texts:
            await chat.store.timeline.edit("general", edited, "automobile", chat.now)
            await chat.store.timeline.delete("general", [deleted])
            await chat.store.index.catch_up()

    edited, deleted = await chat.say("Ada", "puppy one"), await chat.say("Ada", "puppy two")
    endpoint.meanwhile = change
    await (await use_model()).catch_up(chat.store)

    assert (await chat.find("dog"), await chat.find("car"), vector_count(tmp_path)) == ([], ["automobile"], 1)


async def test_what_an_opted_out_member_said_is_not_sent(chat, use_model, endpoint, tmp_path):
    await chat.say("Ada", "private")
    run_sql(tmp_path, "UPDATE members SET opted_out = 1")
    await (await use_model()).catch_up(chat.store)

    assert "private" not in str(endpoint.requests)


@pytest.mark.parametrize(
    ("body", "status"),
    [({}, 500), ({}, 400), ("nonsense", 200), ({"data": []}, 200), ({"data": [{"embedding": [None]}]}, 200)],
)
async def test_a_failing_endpoint_costs_only_the_meaning(chat, use_model, endpoint, body, status):
    semantic = await use_model()
    await chat.say("Ada", "puppy arrived")
    await semantic.catch_up(chat.store)
    await chat.say("Ada", "automobile sold")
    endpoint.respond = lambda _: json_response(body, status)

    with pytest.raises(ModelError):
        await semantic.catch_up(chat.store)
    assert await chat.find("puppy") == ["puppy arrived"]
    asked = len(endpoint.requests)
    assert await chat.find("automobile") == ["automobile sold"]
    assert len(endpoint.requests) == asked

    endpoint.respond = lambda _: None
    await (await use_model()).catch_up(chat.store)
    assert await chat.find("car") == ["automobile sold"]


async def test_a_text_that_is_refused_does_not_block_the_others(chat, use_model, endpoint, tmp_path):
    for text in ("one", "poison", "puppy"):
        await chat.say("Ada", text)
    endpoint.respond = lambda texts: json_response({}, 400) if "poison" in texts else None
    await (await use_model()).catch_up(chat.store)

    assert (await chat.find("dog"), vector_count(tmp_path)) == (["puppy"], 2)


async def test_a_new_model_replaces_the_vectors_but_only_once_it_works(chat, use_model, endpoint, tmp_path):
    await chat.say("Ada", "puppy arrived")
    await (await use_model("one")).catch_up(chat.store)
    semantic = await use_model("two")
    endpoint.respond = lambda _: json_response({}, 404)
    with pytest.raises(ModelError):
        await semantic.catch_up(chat.store)
    assert vector_count(tmp_path) == 1

    endpoint.respond, endpoint.dimensions = lambda _: None, 100
    await semantic.embedder.prepare()
    assert (await chat.find("dog"), await chat.find("puppy")) == ([], ["puppy arrived"])
    await semantic.catch_up(chat.store)
    assert await chat.find("dog") == ["puppy arrived"]


async def test_an_endpoint_may_swap_its_model_under_the_same_name(chat, use_model, endpoint):
    semantic = await use_model()
    await chat.say("Ada", "puppy arrived")
    await semantic.catch_up(chat.store)
    endpoint.dimensions = 100

    assert await chat.find("puppy") == ["puppy arrived"]
    await semantic.catch_up(chat.store)
    assert [len(each.vector) for each in await chat.store.vectors.added_after("one/100", 0, 10)] == [100]


async def test_the_chat_models_key_goes_only_to_its_own_address(use_model, endpoint):
    chat_model = {"llm_model": "m", "llm_api_key": "chat-key"}
    elsewhere = await use_model(llm_base_url=f"{endpoint.url}/chat", embeddings_base_url=endpoint.url, **chat_model)
    await elsewhere.embedder.prepare()
    assert endpoint.keys == {None}

    await (await use_model(llm_base_url=endpoint.url, **chat_model)).embedder.prepare()
    assert endpoint.keys == {None, "Bearer chat-key"}


async def test_a_model_without_an_address_is_refused(use_model):
    with pytest.raises(SetupError, match="no_endpoint"):
        await use_model(llm_provider="local")


async def test_auto_does_without_when_the_extra_is_missing(use_model, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)

    assert await use_model("auto") is None


async def test_a_search_with_no_vectors_to_compare_does_not_load_the_local_model(chat, use_model, monkeypatch):
    monkeypatch.setattr(local, "_load", lambda: pytest.fail("it was loaded"))
    await use_model("auto")
    await chat.say("Ada", "puppy arrived")

    assert await chat.find("puppy") == ["puppy arrived"]


async def test_after_a_restart_the_first_search_loads_the_model(chat, use_model):
    await chat.say("Ada", "puppy arrived")
    await (await use_model()).catch_up(chat.store)
    await use_model()

    assert await chat.find("dog") == ["puppy arrived"]


async def test_the_local_model_finds_a_paraphrase(chat, use_model):
    if not (semantic := await use_model("auto")):
        pytest.skip("the semantic extra is not installed")
    try:
        await semantic.embedder.prepare(may_download=False)
    except ModelError:
        pytest.skip("the local embedding model is not on this machine")
    for text in ("I adopted a puppy", "the invoice is overdue", "rain again", "long " * 2000):
        await chat.say("Ada", text)
    await semantic.catch_up(chat.store)

    assert await chat.find("who has a new dog?", only_relevant=True) == ["I adopted a puppy"]


async def test_a_search_does_not_wait_to_read_a_large_groups_vectors(chat, storage, use_model, monkeypatch):
    monkeypatch.setattr("bot.memory.recall.semantic.READ_AT_ONCE", 8)
    monkeypatch.setattr("bot.memory.recall.vector_index.BLOCK", 8)
    semantic = await use_model()
    await chat.small_talk(30)
    await chat.say("Ada", "puppy arrived")
    await semantic.catch_up(chat.store)

    assert await chat.find("dog") == []
    await SearchIndexWorker(storage, semantic, bool, int).load_vectors()
    assert await chat.find("dog") == ["puppy arrived"]


async def test_a_query_about_a_member_is_embedded_as_they_would_put_it(chat, endpoint, use_model):
    semantic = await use_model()
    await chat.say("Ada Park", "puppy arrived")
    await semantic.catch_up(chat.store)
    await chat.find("Did Ada take her dog to Ada Park's office?")
    await chat.find("Ada?")

    assert endpoint.requests[-1] == ["did i take my dog to my office?"]
