"""Every example on the manual's page about plugins does what the page says."""

import re

from bot.plugins.testing import ChatSimulator, ModelFailure, ToolUse
from tests.support.process import ROOT

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/extending/plugins.md").read_text("utf-8"), re.DOTALL)


def test_they_import_nothing_of_kiths_but_the_plugin_api():
    imported = set(re.findall(r"^(?:from|import) (\S+)", "".join(EXAMPLES), re.MULTILINE))

    assert imported == {"bot.plugins", "collections.abc", "re", "typing"}


async def test_they_work_together(tmp_path):
    files = [tmp_path / f"example_{number}.py" for number in range(len(EXAMPLES))]
    for file, source in zip(files, EXAMPLES, strict=True):
        file.write_text(source, "utf-8")
    kith = ChatSimulator(tmp_path / "data")
    await kith.start(*files)
    try:
        await use_each(kith, kith.ben, kith.general)
    finally:
        await kith.stop()


async def use_each(kith, ben, general):
    await ben.say("the ferry takes card 1234567812345678")
    await kith.cleo.say("BEGIN PRIVATE KEY")
    assert (await ben.command("/talkers")).text == "Ben: 1"

    assert (await ben.command("/book rate 1")).text == "No book has been picked."
    picked = await ben.command("/book pick", form={"title": "Emma"})
    assert (await kith.cleo.press(picked, "Like")).text == "5 ⭐"
    assert (await ben.command("/book pick")).form.fields[0].value == "Emma"

    kith.model.will("O ferry!")
    await ben.command("/ballad ferry")
    assert "Ben: the ferry takes card [card number]" in kith.model.last_prompt.text
    await kith.configure(general, bin_day=True)
    await kith.advance(days=2)
    assert general.bot_texts == [
        "Cleo, please delete that key and make a new one.",
        "We are reading Emma.",
        "O ferry!",
        "The bins go out tonight.",
    ]

    kith.model.will(ToolUse("give_karma"), "Ask the butler.", "The butler is away.")
    reply = await ben.ask("who did it?")
    await ben.press(reply, "↻")
    assert reply.text == "The somebody is away."
    assert (await ben.command("/drafts", on=reply)).text == "Words: 7"
    assert (await ben.command("/karma")).text == "1 ⭐"

    kith.model.will("The butler did it.", ModelFailure("rate_limited"), ToolUse("send_text", text="a butler"), "Done.")
    assert "withheld" in (await ben.ask("tell me")).text
    assert "crystal ball" in (await ben.ask("please")).text
    await ben.ask("write it down")
    assert [each.file.data for each in general.messages if each.file] == [b"a somebody"]
    assert not general.ever_showed("butler")
