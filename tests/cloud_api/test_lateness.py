"""Messages come late, out of order, and under changing ids. What people asked for holds all the same."""

from bot.commands.framework.text_inbox import ANSWERS_TO_A_STRANGER
from bot.core.clock import HOUR, MINUTE
from tests.cloud_api.conftest import answer, is_on_disk, timeline
from tests.support.process import kith


async def test_an_opt_out_holds_however_late_it_comes_and_against_an_earlier_opt_in(cloud, stage, family):
    stage.clock.advance(HOUR)
    opt_in, opt_out, secret = (
        cloud.message(family, cloud.ben, text, age=age)
        for text, age in (("/privacy optin", 840), ("/privacy optout", 780), ("secret", 0))
    )
    await cloud.deliver(opt_out, opt_in, secret)
    await cloud.deliver(cloud.message(family, cloud.cleo, "/privacy optout", age=1800))
    await cloud.say(family, cloud.cleo, "secret")

    assert timeline(stage) == []


async def test_a_command_takes_effect_from_when_it_was_typed(cloud, stage):
    owner = cloud.owner
    await cloud.deliver(*(cloud.message(owner.dm, owner, line, age=60) for line in ("/group create Mine", "one")))
    assert "one" in timeline(stage)

    for line in ("/privacy erase confirm:true", "two", "/privacy optout", "/privacy optin", "three"):
        await cloud.deliver(cloud.message(owner.dm, owner, line, age=30))
    assert [text for text in timeline(stage) if text != "Okay."] == ["two", "three"]


async def test_an_edit_brings_back_nothing_that_was_erased_or_said_before_the_chat_was_enabled(cloud, stage):
    chat = cloud.group("Family")
    early = await cloud.say(chat, cloud.ben, "teh secret")
    stage.clock.advance(MINUTE)
    await cloud.say(chat, cloud.owner, "/group create Family")
    await cloud.edit(chat, cloud.ben, early, "the secret")
    stage.clock.advance(HOUR)
    erased = await cloud.say(chat, cloud.ben, "teh secret")
    await cloud.say(chat, cloud.ben, "/privacy erase confirm:true")
    stage.clock.advance(MINUTE)
    await cloud.edit(chat, cloud.ben, erased, "the secret")

    assert timeline(stage) == []


async def test_two_ids_that_were_first_seen_apart_become_one_member(cloud, stage, family):
    by_number = cloud.message(family, cloud.ben, "numberword")
    del by_number["from_user_id"]
    await cloud.deliver(by_number)
    cloud.ben.hides_number = True
    await cloud.say(family, cloud.ben, "hiddenword")
    await cloud.say(family, cloud.ben, "/privacy optout")
    cloud.ben.hides_number = False
    await cloud.say(family, cloud.ben, "bothword")
    assert timeline(stage) == ["numberword", "hiddenword"]

    await cloud.say(family, cloud.ben, "/privacy erase confirm:true")
    assert not is_on_disk(stage, "numberword")
    assert not is_on_disk(stage, "hiddenword")


async def test_a_stranger_gets_only_a_few_answers_and_their_ids_are_not_paired(cloud, stage):
    for _ in range(ANSWERS_TO_A_STRANGER + 3):
        await cloud.say(cloud.ben.dm, cloud.ben, "/status")

    assert len(cloud.ben.dm.shown) == ANSWERS_TO_A_STRANGER
    assert stage.query("SELECT * FROM person_aliases") == []


async def test_a_confirmation_that_is_typed_in_the_wrong_chat_deletes_nothing(cloud, stage, family):
    owner = cloud.owner
    await cloud.say(owner.dm, owner, "/group create Mine")
    await cloud.say(owner.dm, owner, "/memory add alpha")
    await cloud.say(family, owner, "/group purge")
    await cloud.say(owner.dm, owner, owner.dm.shown[-1].split("`")[1])

    assert "Nothing was done" in owner.dm.shown[-1]
    assert stage.query("SELECT text FROM facts") == [("alpha",)]


async def test_a_code_from_anybodys_discord_dm_enables_no_chat(meta, stage):
    await stage.start(DISCORD_TOKEN=stage.discord.token)
    await meta.listening()
    invite = await stage.command(stage.ben, "group invite", stage.discord.dm(stage.ben))
    await meta.say(meta.ben.dm, meta.ben, invite.text.split("`")[1])
    await meta.say(meta.ben.dm, meta.ben, "hi")

    assert stage.model.requests == []


async def test_a_chat_that_an_invite_once_made_open_is_restricted_when_the_operator_maps_it_again(cloud, stage, family):
    invite = await answer(cloud, family, cloud.owner, "/group invite open")
    chat = cloud.group("Cousins")
    await cloud.say(chat, cloud.owner, invite.split("`")[1])
    await cloud.say(chat, cloud.owner, "/group unlink")
    await cloud.say(chat, cloud.ben, "hello?")
    assert (await kith(stage, "groups", "--map", "Cousins", "--group", "Family")).status == 0
    await stage.storage.directory.refresh()
    await cloud.say(chat, cloud.ben, "secret")

    assert stage.query("SELECT sharing FROM messages WHERE text = 'secret'") == [(0,)]
