from dataclasses import replace

from bot.core.clock import DAY, HOUR, MINUTE
from bot.core.platform.errors import MessageNotSent, PlatformRefused, PlatformUnavailable
from bot.jobs.videos import MOST_LATE_POLLS
from init.checks.media import check_videos
from repositories.spending.records import DOLLAR
from tests.media.services import mp4
from tests.media.studio import KEY, picture
from tests.media.test_doctor import finding
from tests.media.test_pictures import sent
from tests.support.loopback import eventually
from tests.support.model import Calls


async def film(world, who=None, files=None, **arguments):
    """Have the model call the tool. Return the question, and what the model is told."""
    world.model.will(Calls("generate_video", {"prompt": "a fox runs"} | arguments))
    question = await world.say(who or world.ben, "@bot film a fox", files=files)
    return question, world.model.last.results[0]


async def wait(world, time=3 * MINUTE):
    world.clock.advance(time)
    await world.run_periodic_task("videos")
    await world.settle()


def spent(world):
    """In dollars. The group's charges and the sums that budgets go by must agree."""
    [(charged,)] = world.query("SELECT COALESCE(SUM(cost), 0) FROM charges WHERE purpose = 'video'")
    sums = world.query("SELECT SUM(cost) FROM spending_days WHERE id = ''")
    assert sums == world.query("SELECT SUM(cost) FROM charges")
    return int(charged) / DOLLAR


def kept(world):
    return [path.read_bytes() for path in world.data_dir.glob("groups/*/videos/*")]


async def test_a_video_is_paid_for_once_and_posted_once_across_restarts(stage, veo):
    variables = veo.gemini | {"VIDEO_MODEL": "veo-3.1-fast-generate-001", "VIDEO_SECONDS": "4,8"}
    variables["BUDGET_GROUP"] = "$1/day"
    await stage.start(**variables)
    await stage.configure(image_negative_tags="text")
    veo.ends_as = None
    _, told = await film(stage, files={"fox.png": picture()}, animate=True, seconds="8", shape="portrait")

    assert "on its way" in told
    [order] = veo.orders
    assert (order["aspectRatio"], order["durationSeconds"], order["negativePrompt"]) == ("9:16", 8, "text")
    assert order["image"]["mimeType"] == "image/png"
    await wait(stage)
    await stage.start(**variables)
    veo.ends_as = "outage"
    await wait(stage, 10 * MINUTE)
    assert "does not cover a video" in (await film(stage, stage.cleo))[1]
    assert (sent(stage), spent(stage)) == ([], 0.8)

    veo.ends_as = "made"
    await wait(stage, 5 * HOUR)
    # As if the process had died between the send and its record.
    await stage.execute("UPDATE video_jobs SET due_at = 1")
    stage.clock.advance(HOUR)
    await stage.start(**variables)
    await wait(stage)

    [(name, data)] = sent(stage)
    assert (data, len(veo.orders), spent(stage)) == (veo.video, 1, 0.8)
    assert stage.query("SELECT 1 FROM charges WHERE held_until > 0") == []
    assert {KEY in str(request.headers) for request in veo.storage_requests} == {False}
    assert name in await stage.prompt()


async def test_each_failure_is_told_once_and_only_what_may_be_billed_stays_charged(stage, veo):
    await stage.start(**veo.variables, VIDEO_MODEL="veo-3.1-lite-unlisted", BUDGET_INSTALLATION="$50/day")
    await stage.configure(image_negative_tags="text")  # which this model would refuse
    assert "rejected the request" in (await film(stage, prompt="forbidden"))[1]
    assert "do not fit the schema" in (await film(stage, seconds="8"))[1]
    assert spent(stage) == 0

    veo.video = b"<html>"
    for ending, said, total in (
        ("filtered", "content rules", 0),
        ("failed", "could not make", 0),
        ("forgotten", "has lost", 1.6),
        ("made", "no MP4", 3.2),
        (None, "stopped waiting", 4.8),
    ):
        veo.ends_as = ending
        await film(stage)
        before = len(stage.general.replies)
        for _ in range(MOST_LATE_POLLS + 1):
            await wait(stage, MINUTE if ending else HOUR + MINUTE)
        [notice] = stage.general.replies[before:]
        assert (said in notice.text, spent(stage)) == (True, total)

    await veo.runner.cleanup()
    assert "cannot be reached" in (await film(stage))[1]
    assert spent(stage) == 4.8


async def test_a_request_that_a_crash_cut_off_is_not_made_again(stage, veo):
    await stage.start(**veo.variables)
    veo.answers.clear()
    stage.model.will(Calls("generate_video", {"prompt": "a fox runs"}))
    stage.discord.say(stage.general, stage.ben, "@bot film a fox")
    await eventually(lambda: veo.orders)
    await stage.kill()
    veo.answers.set()
    stage.model.will(Calls("generate_video", {"prompt": "a running fox"}))
    await stage.start(**veo.variables)
    await wait(stage)

    assert (len(veo.orders), spent(stage)) == (1, 0.2)
    assert "interrupted" in stage.general.replies[-1].text


async def test_nothing_is_posted_for_a_request_that_was_withdrawn(stage, veo):
    await stage.start(**veo.variables)
    await film(stage)
    stage.discord.click(stage.general.replies[-1], "↻", stage.ben)
    await stage.settle()
    question, _ = await film(stage)
    stage.discord.delete(question)
    await film(stage, stage.cleo)
    await stage.command(stage.cleo, "privacy optout")
    before = len(stage.general.replies)
    await wait(stage)
    assert len(stage.general.replies) == before

    await film(stage)
    await stage.command(stage.ada, "group unlink")
    before = len(stage.general.replies)
    await wait(stage)
    await wait(stage, HOUR)
    assert (len(stage.general.replies), len(veo.orders), spent(stage)) == (before, 4, 0.8)
    assert stage.query("SELECT 1 FROM video_jobs WHERE due_at IS NOT NULL") == []


