"""Keeps banned words out of Kith's memory and replies, and counts who uses them.

An admin lists them with `/config set banned_words heck, darn*` and begins with `/config set moderation on`.
"""

import contextlib
import re

from bot.plugins import Call, Chat, DraftReply, IncomingText, Plugin, Refusal, Role, Switch, Text, Veto

plugin = Plugin("moderation")
IS_ON = plugin.setting("moderation", Switch(), False, about="Filter the banned words. Replies then do not stream.")
WORDS = plugin.setting("banned_words", Text(longest=2000), "", about="Words, with commas. A * stands for any letters.")


def banned(chat: Chat) -> re.Pattern[str]:
    """Match whole words only, so that banning "heck" spares "checkers"."""
    words = [word.strip() for word in chat.settings[WORDS].split(",") if word.strip("* ")]
    any_word = "|".join(re.escape(word).replace(r"\*", r"\w*") for word in words) or "(?!)"  # which matches nothing
    return re.compile(rf"(?<!\w)(?:{any_word})(?!\w)", re.IGNORECASE)


@plugin.filter_message(switch=IS_ON)
async def drop_message(event: IncomingText) -> Veto | None:
    chat = plugin.chat(event)
    if not banned(chat).search(event.text):
        return None
    with contextlib.suppress(Refusal):  # storage or posts may be full, and a filter that raises lets the message in
        strikes = await chat.storage(event.author).update("strikes", lambda old: old + 1, default=0)
        if strikes == 1 or strikes % 5 == 0:  # a warning for each would double a flood
            await chat.post(f"{event.author.name}, please mind your language. That is strike {strikes}.")
    return Veto("It has a banned word.")


@plugin.filter_reply(switch=IS_ON)
async def mask_reply(event: DraftReply) -> str:
    return banned(plugin.chat(event)).sub(lambda found: "█" * len(found[0]), event.text)


@plugin.command("strikes", role=Role.ADMIN)
async def show_strikes(call: Call) -> str:
    """Show who has used banned words, and how often."""
    counts = await plugin.chat(call).member_values("strikes")
    return "\n".join(f"{each.member.name}: {each.value}" for each in counts) or "Nobody has a strike."
