"""/model: choices, keys that people bring, and the thought log."""

import logging

import pytest

from bot.core.clock import HOUR
from init.environment import Environment
from repositories.groups.model_keys import ModelKeyRepository
from tests.support.graph import FakeCloud
from tests.support.model import Calls, Refuses
from tests.transfer.archives import edited, export_of, import_archive

KEY = "sk-theirs-0123456789"


def host_of(api):
    return api.url.split("/")[2]


async def answering(world, channel=None, author=None):
    await world.prompt(channel, author=author)
    return world.model.last.body["model"]


async def test_the_nearest_choice_wins_among_what_the_operator_offers(stage, monkeypatch):
    await stage.start(LLM_GROUP_MODELS="small-*,gpt-5.4*,text-*", LLM_BACKGROUND_MODEL="cheap")
    ada, side = stage.ada, stage.discord.channel(stage.server, "side")
    with monkeypatch.context() as patch:
        patch.delattr(ModelKeyRepository, "all")  # with nothing chosen, a turn does not look for keys
        assert await answering(stage) == "test-model"

    assert "admin" in (await stage.command(stage.ben, "model set", model="openai/small-a")).text
    assert "cannot choose" in (await stage.command(ada, "model set", model="openai/large")).text
    assert "not a text model" in (await stage.command(ada, "model set", model="openai/text-embedding-3-small")).text
    assert "not known to see" in (await stage.command(ada, "model set", model="cheap", scope="vision")).text
    assert "owner" in (await stage.command(ada, "model register", model="openai/cheap", input_price="0")).text
    assert list(await stage.suggest(ada, "model set", model="default,CH")) == ["default,openai/cheap"]
    assert "price unknown" in (await stage.command(stage.ben, "model list", search="cheap")).text

    chosen = await stage.command(ada, "model set", model="openai/gpt-5.4", fallbacks="default")
    assert "$2.5 in and $15 out" in chosen.text
    stage.model.will(Refuses(404))
    assert await answering(stage) == "test-model"
    assert "max_completion_tokens" in stage.model.requests[-2].body

    await stage.command(ada, "model set", model="openai/small-persona", persona="Kith")
    await stage.command(ada, "model set", side, model="openai/small-side", scope="conversation")
    await stage.command(ada, "model set", model="openai/small-background", scope="background")
    assert [await answering(stage), await answering(stage, side)] == ["small-persona", "small-side"]
    await stage.command(stage.cleo, "catchup")
    assert stage.model.last.body["model"] == "small-background"
    await stage.command(ada, "model reset", side, scope="conversation")
    assert await answering(stage, side) == "small-persona"

    await stage.start()  # the operator has withdrawn the offer
    assert await answering(stage) == "test-model"
    assert "no longer available" in (await stage.command(ada, "model view")).text


async def test_choices_come_back_from_an_archive_and_malformed_ones_do_not(stage):
    await stage.start(LLM_GROUP_MODELS="small-*")
    for scope in ("group", "conversation", "persona", "background", "cheaper"):
        await stage.command(stage.ada, "model set", model=f"openai/small-{scope}", fallbacks="default", scope=scope)
    await stage.command(stage.ada, "model thoughts", on=True)
    [group], stored = await stage.storage.directory.groups(), "SELECT * FROM settings ORDER BY key, value"
    archive, before = await export_of(stage.storage, group), stage.query(stored)

    await import_archive(stage.storage, group, archive, replaces=True)
    assert stage.query(stored) == before

    odd = {"replies": "openai/x", "vision": [1], "cheaper": ["a/`@everyone`"], "personas": [], "thought_log": 5}
    settings = [{"key": f"model.{key}", "value": value} for key, value in odd.items()]
    await import_archive(stage.storage, group, edited(archive, settings=settings), replaces=True)
    assert stage.query(stored) == []


