import random
from collections import defaultdict

import pytest

from bot.chat.context.documents import render_excerpts
from bot.chat.references import SourceReferences
from bot.core.prompt import estimate_tokens
from bot.memory.documents.search import DocumentSearch
from bot.memory.erasure import DataEraser
from locales import Catalog
from repositories.audience.predicate import AccessLevel, Audience
from repositories.db.database import StorageError
from repositories.files import GroupFiles
from repositories.groups.conversations import Conversation
from repositories.memory.documents import DocumentPassage, NewDocument
from repositories.records import Member
from repositories.search.language import ENGLISH
from repositories.search.terms import index_terms
from tests.support.database import open_storage

HERE = Audience("here")
HANDBOOK = [
    "Club members pay the mooring fee in March.",
    "Club members may bring two guests to the sauna.",
    "The club's wifi password is heron42.",
    "O café do clube abre às três.",
    "ゴミの収集日は火曜日です。",
]


async def group_in(storage):
    store = storage.group("g")
    await store.profile.ensure("g", None, 0)
    await store.conversations.save(Conversation("here", "here", "home", "home", None, False, AccessLevel.GROUP))
    return store


async def add(store, uploader, texts):
    positions = defaultdict(list)
    for position, text in enumerate(texts):
        for term in index_terms(text, ENGLISH):
            positions[term].append(position)
    passages, original = [DocumentPassage(text, None) for text in texts], " ".join(texts).encode()
    new = NewDocument(f"{texts[0][:12]}.txt", "here", Member(uploader, uploader), 1, original, passages, positions)
    return await store.documents.add(new, most=100)


@pytest.fixture
async def store(tmp_path):
    async with open_storage(tmp_path) as storage:
        yield await group_in(storage)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("can a club member bring a guest?", [1]),
        ("we drive up tomorrow with the kids and the dog, and I forgot to ask, what's the wifi password?", [2]),
        ("a que horas abre o CAFE?", [3]),
        ("ゴミはいつ収集されますか", [4]),
        ("my brother plays golf and tennis at some club near Porto", []),
        ("'; DROP TABLE documents; -- NEAR(*)", []),
    ],
)
async def test_search(store, query, best):
    await add(store, "ines", HANDBOOK)

    found = await DocumentSearch().find(store, HERE, query, limit=1)

    assert [HANDBOOK.index(each.passage.text) for each in found] == best


@pytest.mark.parametrize("tokens", [0, 60, 100, 500])
async def test_excerpts_keep_to_their_budget(store, tokens):
    await add(store, "ines", ["anchor\n" * 100] * 4)

    found = await DocumentSearch().find(store, HERE, "anchor", limit=4)
    rendered = render_excerpts(found, Catalog().default, SourceReferences(), tokens)

    assert estimate_tokens(rendered) <= tokens
    assert ("anchor" in rendered) == (tokens >= 100)


async def test_erasure_leaves_no_word_in_any_file(tmp_path):
    chance = random.Random(3)
    async with open_storage(tmp_path) as storage:
        store = await group_in(storage)
        for number in range(40):
            who = chance.choice(["ines", "rui", "tomas"])
            texts = [f"{who}word{number} " * chance.randint(1, 60) for _ in range(chance.randint(1, 30))]
            await add(store, who, texts)
        [group] = await storage.directory.groups()
        for who in ("tomas", "ines"):
            assert await DataEraser(storage).erase(group.id, Member(who, ""), now=10**12) > 0

    everything = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert (b"inesword" in everything, b"tomasword" in everything, b"ruiword" in everything) == (False, False, True)


async def test_a_document_whose_original_cannot_be_kept_is_not_added(store, tmp_path):
    (tmp_path / "groups").write_text("in the way")

    with pytest.raises(StorageError):
        await add(store, "ines", HANDBOOK)

    assert await store.documents.shown_to(HERE) == []


async def test_a_groups_files_stay_in_its_folder_and_go_with_it(tmp_path):
    odd, other = GroupFiles(tmp_path, ".."), GroupFiles(tmp_path, "other")
    await odd.write("..", "../other/shelf/a", b"odd")
    await other.write("shelf", "a", b"kept")

    await odd.remove_all()
    await odd.remove_all()

    assert await odd.read("..", "../other/shelf/a") is None
    assert [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()] == [b"kept"]
