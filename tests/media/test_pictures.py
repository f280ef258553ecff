import json
import os

from aiohttp import web
from PIL import Image

from bot.core.clock import DAY
from tests.media.studio import KEY, openai_error, opened, picture
from tests.support.discord_objects import ATTACH_FILES, File
from tests.support.loopback import eventually, json_response
from tests.support.model import Calls
from tools.media.client import LARGEST_ANSWER

EVERYTHING = "txt2img,img2img,inpaint,outpaint"


async def draw(world, attached=None, **arguments):
    """Have the model call the tool, and return what it is told."""
    world.model.will(Calls("generate_image", {"prompt": "a fox"} | arguments))
    await world.say(world.ben, "@bot draw", files=attached and {"photo.jpg": attached})
    return world.model.last.results[0]


def sent(world):
    return [file for reply in world.general.replies for file in reply.files.items()]


def hole(mask):
    """The box around what is transparent, in percent."""
    box = mask.getchannel("A").point(lambda alpha: 255 - alpha).getbbox()
    return [round(100 * at / side) for at, side in zip(box, mask.size * 2, strict=True)]


async def test_openai_gets_the_positive_tags_but_not_the_negative_ones(stage, studio):
    await stage.start(**studio.openai_images())
    await stage.configure(image_tags="watercolour, soft light", image_negative_tags="text")

    assert await draw(stage, shape="portrait") == "The picture was sent."
    assert studio.last == {
        "model": "gpt-image-2.5-flare",
        "quality": "medium",
        "prompt": "a fox, watercolour, soft light",
        "size": "1024x1536",
    }
    assert sent(stage) == [("picture.png", studio.picture)]
    assert "do not fit the schema" in await draw(stage, negative_prompt="blur")


async def test_a_compatible_server_may_take_negative_tags_and_answer_in_any_format(stage, studio):
    await stage.start(**studio.openai_images("flux", IMAGE_WORKFLOW_SUPPORTS="txt2img,negative_prompt"))
    await stage.configure(image_negative_tags="text")
    studio.picture = picture(kind="WEBP")
    await draw(stage, negative_prompt="blur")

    assert studio.last["negative_prompt"] == "blur, text"
    [(name, data)] = sent(stage)
    assert (name, opened(data).format) == ("picture.jpeg", "JPEG")


async def test_a_returned_address_is_fetched_without_the_key_and_a_large_picture_is_made_to_fit(stage, studio):
    await stage.start(**studio.openai_images("dall-e-3"))
    studio.picture = picture() + os.urandom(6_000_000)
    await draw(stage)

    [download] = studio.downloads
    assert download.query["sig"] == "a+b"
    assert KEY not in str(download.headers)
    assert len(sent(stage)[0][1]) < 5_000_000


async def test_openai_edits_inpaints_and_outpaints_the_attached_picture(stage, studio):
    await stage.start(**studio.openai_images(IMAGE_WORKFLOW_SUPPORTS=EVERYTHING, IMAGE_SIZES="400x400"))
    (exif := Image.Exif()).update({0x0112: 6, 0x010F: "a camera"})  # on its side
    photo = picture("blue", (200, 50), "JPEG", exif=exif)

    await draw(stage, photo, edit=True)
    assert (studio.last["image"].size, dict(studio.last["image"].getexif())) == ((192, 800), {})
    assert "mask" not in studio.last

    await draw(stage, photo, edit=True, inpaint=[0, 50, 50, 75])
    assert hole(studio.last["mask"]) == [0, 50, 50, 75]

    await draw(stage, photo, outpaint=["bottom"])
    assert hole(studio.last["mask"]) == [0, 80, 100, 100]
    assert studio.last["image"].getpixel((5, 5))[2] > 250

    assert "no picture on that message" in await draw(stage, edit=True)
    assert "cannot be read" in await draw(stage, b"<svg/>", edit=True)
    assert "box is empty" in await draw(stage, photo, inpaint=[60, 0, 40, 100])
    assert len(studio.orders) == len(sent(stage)) == 3


async def test_comfyui_runs_the_built_in_workflow_in_every_mode(stage, studio):
    await stage.start(**studio.comfyui(IMAGE_WORKFLOW_SUPPORTS=f"{EVERYTHING},negative_prompt", IMAGE_SIZES="512x256"))
    await stage.configure(image_tags="ink", image_negative_tags="text")

    await draw(stage, prompt='a "fox" {{model}}')
    inputs = {key: node["inputs"] for key, node in studio.last.items()}
    assert (inputs["positive"]["text"], inputs["negative"]["text"]) == ('a "fox" {{model}}, ink', "text")
    assert (inputs["latent"]["width"], inputs["latent"]["height"]) == (512, 256)
    assert b"ckpt_name" not in sent(stage)[0][1]

    await draw(stage, picture("blue"), edit=True)
    assert studio.uploads[studio.last["source"]["inputs"]["image"]].getpixel((0, 0)) == (0, 0, 255)
    assert studio.last["sampler"]["inputs"]["seed"] != inputs["sampler"]["seed"]

    await draw(stage, picture(), outpaint=["left"])
    assert hole(studio.uploads[studio.last["mask"]["inputs"]["image"]]) == [0, 0, 20, 100]
    assert len(sent(stage)) == 3


