"""Search in the group's own language, and the reindexing that a change of it takes."""

import asyncio
import gzip

import pytest

from bot.core.clock import DAY
from bot.jobs.indexing import SearchIndexWorker
from bot.memory.recall.cues import cues_of
from bot.memory.recall.service import RecallRequest, RecallService
from bot.memory.reindexing import follow_language, reindex_step
from repositories.audience.predicate import OPERATOR
from repositories.db.engines import DATABASE_FILE
from repositories.groups.group import Group
from repositories.provenance import Provenance
from repositories.records import Member
from repositories.search.detection import detect_language
from repositories.search.language import ENGLISH, SearchLanguage
from repositories.search.terms import index_terms
from tests.recall.support import run_sql
from tests.released.pin import RELEASED
from tests.support.database import only_on_sqlite, open_storage, query
from tests.transfer.archives import import_archive

OPENING = "[Older messages"
SPANISH = ["hola a todos, ¿qué tal el fin de semana?", "muy bien, gracias, pero con mucho trabajo en la casa"]
GERMAN = ["hallo, wie war das Wochenende bei euch?", "danke, gut, aber ich habe noch viel Arbeit mit dem Haus"]
IN_ENGLISH = ["hi all, how was the weekend?", "it was good, but I have a lot of work to do on the house"]
HINGLISH = ["bhai kal movie dekhne chale kya", "me to ready hu, tu bata na", "de do na ticket, par jaldi se le lo"]
# Small talk, a message, a question that has its words in other forms, and a remark of stop words.
CONVERSATIONS = {
    "es": (SPANISH, "Mi tía alquiló una habitación", "quien alquilaba habitaciones", "hola, gracias a todos"),
    "pt": (
        ["olá, tudo bem com vocês?", "obrigado, eu estou em casa mas não tenho muito tempo para isso"],
        "A tia cancelou a reunião",
        "quem cancelava reunioes",
        "olá, obrigado, tudo bem com vocês",
    ),
    "de": (GERMAN, "Oma verkauft das alte Fahrrad", "wo sind die alten Fahrräder", "hallo, danke euch"),
    "en ru": (
        ["привет всем, как выходные?", "спасибо, хорошо, но у меня много работы"],
        "Тётя забронировала новый ресторан",
        "кто забронировал столик в новом ресторане",
        "привет, спасибо, у меня всё хорошо",
    ),
    "en hi": (
        ["नमस्ते, आप सब कैसे हैं?", "धन्यवाद, मैं ठीक हूँ पर घर में बहुत काम है"],
        "मौसी ने नई किताबें ख़रीदीं",
        "किताब किसने खरीदी थी",
        "नमस्ते, धन्यवाद, मैं ठीक हूँ",
    ),
}
FOLLOW_UPS = {
    "es": "y cuándo fue eso",
    "pt": "e quando foi isso",
    "de": "und wann war das",
    "en ru": "а когда это было",
    "en hi": "वह कब हुआ था",
}


async def talk(chat, lines, name="Zed"):
    for text in lines:
        await chat.say(name, text)
    await chat.store.index.catch_up()


@pytest.mark.parametrize("code", CONVERSATIONS)
async def test_a_question_finds_other_forms_of_its_words_and_small_talk_finds_nothing(world, code):
    small_talk, message, question, remark = CONVERSATIONS[code]
    elsewhere = world.discord.channel(world.server, "elsewhere")
    for text in (*small_talk, message):
        await world.say(world.cleo, text, elsewhere)
        world.clock.advance(DAY)
    await world.run_periodic_task("indexing")
    await world.run_periodic_task("reindexing")

    assert OPENING not in await world.prompt(text=remark)
    assert message in await world.prompt(text=question)
    assert message in await world.prompt(text=FOLLOW_UPS[code])


@pytest.mark.parametrize(
    ("code", "forms"),
    [
        ("es", "decidió decidio decidimos decidiré"),
        ("es", "ciudad ciudades"),
        ("es", "día dias"),
        ("pt", "informação informacao informações"),
        ("pt", "viagem viagens"),
        ("de", "Häuser haeuser Haus"),
        ("en ru", "Иван Ивана Ивану Иваном"),
        ("en ru", "новый новой новые"),
        ("en ru", "bought buying"),
        ("en hi", "चाबी चाबियाँ चाबियां"),
        ("es", "カメラ ｶﾒﾗ"),
    ],
)
def test_the_forms_of_a_word_have_the_same_terms(code, forms):
    [terms] = {tuple(index_terms(form, SearchLanguage(code))) for form in forms.split()}
    assert terms


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("en", "die war work home"),
        ("es", "casa dinero trabajo once Mia"),
        ("de", "Zeit Geld Weg"),
        ("en hi", "घर काम कम"),
    ],
)
def test_words_with_content_are_kept(code, text):
    assert len(set(index_terms(text, SearchLanguage(code)))) == len(text.split())


@pytest.mark.parametrize(
    ("present", "texts", "found"),
    [
        ("en", ["la la land", "a la carte"], "en"),
        ("en", HINGLISH, "en"),
        ("en", ["czy to jest na jutro", "nie wiem co o tym myśleć, ale ja to zrobię", "no to do domu"], "en"),
        ("en", GERMAN * 3 + IN_ENGLISH[:1], "de"),
        ("en", GERMAN + IN_ENGLISH, "en"),
        ("de", GERMAN + IN_ENGLISH, "de"),
        ("de", GERMAN + IN_ENGLISH * 4, "en"),
        ("en ru", GERMAN, "de ru"),
        ("es", ["明日は雨です", "👍"], "es"),
    ],
)
def test_a_language_changes_only_on_clear_evidence(present, texts, found):
    assert detect_language(texts, SearchLanguage(present)).code == found


