"""A quiz. `/trivia ask volcanoes` has the model write a question, and everyone gets one guess, with a button."""

import random
import secrets

from bot.plugins import Button, Call, Plugin, Reply

plugin = Plugin("trivia")
LETTERS = "ABCD"
INSTRUCTIONS = (
    "Write one quiz question on the given topic, in exactly five lines with no labels or numbers: "
    "the question, the right answer, and three wrong answers."
)


@plugin.command("trivia ask", options={"topic": "What the question is about"})
async def ask(call: Call, topic: str = "anything") -> Reply:
    """Put a quiz question to everyone here."""
    chat = plugin.chat(call)
    written = await chat.ask(f"Topic: {topic}", instructions=INSTRUCTIONS)
    lines = [line.strip() for line in written.splitlines() if line.strip()]
    if not len(lines) == len(set(lines)) == 5:
        return Reply("I could not come up with a question. Try another topic.", is_error=True)

    question, right, *wrong = lines
    options = dict(zip(LETTERS, random.sample([right, *wrong], k=4), strict=True))
    round_id = secrets.token_hex(4)  # so that the buttons of an old question cannot answer this one
    await chat.storage().set(chat.id, {"id": round_id, "options": options, "right": right})
    return Reply(
        "\n".join([f"**{question}**", *(f"{letter}) {option}" for letter, option in options.items())]),
        buttons=tuple(Button(letter, f"/trivia guess {round_id} {letter}") for letter in LETTERS),
        is_private=False,
    )


@plugin.command("trivia guess", options={"question": "The question's code", "letter": "A, B, C or D"})
async def guess(call: Call, question: str, letter: str) -> str:
    """Answer the open question. Its buttons do this for you."""
    chat = plugin.chat(call)
    current, mine = await chat.storage().get(chat.id, None), chat.storage(call.caller.member)
    if not current or current["id"] != question:
        return "That question is closed."
    if not (chosen := current["options"].get(letter.upper())):
        return "Pick A, B, C or D."
    # `update` is atomic, so a double click counts once.
    guesses = await mine.update(chat.id, lambda old: {question: old.get(question, 0) + 1}, default={})
    if guesses[question] > 1:
        return "You have had your guess."
    if chosen != current["right"]:
        return f"No, the answer is: {current['right']}"
    return f"Right! Your score is {await mine.update('score', lambda old: old + 1, default=0)}."


@plugin.command("trivia scores")
async def scores(call: Call) -> Reply:
    """Show the ten best players."""
    best = sorted(await plugin.chat(call).member_values("score"), key=lambda each: each.value, reverse=True)[:10]
    table = "\n".join(f"{each.member.name}: {each.value}" for each in best)
    return Reply(table or "Nobody has scored yet.", is_private=False)
