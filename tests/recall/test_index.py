"""The index follows the messages, and keeps groups and audiences apart."""

import pytest

from bot.core.clock import DAY
from bot.jobs.indexing import SearchIndexWorker
from tests.recall.support import Chat, run_sql
from tests.support.database import only_on_sqlite

SEARCH_TABLES = (
    "search_groups",
    "message_index",
    "unindexed_messages",
    "unembedded_messages",
    "message_vectors",
    "passage_messages",
)


@pytest.mark.parametrize("was_indexed", [True, False])
async def test_edits_and_deletions_show_at_once(chat, was_indexed):
    edited, deleted = await chat.say("Ada", "the walrus sings"), await chat.say("Ada", "the walrus dances")
    if was_indexed:
        await chat.store.index.catch_up()
    await chat.store.timeline.edit("general", edited, "the narwhal sings", chat.now)
    await chat.store.timeline.delete("general", [deleted])

    assert await chat.find("walrus") == []
    assert await chat.find("narwhal") == ["the narwhal sings"]
    assert (await chat.store.search.frequencies(["narwhal"])).messages == 1


async def test_rows_that_another_writer_adds_in_bulk_are_indexed_in_the_background(chat, storage, tmp_path):
    await chat.say("Ada", "first")
    run_sql(
        tmp_path,
        """WITH RECURSIVE n (i) AS (SELECT CAST(1 AS BIGINT) UNION ALL SELECT i + 1 FROM n WHERE i < 2500)
           INSERT INTO messages (group_id, conversation_id, platform_id, author_id, text, sent_at, sharing,
                                 disposition, rule)
           SELECT 'harbour', 'general', 'bulk' || i, 'Ada', 'word' || i, i * 86400000, 1, '', '' FROM n""",
    )
    await SearchIndexWorker(storage, None, lambda: True, int).index_words()

    assert not await chat.store.index.is_behind()
    assert await chat.find("word7") == ["word7"]


async def test_deleting_a_group_leaves_nothing_of_it(chat, tmp_path):
    await chat.say("Ada", "indexed")
    await chat.answer("Ben", "and embedded")
    await chat.store.index.catch_up()
    await chat.store.vectors.adopt("some/2")
    await chat.store.vectors.save("some/2", {tuple(await chat.store.vectors.waiting(2)): b"ab"})
    await chat.say("Ada", "waiting")
    run_sql(tmp_path, "DELETE FROM groups")

    assert [row for table in SEARCH_TABLES for row in run_sql(tmp_path, f"SELECT * FROM {table}")] == []


@only_on_sqlite
@pytest.mark.parametrize("others", [0, 300])
async def test_after_a_scrub_no_byte_of_a_deleted_or_edited_word_remains(chat, storage, tmp_path, others):
    def stored():
        run_sql(tmp_path, "PRAGMA wal_checkpoint(TRUNCATE)")
        return b"".join(path.read_bytes() for path in (tmp_path / "data").glob("*.sqlite3*"))

    await chat.small_talk(others)
    deleted, edited = await chat.say("Ada", "QZXJVKWQ"), await chat.say("Ben", "XQKZVJJZ")
    await chat.store.index.catch_up()
    await chat.store.timeline.delete("general", [deleted])
    await chat.store.timeline.edit("general", edited, "harmless", chat.now)
    assert b"zxjvkwq" in stored()

    await storage.search_index.scrub()

    assert b"zxjvkwq" not in stored().lower()
    assert b"qkzvjjz" not in stored().lower()
    assert await chat.find("harmless") == ["harmless"]


async def test_another_group_neither_shows_nor_sways_the_ranking(chat, storage):
    for text in ("apple one", "apple two", "pear three"):
        await chat.say("Ada", text)
    before = await chat.find("apple pear"), await chat.store.search.frequencies(["appl", "pear"])
    stranger = await Chat(storage, "elsewhere").create()
    for number in range(20):
        await stranger.say("Ada", f"pear secret {number}")
    await stranger.store.index.catch_up()

    assert (await chat.find("apple pear"), await chat.store.search.frequencies(["appl", "pear"])) == before
    assert await chat.find("secret", where=None) == []


async def test_a_restricted_message_shows_only_where_it_was_said_and_to_the_operator(chat):
    await chat.say("Ada", "the salary list", where="staff")

    assert await chat.find("salary") == []
    assert await chat.find("salary", "staff") == await chat.find("salary", None) == ["the salary list"]


async def test_what_was_said_while_restricted_is_no_neighbour_after_opening(chat):
    await chat.say("Ada", "a secret", where="staff")
    await chat.store.conversations.declare("staff", True)
    await chat.answer("Ben", "the picnic is on", where="staff")

    assert await chat.find("picnic") == ["the picnic is on"]
    assert await chat.find("secret") == []

    await chat.store.conversations.declare("staff", False)
    assert await chat.find("picnic") == []


async def test_hidden_hits_do_not_use_up_the_shortlist(chat):
    await chat.say("Ada", "budget")
    for number in range(100):
        await chat.say("Ben", f"budget cuts {number}", where="staff")

    assert await chat.find("budget cuts") == ["budget"]


async def test_a_member_who_opted_out_is_neither_found_nor_a_neighbour(chat, tmp_path):
    await chat.say("Ada", "my diagnosis came")
    await chat.answer("Ben", "fancy lunch")
    run_sql(tmp_path, "UPDATE members SET opted_out = 1 WHERE id = 'Ada'")

    assert await chat.find("diagnosis") == []
    assert await chat.find("lunch") == ["fancy lunch"]


@pytest.mark.parametrize("query", ["pizza anchovy", "what did Ada say about pizza?", "pizza in January 2024"])
async def test_an_old_use_of_a_common_word_is_found_by_another_word_its_speaker_or_its_date(chat, monkeypatch, query):
    monkeypatch.setattr("repositories.search.postings.MOST_HITS", 10)
    await chat.say("Ada", "pizza with anchovy")
    chat.now += 90 * DAY
    for number in range(30):
        await chat.say("Ben", f"pizza {number}")
        await chat.say("Ben", f"anchovy {number}")

    assert await chat.find(query, limit=1) == ["pizza with anchovy"]
