from bot.platforms.discord import interactions
from repositories.db.sqlite.engine import SqliteDatabase
from tests.recaps.story import edit, long_post, recapped, redo, view


def excluded(world):
    return [flag for (flag,) in world.query("SELECT is_excluded FROM message_recaps ORDER BY message_seq")]


async def test_authors_askers_and_admins_may_change_a_recap(story):
    posted = await recapped(story, "alphaword")
    await story.prompt(author=story.cleo)
    [reply] = story.general.replies
    people = (story.ada, story.ben, story.cleo)

    assert ["saved" in await edit(story, posted, user.name, user) for user in people] == [True, True, False]
    assert ["saved" in await edit(story, reply, user.name, user) for user in people] == [True, False, True]
    for name in ("recap clear", "recap exclude", "recap redo"):
        assert "Only that message's author" in (await story.command(story.cleo, name, message=posted.id)).text
    assert (await story.command(story.cleo, "recap view", message=posted.id)).buttons == {}


async def test_a_message_is_named_by_link_or_distance_and_only_in_its_own_conversation(story):
    posted = await recapped(story, "alphaword")
    await story.say(story.discord.user("Weather", is_bot=True), "rain")

    async def shown(named, channel=None):
        return (await story.command(story.ben, "recap view", channel, message=named)).text

    assert "Gist" in await shown(f"https://discord.com/channels/{story.server.id}/{story.general.id}/{posted.id}")
    assert "Gist" in await shown("2")
    assert "Only people's messages" in await shown("1")
    assert "can't find that message" in await shown("3")
    assert "can't find that message" in await shown(posted.id, story.discord.channel(story.server, "other"))
    assert "Say which" in (await story.command(story.ben, "recap clear")).text
    assert list(await story.suggest(story.ben, "recap view", message="")) == [posted.id]
    assert "the limit is 2000" in await edit(story, posted, "x" * 2001)


async def test_creating_or_emptying_resets_exclude_and_changing_does_not(story):
    posted = await story.say(story.ben, "short")
    await story.command(story.ben, "recap exclude", message=posted.id)
    await edit(story, posted, "Created.")
    assert excluded(story) == [0]

    await story.command(story.ben, "recap exclude", message=posted.id)
    await edit(story, posted, "Changed.")
    assert excluded(story) == [1]

    assert "now empty" in (await story.submit(await story.menu(story.ben, posted, "Edit recap"), text="")).text
    assert excluded(story) == [0]


async def test_a_range_is_all_set_unless_it_all_is(story):
    first, middle, last = [await recapped(story, "someword", user) for user in (story.ben, story.cleo, story.ben)]
    await story.command(story.ada, "recap exclude", message=middle.id)

    await story.command(story.ada, "recap exclude", message=last.id, until=first.id)
    assert excluded(story) == [1, 1, 1]
    own = await story.command(story.ben, "recap exclude", message=first.id, until=last.id)
    assert (excluded(story), "other people's: 1" in own.text) == ([0, 1, 0], True)


async def test_the_menu_opens_a_form_that_outlives_a_restart(story):
    posted = await recapped(story, "alphaword")
    assert "Only that message's author" in (await story.menu(story.cleo, posted, "Edit recap")).text
    form = await story.menu(story.ben, posted, "Edit recap")
    assert form.fields == {"text": "Gist of alphaword."}
    assert "already" in (await story.submit(form)).text

    await story.start()
    saved = await story.submit(form, text='He said message:1 and "left".')

    assert saved.is_private
    assert 'by hand:** He said message:1 and "left".' in await view(story, posted)


async def test_the_other_entries_and_the_buttons(story):
    posted = await recapped(story, "alphaword")
    assert "Excluded" in (await story.menu(story.ben, posted, "Exclude or include recap")).text
    shown = await story.menu(story.ben, posted, "View recap")
    assert "Excluded" not in (await story.click(shown, "Include")).text
    assert (await story.click(shown, "Edit")).fields == {"text": "Gist of alphaword."}

    await story.menu(story.ben, posted, "Clear recap")
    await story.run_periodic_task("message_recaps")
    assert "It has no recap" in await view(story, posted)


async def test_a_form_for_a_swipe_that_has_gone_saves_nothing_and_gives_the_text_back(story):
    story.model.will(long_post("alphaword"))
    await story.prompt()
    form = await story.menu(story.ben, story.general.replies[0], "Edit recap")
    await redo(story, "retry")

    assert "You wrote: My words." in (await story.submit(form, text="My words.")).text
    assert story.query("SELECT * FROM message_recaps WHERE is_edited = 1") == []


async def test_a_form_that_comes_too_late_is_a_click_away(story, monkeypatch):
    posted = await recapped(story, "alphaword")
    with monkeypatch.context() as slow:
        slow.delattr(SqliteDatabase, "fetch")
        slow.setattr(SqliteDatabase, "read", SqliteDatabase.scan)  # on a thread, so that the command has to wait
        slow.setattr(interactions, "DEFER_AFTER_SECONDS", 0)
        late = await story.command(story.ben, "recap edit", message=posted.id)

    assert (await story.click(late, "Open the form")).fields == {"text": "Gist of alphaword."}