async def test_a_groups_key_is_tested_sealed_and_used_only_at_its_own_address(apis, stage, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    theirs, ada = apis["deepseek"], stage.ada
    theirs.refused_keys = {"sk-wrong": Refuses(401, "sk-wrong is no key")}
    price = {"prompt": "0.000002", "completion": "0.00001", "input_cache_read": "-1"}
    theirs.listing = {"data": [{"id": "big", "context_length": 64000, "pricing": price}, {"id": "`@everyone`"}]}
    await stage.start(ALLOWED_HOSTS=host_of(theirs))
    form = await stage.command(ada, "model key", provider="openai")

    not_allowed = await stage.submit(form, model="big", key=KEY, url=apis["gemini"].url)
    wrong = await stage.submit(form, model="big", key=f"{KEY},sk-wrong", url=theirs.url)
    assert "public" in not_allowed.text
    assert "key 2 failed: the key was refused" in wrong.text
    assert stage.query("SELECT * FROM model_keys") == []

    added = await stage.submit(form, model="big", key=KEY, url=theirs.url)
    assert "/model set custom/big" in added.text
    assert list(await stage.suggest(ada, "model set", model="custom")) == ["custom/big"]
    assert "not valid" in (await stage.command(ada, "model register", model="custom/big", input_price="nan")).text
    await stage.command(ada, "model register", model="custom/big", output_price="$7")
    assert "lists: 1" in (await stage.command(ada, "model refresh")).text
    chosen = await stage.command(ada, "model set", model="big")
    assert "the group's key, 64,000 tokens, $2 in and $7 out" in chosen.text

    await stage.start(ALLOWED_HOSTS=host_of(theirs))
    theirs.will(Refuses(500, f"{KEY} broke it"))
    theirs.will(Refuses(401, f"{KEY} is revoked"))
    await stage.say(stage.ben, "@bot hello")
    await stage.say(stage.ben, "@bot again")
    shown = [(await stage.command(ada, name)).text for name in ("model view", "status")]

    assert stage.general.shown[-1] == "Okay."
    assert (set(theirs.keys), stage.model.requests) == ({KEY, "sk-wrong"}, [])
    assert KEY not in repr([shown, added.text, stage.general.shown, [vars(each) for each in caplog.records]])
    assert KEY.encode() not in stage.stored_bytes()

    calls = len(theirs.bodies)
    await stage.start()  # its address is no longer allowed
    await stage.say(stage.ben, "@bot and now?")
    assert len(theirs.bodies) == calls
    assert "admin" in (await stage.command(stage.ben, "model forget", name="custom")).text
    await stage.command(ada, "model forget", name="custom")
    assert await answering(stage) == "test-model"


async def test_a_members_endpoint_takes_consent_answers_only_them_and_is_erased_with_them(apis, stage):
    theirs, ben = apis["anthropic"], stage.ben
    await stage.start(ALLOWED_HOSTS=host_of(theirs))
    form = await stage.command(ben, "model mykey", provider="anthropic")
    entered = {"model": theirs.model, "key": KEY, "url": theirs.url}
    await stage.configure(member_keys="providers")
    assert "member_keys endpoints" in (await stage.submit(form, **entered)).text
    assert theirs.bodies == []

    await stage.configure(member_keys="endpoints")
    assert "It works" in (await stage.submit(form, **entered)).text
    await stage.say(ben, "@bot mine")
    await stage.command(stage.ada, "retry")
    await stage.say(stage.cleo, "@bot not mine")
    assert (len(theirs.bodies), len(stage.model.requests)) == (2, 2)

    await stage.configure(member_keys="providers")
    assert await answering(stage) == "test-model"
    assert "your key for the model" in (await stage.command(ben, "privacy view")).text
    await stage.command(ben, "privacy erase", confirm=True)
    assert stage.query("SELECT * FROM model_keys") == []


@pytest.mark.parametrize("sent", [f"/model secret {KEY}", KEY])
async def test_without_forms_a_key_comes_by_direct_message_and_an_overheard_one_is_not_kept(apis, stage, sent):
    theirs = apis["gemini"]
    cloud = await FakeCloud(stage).start()
    await stage.start(DISCORD_TOKEN="", ALLOWED_HOSTS=host_of(theirs))
    await cloud.listening()
    chat, owner = cloud.group("Family"), cloud.owner
    await cloud.say(chat, owner, "/group create Family")
    await cloud.say(owner.dm, owner, f"/model secret {KEY}")
    assert "not waiting" in owner.dm.shown[-1]

    await cloud.say(chat, owner, f"/model key gemini {theirs.model} sk-overheard url:{theirs.url}")
    assert "revoke the key" in owner.dm.shown[-1]
    stage.clock.advance(HOUR // 6)
    await cloud.say(owner.dm, owner, sent)
    await cloud.say(chat, owner, f"/model set gemini/{theirs.model}")
    await cloud.say(chat, owner, "Kith, hello")

    assert (theirs.keys, chat.shown[-1]) == ([KEY, KEY], "Okay.")
    assert b"sk-" not in stage.stored_bytes()
    await stage.kill()
    await cloud.stop()


async def test_the_thought_log_gets_what_its_readers_may_see(world):
    log, secret = (world.discord.channel(world.server, name, is_hidden=True) for name in ("log", "secret"))
    world.discord.set_viewer(log, world.ada, True)
    await world.command(world.ada, "model thoughts", log, on=True)
    for channel in (world.general, secret):
        world.model.will({"reasoning_content": f"musing in {channel.name}"}, Calls("search_memory", {"query": "tide"}))
        world.model.will("<think>inline</think>Nothing.")
        await world.say(world.ben, "@bot tides?", channel)

    [entry] = log.shown
    assert all(part in entry for part in ("musing in general", "search_memory", "tide", "inline"))
    assert world.general.shown == secret.shown == ["Nothing."]
    assert "musing" not in await world.prompt(log, "what was that about?")

    await world.start()  # which reads the channels' history again
    assert b"musing" not in world.stored_bytes()

    await world.command(world.ada, "model thoughts", on=False)
    world.model.will({"reasoning_content": "unlogged"}, "Fine.")
    await world.prompt()
    assert "unlogged" not in "".join(log.shown)


def test_each_of_several_keys_is_kept_out_of_the_log():
    keys = {"llm_api_key": "first-key, second-key", "llm_more_keys": "groq=third-key"}

    assert {"first-key", "second-key", "third-key"} <= set(
        Environment(llm_provider="xai", llm_model="m", **keys).secrets
    )