async def test_comfyui_runs_the_operators_workflow_and_its_failures_reach_only_the_log(stage, studio, tmp_path, caplog):
    graph = {
        "4": {"class_type": "CheckpointLoaderSimple", "inputs": {"ckpt_name": "{{model}}"}},
        "6": {"class_type": "CLIPTextEncode", "inputs": {"text": "best, {{ prompt }}", "clip": ["4", 1]}},
    }
    (path := tmp_path / "workflow.json").write_text(json.dumps(graph))
    await stage.start(**studio.comfyui(IMAGE_WORKFLOW=str(path)))
    studio.job_ends_as = "error"
    assert "CUDA" not in await draw(stage)
    assert studio.last["6"]["inputs"]["text"] == "best, a fox"
    assert "CUDA out of memory" in caplog.records[-1].fields["cause"]

    await stage.start(**studio.comfyui(IMAGE_MODEL="misspelt"))
    assert "rejected the request" in await draw(stage)
    assert "ckpt_name: 'misspelt' not in" in caplog.records[-1].fields["cause"]


async def test_stopping_takes_the_job_off_comfyuis_queue(stage, studio):
    await stage.start(**studio.comfyui())
    studio.job_ends_as = None
    stage.model.will(Calls("generate_image", {"prompt": "a fox"}))
    stage.discord.say(stage.general, stage.ben, "@bot draw")
    await eventually(lambda: studio.looks)
    await stage.command(stage.ben, "stop")

    assert await eventually(lambda: studio.withdrawn) == ["job1"]


async def test_a_failure_is_told_in_plain_words(stage, studio):
    await stage.start(**studio.openai_images())
    for response, said in [
        (openai_error(400, "rawword", "moderation_blocked"), "content rules"),
        (openai_error(401, "rawword"), "rejected the bot's API key"),
        (openai_error(429, "rawword"), "busy"),
        (web.Response(status=502, text="<h1>rawword</h1>"), "failed"),
        (web.Response(text="<h1>rawword</h1>"), "unusable answer"),
        (json_response({"data": []}), "unusable answer"),
        (json_response({"data": [{"b64_json": "cmF3d29yZA=="}]}), "unusable answer"),
        (web.Response(body=b" " * LARGEST_ANSWER + b'{"data": [{"url": "/blobs/made"}]}'), "unusable answer"),
    ]:
        studio.instead = response
        result = await draw(stage)
        assert said in result
        assert "rawword" not in result
    await studio.runner.cleanup()

    assert "cannot be reached" in await draw(stage)
    assert not sent(stage)


async def test_imagine_posts_a_picture_without_the_model(stage, studio):
    await stage.start(**studio.comfyui())
    await stage.configure(image_tags="ink")
    answer = await stage.command(stage.ben, "imagine", prompt="a fox", shape="landscape", avoid="blur")

    assert not answer.is_private
    assert opened(answer.files["picture.jpeg"]).size == (64, 64)
    assert [studio.last[key]["inputs"]["text"] for key in ("positive", "negative")] == ["a fox, ink", "blur"]
    assert studio.last["latent"]["inputs"]["width"] == 1216
    assert (await stage.command(stage.ben, "imagine", prompt="a fox", image=File("me.png", picture()))).files
    assert "source" in studio.last
    assert not stage.model.requests


async def test_imagine_shares_the_tools_allowance_and_switch_and_a_refused_request_is_free(stage, studio):
    async def imagine(**options):
        return await stage.command(stage.ben, "imagine", **{"prompt": "a fox"} | options)

    await stage.start(**studio.openai_images("flux", PAID_CALLS_A_DAY="2"))
    assert "only these shapes: square" in (await imagine(shape="portrait")).text
    assert "does not support `avoid`" in (await imagine(avoid="blur")).text
    assert "cannot start from a picture" in (await imagine(image=File("me.png", picture()))).text
    assert "2000 characters" in (await imagine(prompt="x" * 2001)).text
    await draw(stage)
    assert (await imagine()).files
    assert "allowance is used up" in (await imagine()).text
    await stage.prompt()
    assert "generate_image" not in stage.model.last.tools

    stage.clock.advance(DAY)
    await stage.configure(disabled_tools="generate_image")
    assert "switched off" in (await imagine()).text
    assert len(studio.orders) == 2


async def test_no_picture_is_made_where_files_may_not_be_sent(stage, studio):
    stage.server.everyone_may &= ~ATTACH_FILES
    await stage.start(**studio.openai_images())

    assert "cannot send such files here" in (await stage.command(stage.ben, "imagine", prompt="a fox")).text
    assert "no such tool" in await draw(stage)
    assert not studio.orders
