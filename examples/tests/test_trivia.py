import re
from pathlib import Path

from bot.plugins.testing import ModelFailure

PLUGIN = Path(__file__).parent.parent / "trivia.py"
QUESTION = "Which volcano buried Pompeii?\nVesuvius\nEtna\nStromboli\nHekla"


def letter_of(option, question):
    return re.search(rf"(\w)\) {option}", question.text)[1]


async def test_everyone_gets_one_guess_even_after_a_restart(kith):
    await kith.start(PLUGIN)
    kith.model.will(QUESTION)
    question = await kith.ben.command("/trivia ask volcanoes")
    right, wrong = letter_of("Vesuvius", question), letter_of("Etna", question)
    assert "volcanoes" in kith.model.last_prompt.text

    assert (await kith.ben.press(question, wrong)).text == "No, the answer is: Vesuvius"
    await kith.restart()
    assert (await kith.ben.press(question, right)).text == "You have had your guess."
    assert (await kith.cleo.press(question, right)).text == "Right! Your score is 1."
    await kith.ada.command("/trivia scores")
    assert kith.general.bot_texts == [question.text, "Cleo: 1"]  # guesses are private


async def test_only_a_new_question_in_the_same_conversation_closes_the_last(kith):
    await kith.start(PLUGIN)
    kith.model.will(QUESTION, "Sorry, I can't.", ModelFailure(), QUESTION, QUESTION)
    question = await kith.ben.command("/trivia ask")
    assert (await kith.ben.command("/trivia ask")).is_error
    assert (await kith.ben.command("/trivia ask")).is_error
    await kith.ben.command("/trivia ask", kith.conversation("games"))
    assert (await kith.ben.press(question, letter_of("Vesuvius", question))).text.startswith("Right!")

    await kith.ben.command("/trivia ask")
    assert (await kith.cleo.press(question, "A")).text == "That question is closed."
