"""Reminders for others, moving them by talk, and shared lists, on every platform."""

import re

from bot.core.clock import HOUR
from tests.contract.drivers import Discord, LinkedDevice, Terminal
from tests.contract.test_conversations import everywhere, on_built_in_platforms
from tests.support.model import Calls


@on_built_in_platforms
async def test_a_reminder_for_another_is_moved_by_talk_and_comes_once(on, chat, model, stage, kind):
    if kind is Terminal:
        stage.bot.intake.serve_workspace(chat.workspace.id)
    await on.say(chat, "Cleo", "hello all")
    model.will(Calls("create_reminder", {"when": "in 1 hour", "text": "feed the cat", "who": "@cleo"}))
    await on.say(chat, "Ben", "@bot remind Cleo in an hour to feed the cat")
    await on.say(chat, "Cleo", "@bot what is waiting for me?")
    [reminder_id] = re.findall(r"- \((\w{4})\) .* for Cleo \(from Ben\): feed the cat", model.last.text)
    model.will(Calls("change_reminder", {"id": reminder_id, "when": "in 2 hours"}))
    await on.say(chat, "Cleo", "@bot make that two hours")

    for count in (0, 1, 1):
        stage.clock.advance(HOUR + 1000)
        await stage.run_periodic_task("schedules")
        await on.settle()
        posts = [each for each in on.posts(chat) if "for Cleo (from Ben): feed the cat" in each]
        assert len(posts) == count
    if kind is Discord:
        [ping] = stage.discord.api.violations
        assert re.findall(r"\d+", ping) == re.findall(r"<@(\d+)>", posts[0]) == [str(stage.cleo.id)]
        stage.discord.api.violations.clear()
    if kind is LinkedDevice:
        assert re.match(r"@\d+ ", posts[0])


@everywhere
async def test_people_keep_one_list_by_talk_and_by_command(on, chat, model):
    model.will(Calls("update_list", {"list": "shopping", "action": "add", "items": ["milk", "eggs"]}))
    await on.say(chat, "Ben", "@bot we need milk and eggs")

    assert re.search(r"eggs\n.*✓ milk", await on.command(chat, "Cleo", "notes tick", list="Shopping", items="MILK"))
    assert "'shopping', by Ben, Cleo (✓ is ticked off):\n  - eggs\n  - ✓ milk" in await on.prompt(chat)
