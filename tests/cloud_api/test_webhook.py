import asyncio
import json

import pytest

from bot.web.server import LARGEST_BODY
from tests.cloud_api.conftest import enabled, timeline
from tests.support.graph import VERIFY_TOKEN
from tests.support.model import Gate

HOUR = 3600


@pytest.mark.parametrize(
    ("mode", "token", "status"),
    [("subscribe", VERIFY_TOKEN, 200), ("subscribe", "wrông", 403), ("subscribe", "", 403), ("", VERIFY_TOKEN, 403)],
)
async def test_the_handshake_needs_the_verify_token(cloud, mode, token, status):
    query = {"hub.mode": mode, "hub.verify_token": token, "hub.challenge": "1158201444"}
    async with cloud.http.get(cloud.url, params=query) as response:
        assert (response.status, await response.text() == "1158201444") == (status, status == 200)


@pytest.mark.parametrize("how", [{"secret": "another"}, {"signature": ""}, {"signature": "sha256=é"}])
async def test_a_wrong_signature_stores_nothing(cloud, stage, family, how):
    assert await cloud.post(cloud.payload(cloud.message(family, cloud.ben, "@bot hi")), **how) == 403
    assert timeline(stage) == []


async def test_the_signature_is_over_the_bytes_as_they_came(cloud, stage, family):
    payload = cloud.payload(cloud.message(family, cloud.ben, "olá 👋"))

    assert await cloud.post(json.dumps(payload, indent=3, ensure_ascii=False).encode()) == 200
    assert timeline(stage) == ["olá 👋"]


@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_what_is_too_large_or_not_json_is_refused(cloud):
    assert await cloud.post(b"{}".ljust(3_000_000)) == 200
    assert await cloud.post(b"{}".ljust(LARGEST_BODY + 1)) == 413
    assert [await cloud.post(body) for body in (b"{", b"\xff", b"[" * 100_000)] == [400] * 3


async def test_a_malformed_part_costs_only_itself(cloud, stage, family):
    bad = [cloud.message(family, cloud.ben, "bad") | fault for fault in ({"timestamp": "x"}, {"text": 1}, {"id": ""})]
    odd = cloud.message(family, cloud.ben, "half \ud83d\0") | {"timestamp": "9" * 30}
    payload = cloud.payload(*bad, cloud.message(family, cloud.ben, "good"), odd, statuses=[None], groups=3)
    payload["entry"][:0] = [None, {"changes": [{"value": []}, 1]}]

    assert await cloud.post(payload) == 200
    assert timeline(stage) == ["good", "half ?"]


async def test_it_stores_then_answers_200_then_works(cloud, stage, family):
    stage.model.will(gate := Gate(), "At last.")

    assert await cloud.post(cloud.payload(cloud.message(family, cloud.ben, "@bot hi"))) == 200
    assert (timeline(stage), family.shown) == (["@Kith hi"], [])
    gate.opened.set()
    await stage.settle()
    assert family.shown == ["At last."]


async def test_what_cannot_be_stored_gets_no_200_and_is_taken_when_it_comes_again(cloud, stage, family):
    message = cloud.message(family, cloud.ben, "@bot hi")
    await stage.execute("ALTER TABLE messages RENAME COLUMN rule TO out_of_order")
    assert await cloud.post(cloud.payload(message)) == 503

    await stage.execute("ALTER TABLE messages RENAME COLUMN out_of_order TO rule")
    await cloud.deliver(message)
    assert family.shown == ["Okay."]


async def test_a_message_that_got_its_200_is_answered_after_a_crash(cloud, stage, family):
    stage.model.will(gate := Gate())
    await cloud.post(cloud.payload(cloud.message(family, cloud.ben, "@bot hi")))
    await gate.reached.wait()
    await stage.start()
    await cloud.listening()
    await stage.settle()

    assert family.shown == ["Okay."]


async def test_copies_are_answered_once_whether_they_come_at_once_or_a_week_later(cloud, stage, family):
    message = cloud.message(family, cloud.ben, "@bot hi")
    assert await asyncio.gather(*(cloud.post(cloud.payload(message)) for _ in range(5))) == [200] * 5
    await stage.settle()
    await stage.start()
    await cloud.deliver(message)
    stage.clock.advance(7 * 24 * HOUR * 1000)
    await cloud.deliver(message)

    assert (timeline(stage), family.shown) == (["@Kith hi", "Okay."], ["Okay."])


