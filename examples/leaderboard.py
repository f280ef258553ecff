"""Ranks the members by how many messages they have written this week, and posts the top five on Sunday evenings.

An admin picks the place for the post with `/config set leaderboard_weekly on scope:conversation`.
"""

from datetime import datetime

from bot.plugins import Call, Chat, MessageEvent, Plugin, ScheduleEvent, Switch

plugin = Plugin("leaderboard")
WEEKLY = plugin.setting("leaderboard_weekly", Switch(), False, about="Post the leaderboard here on Sundays at 20:00.")
PLACES = ("🥇", "🥈", "🥉", "4.", "5.")


def week_of(moment: datetime) -> str:
    return f"{moment:%G-W%V}"


async def ranking(chat: Chat, week: str) -> str:
    """List the week's top five, or return an empty string if nobody wrote."""
    active = [each for each in await chat.member_values("messages") if week in each.value]
    active.sort(key=lambda each: each.value[week], reverse=True)
    top = zip(PLACES, active, strict=False)
    return "\n".join(f"{place} {each.member.name}: {each.value[week]}" for place, each in top)


@plugin.on_message
async def count(event: MessageEvent) -> None:
    chat = plugin.chat(event)
    week = week_of(chat.now())
    # A member keeps only their latest week, so there is nothing to reset or to clean up.
    await chat.storage(event.author).update("messages", lambda old: {week: old.get(week, 0) + 1}, default={})


@plugin.command("leaderboard")
async def show(call: Call) -> str:
    """Show who has written the most this week."""
    chat = plugin.chat(call)
    return await ranking(chat, week_of(chat.now())) or "Nobody has written anything this week."


@plugin.schedule("0 20 * * sun", switch=WEEKLY)
async def post_weekly(event: ScheduleEvent) -> None:
    chat = plugin.chat(event)
    if top := await ranking(chat, week_of(event.due)):
        await chat.post(f"**Most messages this week**\n{top}")
