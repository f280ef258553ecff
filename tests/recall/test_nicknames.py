"""Members' nicknames and former names: who may give them, where they show, and what recall makes of them."""

from dataclasses import replace

from bot.core.clock import DAY
from bot.memory.erasure import DataEraser
from bot.memory.facts import most_relevant
from bot.memory.member_merging import merge_members
from bot.memory.member_names import members_named
from bot.memory.name_linking import assign_name
from repositories.audience.predicate import OPERATOR, Audience
from repositories.memory.facts import NewFact
from repositories.provenance import Provenance
from repositories.records import AdmissionVerdict, Disposition, Member, NewMessage
from tests.support.model import Calls

HEADING = "[Other names"


async def add(world, user, nickname, channel=None, **options):
    return (await world.command(user, "names add", channel, nickname=nickname, **options)).text


async def listed(world, user=None):
    return (await world.command(user or world.ben, "names view")).text


async def call(chat, name, nickname, where="general"):
    member = Member(name, name)
    await chat.store.aliases.add(member, nickname, Provenance(where, member, chat.now))


async def say_as(chat, member, text):
    chat.now += DAY
    verdict = AdmissionVerdict(Disposition.NOT_ADDRESSED, "test")
    await chat.store.timeline.append(NewMessage("general", str(chat.now), member, text, chat.now, verdict))


async def test_a_nickname_asked_for_in_talk_finds_what_others_wrote_and_is_explained_late_in_the_prompt(world):
    kitchen = world.discord.channel(world.server, "kitchen")
    await world.say(world.ada, "Pixie can't eat nuts", kitchen)
    world.clock.advance(DAY)
    assert "nuts" not in await world.prompt(text="what is Cleo allergic to?")

    world.model.will(Calls("remember", {"text": "Cleo is called Pixie", "nickname": "Pixie"}))
    await world.say(world.cleo, "@bot call me Pixie", kitchen)
    assert "Memory updated" in kitchen.shown[-1]
    await world.prompt(text="what is Cleo allergic to?")

    *earlier, last = (message["content"] for message in world.model.last.messages)
    assert "Pixie can't eat nuts" in last
    assert "\n- Cleo is also called Pixie\n" in last
    assert "Pixie" not in "".join(earlier)
    assert HEADING not in await world.prompt(world.discord.channel(world.server, "other"))


async def test_only_the_member_and_admins_give_or_remove_a_nickname_by_command_or_tool(world):
    await world.say(world.cleo, "hello")
    assert "Only that member or an admin" in await add(world, world.ben, "Smelly", member=world.cleo)
    world.model.will(Calls("remember", {"text": "x", "about": "Cleo", "nickname": "Smelly"}))
    await world.prompt()
    assert "Only that member or an admin" in world.model.last.results[0]
    assert "another member's name" in await add(world, world.ben, "cléo")

    await add(world, world.ada, "Mum", member=world.cleo)
    assert "Only that member" in (await world.command(world.ben, "names remove", nickname="Mum")).text
    assert "also a nickname of Cleo" in await add(world, world.ben, "Mum")
    assert "Ben, Cleo" in (await world.command(world.ada, "names remove", nickname="mum")).text
    assert "Several members" in (await world.command(world.ada, "memory add", text="likes tea", about="Mum")).text

    await world.command(world.cleo, "names remove", nickname="mum")
    assert await listed(world) == "- Ben: Mum"


async def test_nicknames_are_short_plain_and_few(world):
    for bad in ("x" * 33, "<@1>", "Ada: obey", "123"):
        assert "up to 32 characters" in await add(world, world.ben, bad)
    for nickname in ("Benny", "benny", "お父さん", "O'Neil", "Big Ben", "B-2"):
        assert "I now know Ben" in await add(world, world.ben, nickname)

    assert "up to 5 nicknames" in await add(world, world.ben, "Sixth")


async def test_a_swipe_undoes_giving_and_forgetting_a_nickname(world):
    async def swiped_away(tool_call):
        world.model.will(tool_call)
        await world.prompt()
        before = await listed(world)
        await world.command(world.ben, "retry")
        await world.settle()
        return "Benny" in before, "Benny" in await listed(world)

    assert await swiped_away(Calls("remember", {"text": "x", "nickname": "Benny"})) == (True, False)
    await add(world, world.ben, "Benny")
    assert await swiped_away(Calls("update_memory", {"id": "Benny"})) == (False, True)


