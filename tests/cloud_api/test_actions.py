from dataclasses import replace

import pytest

from bot.commands.framework.call import Reply
from tests.actions.support import ARCHIVE, PICTURE, VOICE, Share, answer_status_with
from tests.support.graph import LOST, graph_error
from tests.support.model import Calls


@pytest.fixture
async def share(meta, stage, monkeypatch):
    answer_status_with(monkeypatch, Reply("Here", is_private=False, file=PICTURE))
    await stage.start(tools=[tool := Share()])
    return tool


@pytest.fixture
def cloud(meta, share):
    return meta


async def test_a_direct_chat_has_reactions_and_a_group_has_pins(cloud, family, stage):
    olga = cloud.owner
    await cloud.say(olga.dm, olga, "/group create Mine")
    stage.model.will(Calls("react", {"emoji": "👍"}))
    question = await cloud.say(olga.dm, olga, "done!")
    assert olga.dm.of_type("reaction") == [{"message_id": question["id"], "emoji": "👍"}]
    assert "pin_message" not in stage.model.last.tools

    plan = await cloud.say(family, cloud.ben, "ferry at nine")
    stage.model.will(Calls("pin_message"))
    await cloud.say(family, olga, "@bot pin this", reply_to=plan)
    assert family.of_type("pin") == [{"type": "pin", "message_id": plan["id"], "expiration_days": 30}]


async def test_each_file_goes_as_what_meta_will_take(cloud, family, stage, share):
    for share.file in (VOICE, ARCHIVE, replace(PICTURE, data=bytes(6 << 20))):
        stage.model.will(Calls("share"))
        await cloud.say(family, cloud.ben, "@bot send it")

    assert [each["voice"] for each in family.of_type("audio")] == [True]
    assert [each["filename"] for each in family.of_type("document")] == ["family.zip", "cat.png"]


@pytest.mark.parametrize(("code", "result"), [(130429, "Sent."), (None, "may have arrived")])
async def test_a_file_is_sent_again_only_if_it_surely_did_not_go_out(cloud, family, stage, code, result):
    cloud.faults.append(graph_error(code) if code else LOST)
    stage.model.will(Calls("share"))
    stage.model.will(Calls("share"))
    await cloud.say(family, cloud.ben, "@bot draw a cat")

    assert len(family.of_type("image")) == 1
    assert [result in each for each in stage.model.last.results] == [True, True]


async def test_a_caller_is_told_if_the_file_is_refused(cloud, family):
    cloud.faults.append(graph_error(100))
    await cloud.say(family, cloud.ben, "/status")

    assert family.shown == ["⚠️ Sorry, I could not send the file. Please try again."]
