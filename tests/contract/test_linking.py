"""A Discord server and a WhatsApp chat in one group, in one process."""

import re

import pytest

from tests.contract.drivers import CloudApi, Discord, LinkedDevice, Matrix, Telegram

QUESTION = "what about the ferry, the ban and the party?"
IN_THE_OPEN_CHANNEL = ("the ferry leaves at nine", "Ferry tickets cost five")
IN_THE_HIDDEN_CHANNEL = ("we may ban Dov", "The ban starts in May")
ON_WHATSAPP = ("the party is a surprise", "The party is on Friday")


def known(prompt):
    return {words for words in (*IN_THE_OPEN_CHANNEL, *IN_THE_HIDDEN_CHANNEL, *ON_WHATSAPP) if words in prompt}


@pytest.mark.parametrize("transport", [LinkedDevice, CloudApi, Matrix, Telegram])
@pytest.mark.parametrize("audience", ["restricted", "open"])
async def test_linked_chats_share_just_what_the_audience_rule_allows(start, stage, transport, audience):
    discord, whatsapp = await start(Discord, transport)
    general, hidden = stage.general, stage.discord.channel(stage.server, "mods", is_hidden=True)
    [code] = re.findall(r"code:([^`]+)", await discord.command(general, "Olga", "group invite", audience=audience))
    linked, other = await whatsapp.open("Family", link=code), await whatsapp.open("Office")
    for on, chat, (message, fact) in [
        (discord, general, IN_THE_OPEN_CHANNEL),
        (discord, hidden, IN_THE_HIDDEN_CHANNEL),
        (whatsapp, linked, ON_WHATSAPP),
    ]:
        await on.say(chat, "Ben", message)
        await on.command(chat, "Ben", "memory add", text=fact)

    from_whatsapp = ON_WHATSAPP if audience == "open" else ()
    assert known(await whatsapp.prompt(linked, QUESTION)) == {*IN_THE_OPEN_CHANNEL, *ON_WHATSAPP}
    assert known(await discord.prompt(general, QUESTION)) == {*IN_THE_OPEN_CHANNEL, *from_whatsapp}
    assert known(await discord.prompt(hidden, QUESTION)) == {
        *IN_THE_OPEN_CHANNEL,
        *IN_THE_HIDDEN_CHANNEL,
        *from_whatsapp,
    }
    assert known(await whatsapp.prompt(other, QUESTION)) == set()
