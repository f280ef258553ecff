"""The public sample payloads."""

import json

from bot.chat.rooms import own_group_id
from bot.core.messages import ChatWorkspace
from tests.cloud_api.conftest import timeline
from tests.support.graph import PHONE_ID

UNDERSTOOD = {
    "edited/image": "Updated image caption\n[attachment] image",
    "group-text-no-phone-number": "Does it come in another color?",
    "messages/text": "Body Text",
    "messages/image": "[attachment] image",
    "messages/media_with_url": "[attachment] image",
    "messages/video": "[forward] caption\n[attachment] video",
    "messages/document": "[forward] caption\n[attachment] filename.pdf",
    "messages/audio": "[attachment] audio",
    "messages/voice": "[attachment] voice",
    "messages/static_sticker": "[sticker] ",
    "messages/animated_sticker": "[sticker] ",
    "messages/current_location": "[location] 12.25089 43.90539",
    "messages/chosen_location": "[location] Facebook HQ, 1 Hacker Way, Menlo Park, CA 94025, 37.4611978 -122.2164385",
    "messages/contacts": "[contact] Chandler Bing\n[contact] Monica\n[contact] Rachel Green",
    "messages/reply": "replied text",
    "messages/forwarded": "[forward] forwarded text",
    "messages/forwarded_many_times": "[forward] text forwarded many times",
    "messages/referral": "BODY",
    "statuses/failed": "not_delivered",
}
IGNORED = {
    "group-participants-update",
    "status-user-id",
    *(f"messages/{case}" for case in ("reaction", "unreaction_empty", "unreaction_no_emoji", "order")),
    *(f"messages/{case}" for case in ("unsupported", "unsupported_with_type", "interactive_message_with_err")),
    *(f"statuses/{case}" for case in ("sent", "delivered", "read", "played", "with_tracker", "group")),
    *(f"system/{case}" for case in ("phone_number_change", "identity_change")),
}
# The second is first seen with no number, and keeps that id when later samples give one.
CHATS = ("16505551234@s.whatsapp.net", "US.13491208655302741918", "120363418770915618@g.us")


def samples(shared_data):
    for path in sorted((shared_data / "samples" / "whatsapp-webhooks").glob("*.json")):
        name, content = path.name.partition(".")[0], json.loads(path.read_text("utf-8"))
        is_bundle = path.name.endswith(".bundle.json")
        yield from ((f"{name}/{case}", each) for case, each in content.items()) if is_bundle else [(name, content)]


async def test_each_is_accepted_and_understood_or_ignored_on_purpose(shared_data, cloud, stage, caplog):
    for chat_id in (f"whatsapp-cloud:{each}" for each in CHATS):
        group = await stage.storage.group(own_group_id(ChatWorkspace(chat_id, ""))).profile.ensure(chat_id, chat_id, 0)
        await stage.storage.directory.map(chat_id, group, 0)
    effects = {}
    for name, payload in samples(shared_data):
        for change in (change for entry in payload["entry"] for change in entry["changes"]):
            change["value"]["metadata"]["phone_number_id"] = PHONE_ID
        assert await cloud.post(payload) == 200, name
        await stage.settle()
        failures = [failure for (failure,) in stage.query("SELECT failure FROM failed_sends")]
        effects[name] = "".join(timeline(stage) + failures)
        for table in ("messages", "failed_sends"):  # they share their ids
            await stage.execute(f"DELETE FROM {table}")

    assert effects == UNDERSTOOD | dict.fromkeys(IGNORED, "")
    assert "webhook_part_malformed" not in caplog.messages