async def test_a_video_follows_its_reply_through_a_swipe_back_and_an_edit(stage, veo):
    await stage.start(**veo.variables)
    await stage.configure(appearance="a copper robot")
    await film(stage)
    assert "a copper robot" in stage.model.last.text  # although pictures are not set up
    reply = stage.general.replies[-1]
    for button in "↻◀":
        assert sent(stage) == []
        stage.discord.click(reply, button, stage.ben)
        await stage.settle()
        await wait(stage)
    assert len(sent(stage)) == 1

    await film(stage)
    await stage.command(stage.ada, "swipe edit", text="Rolling!")
    await stage.settle()
    assert "Rolling!" in stage.general.replies[-1].text
    await wait(stage)
    assert (len(sent(stage)), len(veo.orders), spent(stage)) == (2, 2, 0.4)


async def test_a_video_too_large_to_post_is_kept_for_a_week_or_until_erasure(stage, veo):
    await stage.start(**veo.variables)
    veo.video = mp4(bytes(21 << 20))
    await film(stage)
    await film(stage, stage.cleo)
    await wait(stage)

    assert "at 21.1 MB it is too large for this chat, which takes 20 MB" in stage.general.replies[-1].text
    assert kept(stage) == [veo.video] * 2
    await stage.command(stage.ben, "privacy erase", confirm=True)
    assert len(kept(stage)) == 1
    stage.clock.advance(7 * DAY)
    await stage.run_periodic_task("housekeeping")
    assert (kept(stage), stage.query("SELECT 1 FROM video_jobs")) == ([], [])


async def test_a_send_that_fails_is_tried_again_without_a_second_order(stage, veo, monkeypatch):
    await stage.start(**veo.variables)
    actions = stage.bot.intake.platforms["discord"].actions
    send_file, errors = actions.send_file, [MessageNotSent(), PlatformUnavailable(), None, PlatformRefused()]

    async def failing(*arguments, **options):
        if error := errors.pop(0):
            raise error
        return await send_file(*arguments, **options)

    monkeypatch.setattr(actions, "send_file", failing)
    await film(stage)
    for _ in range(4):
        await wait(stage)
    assert (len(sent(stage)), len(veo.orders), kept(stage)) == (1, 1, [])

    await film(stage)
    await wait(stage)
    assert "could not post it" in stage.general.replies[-1].text
    assert kept(stage) == [veo.video]

    # Where a repeated send would show twice, as on WhatsApp.
    platform = stage.bot.intake.platforms["discord"]
    monkeypatch.setattr(platform, "traits", replace(platform.traits, sends_once_per_key=False))
    errors.append(PlatformUnavailable())
    await film(stage)
    for _ in range(2):
        await wait(stage)
    assert "could not confirm" in stage.general.replies[-1].text
    assert (len(sent(stage)), kept(stage)) == (1, [veo.video] * 2)


async def test_comfyui_gives_the_video_of_either_saving_node_without_its_graph(stage, comfyui, tmp_path):
    await stage.start(**comfyui.variables(tmp_path))
    assert "do not fit the schema" in (await film(stage, shape="portrait"))[1]
    for output in ("core", "helper_suite"):
        await film(stage, negative_prompt="blur")
        await wait(stage)
        comfyui.finish(output)
        await wait(stage)

    assert [comfyui.orders[0][node]["inputs"]["text"] for node in "12"] == ["a fox runs", "blur"]
    assert [(b"frames" in data, b"a-private-path" in data) for _, data in sent(stage)] == [(True, False)] * 2
    for ending, said in (("error", "could not make"), ("still", "no MP4"), (None, "has lost")):
        await film(stage)
        comfyui.finish(ending) if ending else comfyui.restart()
        await wait(stage)
        assert said in stage.general.replies[-1].text
    assert spent(stage) == 0


async def test_doctor_checks_videos_without_making_one(veo, comfyui, tmp_path):
    for variables, said in (
        ({"LLM_PROVIDER": "gemini", "LLM_MODEL": "gemini", "LLM_API_KEY": KEY}, "off."),
        ({"VIDEO_API_KEY": KEY}, "VIDEO_PROVIDER is not set"),
        ({"VIDEO_PROVIDER": "veo"}, "VIDEO_API_KEY is not set"),
        (veo.variables, "4 seconds counts as $0.20"),
        (veo.variables | {"VIDEO_PRICE": "0.25"}, "counts as $1.00"),
        (veo.variables | {"VIDEO_API_KEY": "another-key"}, "Check VIDEO_API_KEY"),
        (veo.variables | {"VIDEO_MODEL": "veo-2"}, "Check VIDEO_MODEL"),
        ({"VIDEO_PROVIDER": "veo", "VIDEO_API_KEY": KEY}, "a Gemini API key is not enough"),
        (veo.gemini, "No video was made"),
        (veo.gemini | {"VIDEO_MODEL": "veo-2"}, "does not list veo-2"),
        (veo.variables | {"VIDEO_SECONDS": "5"}, "only these lengths"),
    ):
        assert said in await finding(check_videos, variables)
    assert "$0.00. Features: negative_prompt, txt2vid." in await finding(check_videos, comfyui.variables(tmp_path))
    assert "change VIDEO_WORKFLOW" in await finding(check_videos, comfyui.variables(tmp_path, "VHS_VideoCombine"))
    assert not veo.orders + comfyui.orders
