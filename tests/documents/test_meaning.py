"""With embeddings, a passage is found by a question that shares no word with it."""

import pytest

from bot.core.prompt import estimate_tokens
from tests.documents.test_docs import MINUTES, add
from tests.recall.support import FakeEmbeddings
from tests.support.discord_objects import File
from tests.support.loopback import json_response
from tests.support.model import Calls
from tests.transfer.test_import import run_import

ANSWER = "puppy puppy puppy puppy welcome on Sundays"
RULES = File("rules.md", f"{MINUTES}# Rules\nBoots are left in the porch, whatever the weather.\n{ANSWER}".encode())


@pytest.fixture
async def endpoint():
    fake = FakeEmbeddings()
    await fake.start()
    yield fake
    await fake.runner.cleanup()


@pytest.fixture
async def world(stage, endpoint):
    await stage.start(EMBEDDINGS="one", EMBEDDINGS_BASE_URL=endpoint.url, EMBEDDINGS_PRICE="10")
    return stage


async def is_found(world, channel=None, author=None):
    return ANSWER in await world.prompt(channel, "a dog?", author)


async def test_an_upload_is_found_at_once_by_those_who_may_see_it_until_it_is_removed(world):
    staff = world.discord.channel(world.server, "staff", is_hidden=True)
    world.discord.set_viewer(staff, world.ada, True)
    await world.settle()
    await add(world, world.ada, RULES, staff)

    assert await is_found(world, staff, world.ada)
    assert ANSWER not in await world.prompt(staff, "seen any good films lately?", world.ada)
    assert "rules.md" not in await world.prompt(text="a dog?")

    assert "Removed" in (await world.command(world.ada, "docs remove", staff, id="rules.md")).text
    assert world.query("SELECT 1 FROM document_vectors") == []

    await add(world, world.ben, RULES)  # it awaits approval
    assert await is_found(world, author=world.ben)
    assert "rules.md" not in await world.prompt(text="a dog?", author=world.cleo)


async def test_the_background_makes_up_for_an_outage_and_follows_a_change_of_model(world, endpoint):
    endpoint.respond = lambda texts: json_response({}, status=503) if any(ANSWER in each for each in texts) else None
    await add(world, world.ada, RULES)
    endpoint.respond = lambda texts: None
    await world.run_periodic_task("document_embedding")
    assert await is_found(world)

    await world.kill()
    endpoint.dimensions = 400
    await world.start(EMBEDDINGS="two", EMBEDDINGS_BASE_URL=endpoint.url)
    await world.run_periodic_task("document_embedding")
    await world.run_periodic_task("document_embedding")

    assert await is_found(world)
    assert sum(ANSWER in texts for texts in endpoint.requests) == 3  # the outage, and once for each model


async def test_an_imported_document_is_embedded_within_the_budget_and_found_by_the_tool(world):
    await add(world, world.ada, RULES)
    [archive] = (await world.command(world.ada, "export")).files.values()
    await world.command(world.ada, "docs remove", id="rules.md")
    await world.configure(budget="$0/day")
    await world.command(world.ada, "import", file=File("group.zip", archive), confirm=True)
    await world.run_periodic_task("document_embedding")
    assert world.query("SELECT 1 FROM document_vectors") == []

    await world.configure(budget="$1/day")
    await world.run_periodic_task("document_embedding")
    world.model.will(Calls("search_memory", {"query": "dog"}))
    await world.prompt(author=world.ada)

    result = world.model.requests[-1].body["messages"][-1]["content"]
    assert "[doc1] [From the document 'rules.md'" in result
    assert ANSWER in result
    assert "- embeddings: $0.0" in (await world.command(world.ada, "usage")).text


async def test_documents_that_all_go_in_whole_are_not_searched(world, monkeypatch):
    await add(world, world.ada, File("rules.md", ANSWER.encode()))
    monkeypatch.delattr("bot.memory.documents.semantic.DocumentSemanticIndex.compare")

    assert (await world.prompt(text="is a puppy welcome?")).count(ANSWER) == 1


async def test_many_documents_are_counted_and_keep_to_their_share(world):
    await world.configure(context_tokens=2000)
    before = await world.prompt()
    await add(world, world.ada, RULES)
    await world.execute(
        """WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 199)
           INSERT INTO documents (group_id, id, conversation_id, sharing, uploader_id, name, size, digest, passages,
                                  added_at)
           SELECT group_id, 'copy' || n, conversation_id, sharing, uploader_id, 'minutes ' || n, 1, '', 1, n
           FROM documents, copies"""
    )
    await world.configure(context_tokens=2001)  # which drops the group's cache

    prompt = await world.prompt(text="a dog?")

    assert "'rules.md', 'minutes 199'" in prompt
    assert "not named here" in prompt
    assert estimate_tokens(prompt) - estimate_tokens(before) <= 2000 * 0.15 + 20  # the exchange itself is 20


async def test_kith_import_embeds_the_documents_before_it_returns(world, endpoint):
    await add(world, world.ada, RULES)
    [archive] = (await world.command(world.ada, "export")).files.values()
    await world.command(world.ada, "docs remove", id="rules.md")
    await world.kill()

    finished = await run_import(world, archive, "--group", "copy", EMBEDDINGS="one", EMBEDDINGS_BASE_URL=endpoint.url)

    assert finished.status == 0
    assert world.query("SELECT COUNT(*) FROM document_vectors") == world.query("SELECT passages FROM documents")
