"""Pictures, videos and voice messages, from their back ends to every platform."""

from tests.contract.drivers import CloudApi, LinkedDevice, Terminal
from tests.contract.test_conversations import on_built_in_platforms
from tests.media.conftest import studio, veo  # noqa: F401
from tests.media.studio import OPUS
from tests.media.test_videos import wait
from tests.support.model import Calls


@on_built_in_platforms
async def test_the_tools_and_the_command_deliver_what_the_back_end_made(stage, studio, veo, start, kind, model):  # noqa: F811
    stage.more_variables |= studio.openai_images() | studio.openai_speech() | veo.variables
    [on] = await start(kind)
    chat = await on.open("Family")
    if kind is Terminal:
        stage.bot.intake.serve_workspace(chat.workspace.id)  # as `kith chat` does
    await on.command(chat, "Ben", "imagine", prompt="a red hen")
    model.will(Calls("generate_image", {"prompt": "a fox"}))
    model.will(Calls("generate_voice_message", {"script": "Here is your fox."}))
    model.will(Calls("generate_video", {"prompt": "a fox runs"}))
    await on.say(chat, "Ben", "@bot draw a fox, tell me aloud, and film it")
    await wait(stage)

    assert [data for _, data in on.files(chat)] == [studio.picture, studio.picture, OPUS, veo.video]
    assert studio.orders[0]["prompt"] == "a red hen"
    if kind in (CloudApi, LinkedDevice):
        last = chat.sent[-1]
        assert last["type"] == "video" if kind is CloudApi else last.message.HasField("videoMessage")
