import pytest

from bot.core.clock import MINUTE
from repositories.records import Member
from tests.recall.support import moment


@pytest.fixture(autouse=True)
async def _some_history(chat):
    await chat.small_talk(30)


async def test_an_answer_is_found_by_the_question_before_it(chat):
    await chat.say("Ada", "Which dentist do you go to?")
    await chat.answer("Ben", "Dr Okafor, by the station")

    assert await chat.find("Who is Ben's dentist?", limit=1) == ["Dr Okafor, by the station"]


async def test_a_reply_is_found_however_much_came_between(chat):
    question = await chat.say("Ada", "Does anyone have the gate code?")
    await chat.small_talk(10, after=MINUTE)
    await chat.say("Ben", "4711", reply_to=question)

    assert "4711" in await chat.find("gate code", limit=3)


async def test_a_name_or_the_first_person_picks_the_speaker(chat):
    for name, colour in (("Zoë Park", "green"), ("Ben", "red"), ("田中", "blue")):
        await chat.say(name, f"my favourite colour is {colour}")

    assert "green" in (await chat.find("What is zoe's favourite colour?"))[0]
    assert "red" in (await chat.find("What is my favourite colour?", asker=Member("Ben", "Ben")))[0]
    await chat.say("Ben", "my favourite colour is pink now")
    assert "blue" in (await chat.find("田中さんの favourite colour"))[0]


@pytest.mark.parametrize(
    ("query", "speaker"),
    [
        ("where does will park?", "Will"),
        ("Will's parking", "Will"),
        ("the parking of may's car", "May"),
        ("do you know where Will parks?", "Will"),
        ("Will someone park it?", "Ben"),
        ("where may we park?", "Ben"),
    ],
)
async def test_a_name_that_is_also_a_verb_picks_the_speaker_only_as_a_name(chat, query, speaker):
    for name in ("Will", "May", "Ben"):
        await chat.say(name, f"parked in bay {name[::-1].lower()}")

    assert await chat.find(query, limit=1) == [f"parked in bay {speaker[::-1].lower()}"]


async def test_a_name_is_still_found_where_others_write_it(chat):
    for _ in range(3):
        await chat.say("Ada", "morning")
    await chat.say("Ben", "Ada's birthday is in June")
    await chat.say("Ben", "Tom's birthday is in July")

    assert await chat.find("When is Ada's birthday?", limit=1) == ["Ada's birthday is in June"]


async def test_a_date_picks_the_time_and_is_enough_by_itself(chat):
    for month, place in ((3, "Porto"), (5, "Ghent"), (7, "Turin")):
        chat.now = moment(2024, month, 10)
        await chat.say("Ada", f"back from a trip to {place}")

    assert await chat.find("the trip in May", limit=1) == ["back from a trip to Ghent"]
    assert await chat.find("what happened on 11 March?", only_relevant=True) == ["back from a trip to Porto"]


async def test_what_was_told_soon_after_a_date_beats_what_was_told_much_later(chat):
    for month, day, place in ((5, 20, "Ghent"), (7, 10, "Turin")):
        chat.now = moment(2024, month, day)
        await chat.say("Ada", f"back from a trip to {place}")

    assert await chat.find("the trip on 3 May", limit=1) == ["back from a trip to Ghent"]


async def test_news_comes_before_the_reaction_that_repeats_it(chat):
    await chat.say("Ada", "passed my driving test")
    await chat.answer("Ben", "wow, passed your driving test")

    assert await chat.find("driving test", limit=1) == ["passed my driving test"]


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("うちの猫の名前はタマです", "猫の名前は何ですか？"),
        ("来週の会議は大阪でやります", "会議はどこでやるの？"),
        ("我们下周去北京出差", "谁要去北京？"),
        ("办公室的密码是8842", "办公室密码是多少"),
        ("Le café ferme à minuit", "CAFE"),
    ],
)
async def test_other_languages_are_found(chat, said, asked):
    for text in (said, "今日はいい天気ですね", "今天天气很好"):
        await chat.say("Ada", text)

    assert await chat.find(asked, limit=1, only_relevant=True) == [said]


async def test_the_bots_name_is_no_search_word(chat):
    await chat.say("Ada", "Kith is a funny name")
    await chat.say("Ada", "the boiler is mended")

    assert await chat.find("@Kith boiler") == await chat.find("kith, boiler") == ["the boiler is mended"]


async def test_earlier_questions_to_the_bot_do_not_crowd_out_the_answer(chat):
    await chat.say("Ada", "the wifi is hunter2")
    for number in range(60):
        await chat.say(f"Guest{number}", "@Kith what is the wifi password", to_bot=True)
        await chat.answer("Kith", f"I do not know the wifi password, Guest{number}.")

    assert "the wifi is hunter2" in await chat.find("what is the wifi password?", limit=3, only_relevant=True)


async def test_what_was_told_to_the_bot_counts_in_full(chat):
    await chat.say("Ada", "@Kith my locker is 42", to_bot=True)
    await chat.say("Ben", "is the locker room open?")

    assert await chat.find("locker", limit=1) == ["@Kith my locker is 42"]


async def test_a_repeated_message_comes_once(chat):
    for _ in range(3):
        await chat.say("Ada", "bins go out tonight")

    assert await chat.find("bins") == ["bins go out tonight"]


async def test_one_shared_word_is_relevant_only_to_a_question_that_looks_back(chat):
    await chat.say("Ada", "the plumber is Marek")

    assert await chat.find("what was the name of that plumber we used?", only_relevant=True) == ["the plumber is Marek"]
    assert await chat.find("write a limerick about a plumber on Mars", only_relevant=True) == []


@pytest.mark.parametrize(
    "query", ["", "the", '" OR * NEAR(', "\0\ud800", "#w {tokens}: ^", "x" * 100_000, "999 years ago"], ids=range(7)
)
async def test_an_odd_query_finds_nothing(chat, query):
    assert await chat.find(query) == []
