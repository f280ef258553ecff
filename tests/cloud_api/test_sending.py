import pytest
from aiohttp import web

from bot.core.clock import HOUR
from bot.core.platform.errors import MessageNotSent, PlatformRefused
from bot.platforms.whatsapp.cloud.graph import WhatsAppGraphClient
from bot.providers.http import create_http_client
from tests.cloud_api.conftest import answer, timeline
from tests.operating.test_run import dead_address  # noqa: F401
from tests.support.graph import LOST, graph_error
from tests.support.loopback import eventually
from tests.support.model import Gate


async def test_a_reply_is_formatted_and_sent_whole_in_as_few_messages_as_fit(cloud, stage, family):
    stage.model.will("**Well.** ", *["word " * 100] * 12)
    await cloud.say(family, cloud.ben, "@bot hi")

    assert len(family.shown) == 2
    assert family.shown[0].startswith("*Well.* word")
    assert " ".join(family.shown).count("word") == 1200


async def test_a_slow_reply_shows_typing_in_a_direct_chat(cloud, stage):
    owner = cloud.owner
    await cloud.say(owner.dm, owner, "/group create Mine")
    stage.model.will(gate := Gate(), "Here.")
    await cloud.post(cloud.payload(message := cloud.message(owner.dm, owner, "hello")))

    assert await eventually(lambda: cloud.typing) == [message["id"]]
    gate.opened.set()


@pytest.mark.parametrize("code", [4, 80007, 130429, 131056])
async def test_a_rate_limit_delays_a_reply_and_a_command_s_answer(cloud, family, code):
    for line in ("@bot hi", "/reset"):
        cloud.faults.extend([graph_error(code), graph_error(code)])
        await cloud.say(family, cloud.owner, line)

    assert (len(family.shown), family.shown[0]) == (2, "Okay.")


async def test_a_reply_outlasts_a_long_rate_limit_and_a_restart(cloud, stage, family):
    cloud.faults.extend(graph_error(130429) for _ in range(100))
    await cloud.say(family, cloud.ben, "@bot hi")
    for _ in range(8):
        stage.bot.intake.request_turn(f"whatsapp-cloud:{family.id}")
        await stage.settle()
    assert family.shown == []

    await stage.kill()
    cloud.faults.clear()
    await stage.start()
    await eventually(lambda: family.shown)
    await stage.settle()
    assert (family.shown, len(stage.model.requests)) == (["Okay."], 1)


async def test_a_reply_that_was_put_off_is_tried_again_unasked(cloud, family, monkeypatch):
    monkeypatch.setattr("bot.chat.intake.intake.RETRY_SECONDS", 0)
    cloud.faults.extend(graph_error(131056) for _ in range(10))
    await cloud.say(family, cloud.ben, "@bot hi")

    assert await eventually(lambda: family.shown) == ["Okay."]


@pytest.mark.parametrize("fault", [LOST, 500, 131000, "html"])
async def test_a_send_that_may_have_gone_out_is_not_repeated(cloud, stage, family, fault):
    responses = {LOST: LOST, 500: graph_error(1, 500), 131000: graph_error(131000), "html": web.Response(text="<p>")}
    cloud.faults.append(responses[fault])
    before = cloud.tries
    await cloud.say(family, cloud.ben, "@bot hi")
    await stage.start()
    await cloud.listening()
    await stage.settle()

    assert cloud.tries == before + 1
    assert "no confirmation" in await answer(cloud, family, cloud.ben, "/why")


async def test_a_request_that_found_no_server_was_surely_not_sent(dead_address):  # noqa: F811
    async with create_http_client() as http:
        with pytest.raises(MessageNotSent):
            await WhatsAppGraphClient(http, dead_address, "1", "token").post_message({})


async def test_an_expired_token_fails_the_turn_and_tells_the_operator(cloud, family, caplog):
    cloud.faults.append(graph_error(190, 401))
    await cloud.say(family, cloud.ben, "@bot hi")

    assert any("WHATSAPP_TOKEN" in getattr(each, "fields", {}).get("advice", "") for each in caplog.records)
    assert "The answer failed" in await answer(cloud, family, cloud.ben, "/why")


@pytest.mark.parametrize(("code", "reason"), [(131047, "24 hours"), (131026, "not delivered")])
async def test_a_late_failure_shows_in_why(cloud, family, code, reason):
    await cloud.say(family, cloud.ben, "@bot hi")
    assert "The answer was delivered" in await answer(cloud, family, cloud.ben, "/why")
    await cloud.fail(family, family.sent[0]["id"], code)

    why = await answer(cloud, family, cloud.ben, "/why")
    assert "The answer failed" in why
    assert reason in why


async def test_a_failure_counts_even_if_it_comes_before_the_send_s_own_answer(cloud):
    owner = cloud.owner
    await cloud.say(owner.dm, owner, "/group create Mine")
    await cloud.fail(owner.dm, f"wamid.out{cloud.tries + 1}", 131026)
    await cloud.say(owner.dm, owner, "hello")
    await cloud.say(owner.dm, owner, "/why")

    assert "The answer failed" in owner.dm.shown[-1]


async def test_nothing_is_sent_outside_the_window_which_a_late_message_neither_opens_nor_shuts(cloud, stage, family):
    platform, conversation = cloud.transport.platform, f"whatsapp-cloud:{family.id}"
    stage.clock.advance(23 * HOUR)
    await cloud.say(family, cloud.ben, "late", age=30 * 3600)
    await platform.send(conversation, "in time", key="1")
    stage.clock.advance(7 * HOUR)
    await cloud.say(family, cloud.ben, "late", age=29 * 3600)

    with pytest.raises(PlatformRefused):
        await platform.send(conversation, "too late", key="2")
    assert (family.shown, timeline(stage)) == (["in time"], ["late"])
