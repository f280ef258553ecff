"""Three personas, and ways to see what they do."""

import io
import re

from PIL import Image

PROMPTS = {"Mira": "{{char}} is a pirate who teases {{user}}.", "Otto": "A gloomy cook.", "Pia": "A parrot."}


def speaker(request):
    return re.search(r"You are (?!participating)([^,]+),", request.system)[1]


def own_lines(request):
    return [message["content"] for message in request.messages if message["role"] == "assistant"]


def posts(channel):
    return [(message.author.name, message.text) for message in channel.replies]


async def answered_by(world, text, author=None, channel=None, **more):
    before = len(world.model.requests)
    await world.say(author or world.ben, text, channel, **more)
    return [speaker(request) for request in world.model.requests[before:]]


def picture(colour):
    Image.new("RGB", (300, 300), colour).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


async def swipe(world, message, label):
    await world.click(message, label, world.ben)
    await world.settle()
