"""Tests the kit that plugin authors test with."""

import re
from datetime import timedelta
from typing import Annotated

import pytest

from bot.plugins import Button, Call, InForm, Plugin, Refusal, Reply, Switch, TurnContext
from bot.plugins.testing import ChatSimulator, ModelFailure, PluginLeftOut, ToolUse
from bot.providers.registry import PROVIDERS
from tests.support.process import ROOT

COUNTER = """
from bot.plugins import Call, Plugin, Reply
plugin, calls = Plugin("counter"), []

@plugin.command("count")
async def count(call: Call) -> Reply:
    calls.append(call)
    return Reply(f"{len(calls)} {await plugin.storage(call).update('n', lambda n: n + 1, default=0)}")
"""


async def test_a_reply_streams_and_is_redone_and_swiped_and_the_prompt_follows_edits(kith):
    await kith.start()
    typo, regret = await kith.cleo.say("We meet at nime"), await kith.cleo.say("I hate Mondays")
    await kith.cleo.edit(typo, "We meet at nine")
    await kith.ada.delete(regret)
    kith.model.will("At nine, she said.", "Nine.", ModelFailure("cut", after="Well, I"))

    reply = await kith.ben.ask("when do we meet?")
    assert reply.states == ["At", "At nine,", "At nine, she", "At nine, she said."]
    assert re.findall("nime|nine|hate", kith.model.last_prompt.text) == ["nine"]
    await kith.ben.press(reply, "↻")
    assert reply.text.startswith("Nine.")
    await kith.ben.press(reply, "◀")
    assert reply.text.startswith("At nine, she said.")
    assert len(kith.general.bot_texts) == 1

    await kith.ben.say("And where?", reply_to=reply)
    assert kith.general.ever_showed("Well, I")
    with pytest.raises(AssertionError, match="no button 'Stop'"):
        await kith.ben.press(reply, "Stop")
    await kith.configure(member_cooldown=60, streaming=False)
    kith.model.will("All at once.")
    assert (await kith.cleo.ask("one")).states == ["All at once."]
    with pytest.raises(AssertionError, match=r"(?s)did not answer.*cooldown"):
        await kith.cleo.ask("two")
    with pytest.raises(ValueError, match="time zone"):
        await kith.configure(timezone="Atlantis")


async def test_tools_forms_buttons_and_roles_work_as_on_a_platform(kith):
    plugin = Plugin("notes")

    @plugin.tool()
    async def double(turn: TurnContext, number: int) -> str:
        """Double a number."""
        return str(2 * number)

    @plugin.command("jot")
    async def jot(call: Call, text: Annotated[str, InForm()]) -> Reply:
        return Reply(text, is_private=False, buttons=(Button("Again", "/jot again"),))

    await kith.start(plugin)
    kith.model.will(ToolUse("double", number=21))
    assert (await kith.ben.ask("twice 21?")).text == "OK."
    assert "double" in kith.model.last_prompt.tools
    assert "42" in kith.model.last_prompt.tool_results[0]

    assert (await kith.ben.command("/jot")).form.fields[0].name == "text"
    await kith.cleo.press(await kith.ben.command("/jot", form={"text": "milk"}), "Again")
    assert kith.general.bot_texts == ["OK.", "milk", "again"]
    refused = await kith.ben.command("/config set streaming off")
    assert (refused.is_error, refused.only_for) == (True, "Ben")


async def test_conversations_keep_apart_and_a_restart_keeps_only_what_was_stored(kith, tmp_path):
    (tmp_path / "counter.py").write_text(COUNTER)
    await kith.start(tmp_path / "counter.py")
    staff, abroad = kith.conversation("staff", is_private=True), kith.conversation("general", group="Other")
    places = [kith.general, staff, kith.conversation("games"), abroad, kith.direct_chat(kith.ben)]
    assert [(await kith.ben.command("/count", each)).text for each in places] == ["1 1", "2 2", "3 2", "4 1", "5 1"]

    await kith.restart()
    assert (await kith.ben.command("/count")).text == "1 3"


async def test_each_reminder_fires_on_time_as_the_clock_passes_it_and_late_after_downtime(kith):
    await kith.start()
    await kith.ben.command('/remind add when:"every day at 10:00" text:Feed the cat')
    await kith.advance(minutes=59)
    assert not any(each.pinged for each in kith.general.messages)

    await kith.advance(days=3)
    await kith.restart(downtime=timedelta(hours=2))
    reminders = [each for each in kith.general.messages if each.pinged == "Ben"]
    assert [len(each.text.splitlines()) for each in reminders] == [1, 1, 1, 2]  # the second line says that it is late
    with pytest.raises(ValueError, match="no earlier"):
        await kith.advance(days=-1)