async def test_every_entry_change_and_message_of_a_batch_is_read(cloud, stage, family):
    office = await enabled(cloud, "Office")
    one, two, three = (cloud.message(family, cloud.ben, text) for text in ("one", "two", "three"))
    payload = cloud.payload(three, one)
    payload["entry"][0]["changes"] += cloud.payload(two)["entry"][0]["changes"]
    payload["entry"] += cloud.payload(cloud.message(office, cloud.cleo, "four"))["entry"]
    payload["entry"] += cloud.payload(cloud.message(office, cloud.cleo, "another number's"), phone_id="7")["entry"]

    assert await cloud.post(payload) == 200
    assert timeline(stage) == ["one", "two", "three", "four"]


async def test_messages_out_of_order_are_read_in_order(cloud, stage, family):
    first, second = (cloud.message(family, cloud.ben, text) for text in ("the soup", "the pudding"))
    await cloud.deliver(second)
    await cloud.deliver(first)
    await cloud.say(family, cloud.ben, "@bot well?")

    assert stage.model.last.text.index("the soup") < stage.model.last.text.index("the pudding")


async def test_after_downtime_a_recent_question_is_answered_and_an_old_one_is_only_context(cloud, stage, family):
    stage.clock.advance(72 * HOUR * 1000)
    await cloud.say(family, cloud.ben, "@bot from days ago", age=48 * HOUR)
    assert stage.model.requests == []

    await cloud.say(family, cloud.cleo, "@bot from the blip", age=120)
    assert family.shown == ["Okay."]
    assert "from days ago" in stage.model.last.text


@pytest.mark.parametrize("order", [1, -1])
async def test_an_edit_and_a_revoke_hold_even_if_they_overtake_their_message(cloud, stage, family, order):
    wrong, regretted = (cloud.message(family, cloud.ben, text) for text in ("lunch at two", "a secret"))
    edited = {"type": "text", "text": {"body": "lunch at one"}}
    edit = cloud.message(family, cloud.ben, edit={"original_message_id": wrong["id"], "message": edited})
    revoke = cloud.message(family, cloud.ben, revoke={"original_message_id": regretted["id"]})
    for message in [wrong, regretted, edit, revoke][::order] * 2:
        await cloud.deliver(message)

    assert timeline(stage) == ["lunch at one"]


async def test_a_person_with_no_number_is_answered_through_recipient(cloud, stage):
    ivy = cloud.user("Ivy", hides_number=True)
    await stage.start(OWNER_IDS=f"whatsapp:{ivy.user_id}")
    await cloud.say(ivy.dm, ivy, "/group create Mine")
    await cloud.say(ivy.dm, ivy, "hello")

    reply = ivy.dm.sent[-1]
    assert (reply["text"]["body"], reply["recipient"], reply.get("to")) == ("Okay.", ivy.user_id, None)
    assert stage.model.last.system.startswith("You are participating in a private WhatsApp chat with 'Ivy'")


@pytest.mark.parametrize("hidden_at_first", [False, True])
async def test_an_opt_out_holds_whether_or_not_the_number_shows(cloud, stage, family, hidden_at_first):
    cloud.ben.hides_number = hidden_at_first
    await cloud.say(family, cloud.ben, "/privacy optout")
    for cloud.ben.hides_number in (not hidden_at_first, hidden_at_first):
        await cloud.say(family, cloud.ben, "not for keeping")

    assert timeline(stage) == []


async def test_a_reply_to_the_bot_is_answered_and_one_to_a_person_is_not(cloud, family):
    question = await cloud.say(family, cloud.ben, "@bot hi")
    await cloud.say(family, cloud.cleo, "me too", reply_to=question)
    follow_up = await cloud.say(family, cloud.cleo, "why?", reply_to=family.sent[0])

    assert [each["context"]["message_id"] for each in family.sent] == [question["id"], follow_up["id"]]


async def test_the_prompt_follows_the_subject_and_lists_nobody(cloud, stage, family):
    await cloud.say(family, cloud.ben, "@bot hi")
    assert stage.model.last.system.startswith("You are participating in the WhatsApp group 'Family'. You are Kith")
    assert not any(each in stage.model.last.text for each in ("Olga", cloud.ben.phone))

    family.name = "The Silvas"
    await cloud.deliver(
        field="group_settings_update", groups=[{"group_id": family.id, "type": "group_settings_update"}]
    )
    cloud.is_down = True
    await stage.start()
    await cloud.say(family, cloud.ben, "@bot hi")
    assert "the WhatsApp group 'The Silvas'" in stage.model.last.system


async def test_a_deleted_group_is_archived(cloud, stage, family):
    deletion = {"group_id": family.id, "type": "group_delete"}
    await cloud.deliver(field="group_lifecycle_update", groups=[deletion | {"errors": [{"code": 1}]}])
    assert stage.query("SELECT is_archived FROM groups") == [(0,)]

    await cloud.deliver(field="group_lifecycle_update", groups=[deletion])
    assert stage.query("SELECT is_archived FROM groups") == [(1,)]