@pytest.mark.parametrize(
    ("code", "question", "remark"),
    [
        ("es", "y dónde dejamos las llaves", "creo que llueve"),
        ("en ru", "Кит, куда положили ключи", "думаю что дождь"),
        ("en hi", "चाबी कहाँ रखी थी", "बारिश हो रही है"),
        ("en", "chabi kahan rakhi thi", "it rains"),
    ],
)
def test_a_question_about_the_past_is_known_without_its_mark(code, question, remark):
    cues = cues_of(SearchLanguage(code))

    assert (cues.unmarked_question(question), cues.looks_back(question)) == (True, True)
    assert (cues.unmarked_question(remark), cues.looks_back(remark)) == (False, False)


@pytest.mark.parametrize(
    ("code", "names", "text", "question"),
    [
        ("es", ("Mario", "María"), "llevo la tarta", "¿qué tarta lleva Mario?"),
        ("en ru", ("Иван", "Маша"), "купили машину", "какая машина у Ивана?"),
    ],
)
async def test_a_name_finds_its_speaker_and_no_other(chat, code, names, text, question):
    await talk(chat, CONVERSATIONS[code][0])
    for number, name in enumerate(names):
        await chat.say(name, f"{text} {number}")
    await follow_language(chat.store)

    assert await chat.find(question, limit=1) == [f"{text} 0"]


async def test_a_nickname_finds_its_member_and_what_others_wrote_of_them(chat):
    await talk(chat, SPANISH)
    await chat.say("Francisco", "compré una moto")
    await chat.say("Ana", "compré otra moto")
    await chat.say("Ana", "Francisco odia las nueces")
    member = Member("Francisco", "Francisco")
    await chat.store.aliases.add(member, "Paco", Provenance("general", member, chat.now))
    await follow_language(chat.store)

    assert await chat.find("¿qué moto compró Paco?", limit=1) == ["compré una moto"]
    assert "Francisco odia las nueces" in await chat.find("Paco")


async def test_the_bots_own_language_does_not_count(chat):
    await talk(chat, IN_ENGLISH * 5, "Kith")
    await talk(chat, SPANISH)
    await follow_language(chat.store)

    assert await chat.store.index.language() == SearchLanguage("es")


async def test_search_is_whole_at_every_step_of_a_change_of_language(chat, storage, tmp_path, monkeypatch):
    monkeypatch.setattr("repositories.search.reindexing.BATCH", 2)
    await talk(chat, IN_ENGLISH)
    await follow_language(chat.store)
    await talk(chat, ["alquilamos bicicletas", *SPANISH * 4])
    await chat.store.vectors.adopt("some/2")
    await chat.store.vectors.save("some/2", {(each,): b"ab" for each in await chat.store.vectors.waiting(99)})
    vectors, steps = run_sql(tmp_path, "SELECT id FROM message_vectors"), 0

    while any(await asyncio.gather(reindex_step(chat.store), reindex_step(chat.store))):  # as two processes would
        await chat.say("Ada", f"canciones {(steps := steps + 1)}")
        assert await chat.find("alquilamos") == ["alquilamos bicicletas"]
        assert len(await chat.find("canciones", limit=99)) == steps

    assert steps > 4
    assert await chat.find("alquiló") == ["alquilamos bicicletas"]
    assert not await chat.store.search.holds_any(["alquilamo"], ())
    assert (await chat.store.search.frequencies([])).messages == 11 + steps
    assert run_sql(tmp_path, "SELECT id FROM message_vectors") == vectors != []
    assert len(await chat.store.vectors.waiting(99)) == steps
    assert await storage.search_index.groups_to_reindex() == []


async def test_an_import_is_indexed_once_and_in_its_language(chat, storage, monkeypatch):
    texts, indexed = [*SPANISH, "alquilé una bicicleta"], []
    export = "\n".join(f"2{day}/03/2024, 10:00 - Ana: {text}" for day, text in enumerate(texts))
    monkeypatch.setattr(
        "repositories.search.index.index_terms",
        lambda text, language: indexed.append(text) or index_terms(text, language),
    )
    await import_archive(storage, Group("harbour", "Harbour", None), export.encode())

    assert indexed == texts
    assert await chat.find("¿quién alquilaba?", where=None) == ["alquilé una bicicleta"]


@only_on_sqlite
async def test_a_released_database_is_reindexed_in_the_background_even_across_restarts(tmp_path):
    (tmp_path / DATABASE_FILE).write_bytes(gzip.decompress((RELEASED / "schema-25.sqlite3.gz").read_bytes()))
    query(tmp_path, f"UPDATE messages SET text = '{' '.join(SPANISH)} alquilamos'")
    query(tmp_path, "UPDATE document_passages SET text = 'Las devoluciones se aceptan en la tienda'")
    async with open_storage(tmp_path) as storage:
        [group] = await storage.directory.groups()
        store = storage.group(group.id)
        await store.index.catch_up()
        assert await store.index.language() == ENGLISH
        assert [await reindex_step(store), await reindex_step(store)] == [True, True]

    async with open_storage(tmp_path) as storage:
        await SearchIndexWorker(storage, None, lambda: True, int).follow_languages()
        store = storage.group(group.id)

        assert await RecallService("Kith").search(store, OPERATOR, RecallRequest("alquiló", 0), limit=1)
        [term] = index_terms("devolución", await store.documents.language())
        assert (await store.documents.postings([term], OPERATOR)).positions[term]