async def test_a_plugins_schedule_fires_at_each_of_its_times_between_its_start_and_its_stop(kith):
    plugin, events = Plugin("bell"), []

    @plugin.schedule("0 12 * * *", switch=plugin.setting("bell", Switch(), False, about="Ring at noon."))
    async def ring(event):
        chat = plugin.chat(event)
        await chat.post(f"{chat.now():%a %H:%M}")
        await chat.post("Dong")

    @plugin.on_start
    async def start():
        events.append("start")

    @plugin.on_stop
    async def stop():
        events.append("stop")

    await kith.start(plugin)
    await kith.configure(kith.general, bell=True)
    await kith.advance(days=2)
    await kith.restart(downtime=timedelta(days=2))
    assert kith.general.bot_texts == ["Mon 12:00", "Dong", "Tue 12:00", "Dong", "Fri 09:00", "Dong"]
    assert events == ["start", "stop", "start"]


async def test_an_exception_anywhere_in_a_plugin_is_raised_with_its_own_traceback(kith):
    plugin, broken = Plugin("faulty"), set()

    def declare(place):
        async def faulty(first):
            if place in broken:
                raise LookupError(place)
            return Reply("fine") if place == "command" else None

        return faulty

    places = {
        "tool": plugin.tool(),
        "command": plugin.command("faulty"),
        "context": plugin.context(),
        "effect": plugin.after_turn,
        "watcher": plugin.on_message,
        "message filter": plugin.filter_message,
        "reply filter": plugin.filter_reply,
        **{stage: plugin.on(stage) for stage in ("before", "success", "cleanup")},
    }
    for place, decorator in places.items():
        decorator(declare(place))
    await kith.start(plugin)

    for place in places:
        broken = {place}
        kith.model.will(*[ToolUse("faulty")] * (place == "tool"))
        with pytest.raises(LookupError, match=place) as raised:
            await (kith.ben.command("/faulty") if place == "command" else kith.ben.ask("hello"))
        assert raised.traceback[-1].name == "faulty"


async def test_a_hook_that_is_refused_times_out_or_returns_nonsense_fails_the_step_too(kith):
    plugin = Plugin("odd")

    @plugin.filter_message
    async def odd(event):
        if error := {"refuse": Refusal("plugins.model_failed"), "hang": TimeoutError()}.get(event.text):
            raise error
        return True

    await kith.start(plugin)
    for text, error in {"refuse": Refusal, "hang": TimeoutError, "hello": TypeError}.items():
        with pytest.raises(error):
            await kith.ben.say(text)


async def test_a_plugin_that_would_be_left_out_fails_the_start(kith, tmp_path):
    with pytest.raises(RuntimeError, match=r"kith\.start"):
        await kith.ben.say("hello")
    for source, error in {"1 / 0": ZeroDivisionError, "": PluginLeftOut}.items():
        (tmp_path / "bad.py").write_text(source)
        with pytest.raises(error):
            await kith.start(tmp_path / "bad.py")
    with pytest.raises(PluginLeftOut, match="'Loud' is not valid"):
        await kith.start(Plugin("Loud"))
    with pytest.raises(PluginLeftOut, match="'openai' is taken"):
        await kith.start(Plugin("twin", providers=[PROVIDERS["openai"]]))


async def test_the_manuals_test_passes_whatever_the_authors_settings(tmp_path, monkeypatch):
    def first_block(page):
        return re.search(r"```python\n(.*?)```", (ROOT / "docs/extending" / page).read_text("utf-8"), re.DOTALL)[1]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "karma.py").write_text(first_block("plugins.md"), "utf-8")
    (tmp_path / ".env").write_text("LLM_PROVIDER=nonsense")
    for name in ("DATABASE_URL", "HTTP_PORT", "HTTPS_PROXY"):
        monkeypatch.setenv(name, "nonsense://")
    exec(first_block("testing.md"), manual := {})

    kith = ChatSimulator(tmp_path / "kith")
    try:
        await manual["test_a_good_deed_earns_karma"](kith)
    finally:
        await kith.stop()
    assert not (tmp_path / "data").exists()


async def test_a_button_that_would_be_dead_on_discord_fails_its_step(kith):
    plugin = Plugin("buttons")

    @plugin.command("offer")
    async def offer(call: Call, line: str) -> Reply:
        return Reply("Press it.", buttons=(Button("Go", line),))

    await kith.start(plugin)
    for line in ("help", "/help " + "x" * 95):
        with pytest.raises(AssertionError, match="must begin with / and fit 100"):
            await kith.ben.command(f"/offer {line}")
    with pytest.raises(ValueError, match="'Go' runs '/hlep', which is no command"):
        await kith.ben.command("/offer /hlep")
