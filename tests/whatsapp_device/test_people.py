"""A phone number and a LID are one person, and a group is as WhatsApp says it is now."""

import re

import pytest

from tests.support.linked_device import Person

either_first = pytest.mark.parametrize(("first", "second"), [("lid", "phone"), ("phone", "lid")])


@pytest.fixture
async def strangers(family):
    """Nothing but a message that shows both of someone's addresses tells that they belong together."""
    family.whatsapp.hides_numbers = True
    await family.start()
    return family


def authors(family):
    return family.world.query("SELECT DISTINCT author_id FROM messages WHERE rule <> 'own_message'")


@either_first
async def test_two_addresses_become_one_member_for_good(strangers, first, second):
    ben = strangers.ben
    await strangers.say(ben, "one", by=[first])
    await strangers.say(ben, "two", by=[second])
    await strangers.say(ben, "three")

    await strangers.start()
    await strangers.say(ben, "four", by=[first])
    await strangers.say(ben, "five", by=[second])

    assert authors(strangers) == [(f"whatsapp:{ben.phone}",)]
    assert len(strangers.stored) == 5


async def test_whatsmeows_own_records_are_asked(strangers):
    strangers.whatsapp.pairs[strangers.olga.lid] = strangers.olga.phone
    club = strangers.whatsapp.group("Club", [strangers.olga])

    await strangers.say(strangers.olga, "/group create Club", club, by=["lid"])
    await strangers.say(strangers.olga, "hello", club, by=["lid"])

    assert authors(strangers) == [(f"whatsapp:{strangers.olga.phone}",)]


@either_first
async def test_an_opt_out_holds_under_the_other_address(strangers, first, second):
    ben = strangers.ben
    await strangers.say(ben, "said before", by=[second])
    await strangers.say(ben, "/privacy optout", by=[first])

    await strangers.say(ben, "with both", by=[second, first])
    await strangers.start()
    await strangers.say(ben, "with the other", by=[second])
    await strangers.say(strangers.cleo, "@bot what is new?")

    assert strangers.stored == ["said before", "@Kith what is new?"]
    assert "said before" not in strangers.model.last.text


@either_first
async def test_an_erasure_reaches_what_was_said_under_the_other_address(strangers, first, second):
    ben = strangers.ben
    secret = await strangers.say(ben, "my secret", by=[first])
    await strangers.say(ben, "/memory add I am job hunting", by=[first])

    await strangers.say(ben, "/privacy erase confirm:true", by=[second, first])
    strangers.whatsapp.emit(secret)
    await strangers.settle()

    assert (strangers.stored, strangers.world.query("SELECT text FROM facts")) == ([], [])


@either_first
async def test_an_erasure_catches_up_once_the_addresses_are_known_to_be_one_persons(strangers, first, second):
    await strangers.say(strangers.ben, "my secret", by=[first])
    await strangers.say(strangers.ben, "/privacy erase confirm:true", by=[second])

    await strangers.say(strangers.ben, "a fresh start")

    assert strangers.stored == ["a fresh start"]


async def test_an_erasure_asked_for_in_private_finds_what_was_said_under_a_lid(strangers):
    ben = strangers.ben
    await strangers.say(ben, "my secret", by=["lid"])

    await strangers.say(ben, "/privacy erase confirm:true group:Family", strangers.whatsapp.dm(ben))

    assert strangers.stored == []


async def test_an_opt_out_follows_a_person_to_a_new_number(strangers):
    await strangers.say(strangers.ben, "/privacy optout")

    await strangers.say(Person("Ben", "15550109999@s.whatsapp.net", strangers.ben.lid), "new phone")

    assert strangers.stored == []


@either_first
async def test_a_direct_chat_is_one_conversation(strangers, first, second):
    ben, dm = strangers.ben, strangers.whatsapp.dm(strangers.ben)
    await strangers.say(strangers.ada, "/group invite")
    [link] = re.findall(r"/group link [^`]+", strangers.whatsapp.dm(strangers.ada).shown[-1])
    await strangers.say(ben, link, dm, by=[first])

    await strangers.say(ben, "I keep bees", dm, by=[first])
    await strangers.say(ben, "and goats", dm, by=[second, first])
    await strangers.start()
    await strangers.say(ben, "what do I keep?", dm, by=[second])

    assert len(strangers.world.query("SELECT DISTINCT conversation_id FROM messages")) == 1
    assert len(strangers.model.requests) == 3
    assert "I keep bees" in strangers.model.last.text


async def test_a_new_name_and_a_new_admin_take_effect(family):
    await family.say(family.ben, "/config set reply_mode mentions")
    assert family.world.query("SELECT key FROM settings") == []

    family.group.name, family.group.admins = "The Clan", [family.ben]
    family.whatsapp.announce_change(family.group)
    await family.say(family.ben, "/config set reply_mode mentions")
    await family.say(family.ben, "@bot hello")

    assert family.world.query("SELECT key FROM settings") == [("reply_mode",)]
    assert "WhatsApp group 'The Clan'" in family.model.last.system


@pytest.mark.parametrize("is_running", [True, False])
async def test_removal_from_a_group_archives_it_until_the_bot_is_added_again(family, is_running):
    whatsapp, group = family.whatsapp, family.group
    await family.say(family.ben, "Sunday lunch is at one")

    group.members.remove(whatsapp.bot)
    if is_running:
        whatsapp.announce_change(group)
    else:
        await family.start()
    await family.say(family.ben, "@bot a straggler")
    assert family.world.query("SELECT is_archived FROM groups") == [(1,)]

    group.members.append(whatsapp.bot)
    whatsapp.announce_change(group)
    await family.say(family.ben, "@bot when is lunch?")
    assert len(group.sent) == 1
    assert "Sunday lunch is at one" in family.model.last.text


async def test_a_message_is_kept_even_if_its_group_cannot_be_looked_up(family):
    family.whatsapp.faults = {"GetJoinedGroups": ["info query timed out"], "GetGroupInfo": ["info query timed out"] * 9}
    await family.start()

    await family.say(family.ben, "@bot hello")

    assert "WhatsApp group 'Family'" in family.model.last.system


async def test_one_who_leaves_a_group_is_no_longer_its_member(family):
    ben, platform = family.ben, family.world.supervisor.platforms["whatsapp"]
    assert await platform.has_member(family.group.id, f"whatsapp:{ben.phone}")

    family.group.members.remove(ben)
    family.whatsapp.announce_change(family.group)
    await family.settle()

    assert not await platform.has_member(family.group.id, f"whatsapp:{ben.phone}")
