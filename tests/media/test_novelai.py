import asyncio
from contextlib import AsyncExitStack

from aiohttp import web

from init.checks.media import check_pictures
from init.environment import Environment
from init.wiring.http import lazy_client
from init.wiring.media import image_backend
from tests.media.studio import opened, picture
from tests.media.test_doctor import finding
from tests.media.test_pictures import draw, sent
from tools.images.backend import ImageFeature, ImageRequest, ImageSize


async def test_novelai_gets_every_source_of_negative_tags_and_only_requests_that_it_takes(stage, novelai):
    await stage.start(**novelai.variables, IMAGE_NEGATIVE_TAGS="lowres")
    await stage.configure(image_tags="ink", image_negative_tags="text", appearance="robot, -rust, -1::hat::")

    assert await draw(stage, negative_prompt="rust", shape="portrait") == "The picture was sent."
    assert "robot, -1::hat::. Keep out: rust]" in stage.model.last.text
    given = novelai.orders[0]["parameters"]
    assert novelai.orders[0]["input"] == given["v4_prompt"]["caption"]["base_caption"] == "a fox, ink"
    assert given["negative_prompt"] == given["v4_negative_prompt"]["caption"]["base_caption"] == "rust, text, lowres"
    assert opened(sent(stage)[0][1]).size == (832, 1216)

    assert await draw(stage, picture(size=(333, 250), kind="JPEG"), edit=True) == "The picture was sent."
    assert novelai.orders[1]["action"] == "img2img"
    assert "do not fit the schema" in await draw(stage, inpaint=[0, 0, 50, 50])

    novelai.instead = web.json_response({"statusCode": 402, "message": "Not enough Anlas"}, status=402)
    assert "out of credit" in await draw(stage)
    novelai.instead = web.Response(body=b"PK, but no archive")
    assert "unusable answer" in await draw(stage)


async def test_pictures_that_are_asked_for_at_once_take_turns(novelai):
    request = ImageRequest(ImageFeature.TXT2IMG, "a fox", "", ImageSize(64, 64), None)
    async with AsyncExitStack() as stack:
        environment = Environment(**{name.lower(): value for name, value in novelai.variables.items()})
        backend = image_backend(environment, lazy_client(stack))
        assert await asyncio.gather(*(backend.generate(request) for _ in range(4))) == [picture()] * 4


async def test_doctor_checks_novelai_without_a_picture(novelai):
    for change, said in (
        ({}, "the server takes the key"),
        ({"IMAGE_API_KEY": "another-key"}, "Check IMAGE_API_KEY"),
        ({"IMAGE_SIZES": "1000x1000"}, "multiple of 64"),
        ({"IMAGE_WORKFLOW_SUPPORTS": "txt2img,inpaint"}, "does not offer"),
    ):
        assert said in await finding(check_pictures, novelai.variables | change)
    assert not novelai.orders