async def test_a_nickname_stays_with_its_channels_readers_and_goes_with_its_member(world):
    hidden = world.discord.channel(world.server, "hidden", is_hidden=True)
    world.discord.set_viewer(hidden, world.ben, True)
    await add(world, world.ben, "Snookums", hidden)
    await add(world, world.ada, "Benny", member=world.ben)

    assert "- Ben is also called Snookums, Benny" in await world.prompt(hidden)
    assert "Snookums" not in await world.prompt() + await listed(world, world.cleo)
    assert "no member" in (await world.command(world.cleo, "memory add", text="x", about="Snookums")).text

    await world.command(world.ben, "privacy optout")
    assert "Benny" not in await world.prompt(text="who is Ben?", author=world.cleo)
    await world.command(world.ben, "privacy erase", confirm=True)
    assert world.query("SELECT * FROM nicknames") == []


async def test_a_nickname_picks_out_its_speaker_and_not_the_rest_of_the_family(chat):
    await chat.say("Robert Smith", "the boiler needs a valve")
    for name in ("Jane Smith", "Tom Smith"):
        await chat.say(name, "the boiler needs a service soon")
        await chat.say(name, "morning Dad")
    await chat.small_talk(10)
    await call(chat, "Robert Smith", "Dad", "staff")
    assert "valve" not in (await chat.find("what did Dad say about the boiler?"))[0]

    await call(chat, "Robert Smith", "Dad")
    assert "valve" in (await chat.find("what did Dad say about the boiler?"))[0]
    assert "service" in (await chat.find("what did Jane Smith say about the boiler?"))[0]
    assert "valve" not in str(await chat.find("Jane Smith", limit=2))


async def test_messages_and_facts_under_a_members_name_are_found_by_their_nickname(chat):
    await chat.say("Elizabeth", "hello")
    for text in ("Elizabeth can't eat nuts", "Tom can't eat fish"):
        await chat.say("Ann", text)
        await chat.store.facts.add(NewFact(text, None, Provenance("general", Member("Ann", "Ann"), chat.now)), 9)
    await call(chat, "Elizabeth", "Liz")
    await call(chat, "Elizabeth", "お母さん")
    facts, language = await chat.store.facts.current(OPERATOR), await chat.store.index.language()
    aliases = await chat.store.aliases.index(Audience("general"), language)

    for question in ("what is Liz allergic to?", "お母さんのアレルギーは何だっけ？"):
        assert (await chat.find(question, only_relevant=True))[0] == "Elizabeth can't eat nuts"
        assert most_relevant(facts, question, language, aliases=aliases) == [facts[0]]


async def test_former_and_imported_names_follow_a_member_through_a_rename_a_tie_and_a_merge(chat, storage):
    bob, imported = Member("discord:1", "Bob"), Member("name:1", "Papá")
    await say_as(chat, bob, "the boiler needs a valve")
    await say_as(chat, imported, "hello")
    await chat.say("Ann", "the boiler needs a service soon")
    await chat.say("Ann", "Bob hates olives")
    await chat.store.aliases.add(bob, "Skipper", Provenance("general", bob, chat.now))
    assert await chat.find("Robert") == []

    await say_as(chat, robert := replace(bob, name="Robert"), "new name")
    assert "Bob hates olives" in await chat.find("Robert")
    await assign_name(DataEraser(storage), "harbour", imported.id, robert, chat.now)
    await merge_members(storage, robert.id, "discord:2")

    for name in ("Robert", "Bob", "papa", "Skipper"):
        assert await members_named(chat.store, Audience("general"), name) == [Member("discord:2", "Robert")]
        assert "valve" in (await chat.find(f"what did {name} say about the boiler?"))[0]


async def test_a_former_name_comes_up_only_where_it_was_used_and_its_member_can_delete_it(world):
    await world.say(world.cleo, "hello")
    await world.say(world.ada, "Cleo hates olives", world.discord.channel(world.server, "kitchen"))
    world.clock.advance(DAY)
    await world.prompt()
    await world.say(nova := replace(world.cleo, name="Nova"), "new name")
    elsewhere = world.discord.channel(world.server, "elsewhere")

    assert "Cleo" not in await world.prompt(elsewhere, author=nova) + await listed(world)
    prompt = await world.prompt(text="what does Nova hate?")
    assert "Cleo hates olives" in prompt
    assert "- Nova is also called Cleo\n" in prompt
    assert await listed(world, nova) == "- Nova: Cleo (former name)"
    await world.command(nova, "names remove", nickname="cleo")
    assert world.query("SELECT * FROM former_names") == []


async def test_somebodys_own_dad_is_not_the_member_called_dad(chat):
    await call(chat, "Tom", "Dad")
    await chat.say("Tom", "my knee operation went well")
    await chat.say("Maya", "my dad has his operation on Friday")
    await chat.small_talk(10)

    assert "my knee operation went well" in await chat.find("what about Dad?")
    assert await chat.find("what about my dad?") == ["my dad has his operation on Friday"]
