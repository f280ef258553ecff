"""`/imagine` makes or edits a picture from a member's own prompt."""

import asyncio
from typing import Literal

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import command
from bot.core.uploads import Upload
from bot.services.command_spec import BackEnd
from locales import Refusal
from tools.images.tool import LONGEST_PROMPT

LARGEST_SOURCE = 20 << 20


@command("imagine", is_paid=True, needs=BackEnd.IMAGES)
async def imagine(
    call: Call,
    prompt: str,
    shape: Literal["square", "landscape", "portrait"] | None = None,
    avoid: str = "",
    image: Upload | None = None,
) -> Reply:
    """Call `generate_image` for a member, with the same filter, tags and limits, but no text model."""
    tool, turn = call.services.image_tool, await call.services.tool_preview.direct_context(call.actor)
    if reason := tool.why_withheld(turn):
        raise Refusal("commands.imagine.withheld", reason=call.texts(reason))
    if len(prompt) > LONGEST_PROMPT:
        raise Refusal("commands.imagine.too_long", limit=LONGEST_PROMPT)
    if avoid and "negative_prompt" not in tool.spec.parameters["properties"]:
        raise Refusal("commands.imagine.no_negative_prompt")
    if image and image.size > LARGEST_SOURCE:
        raise Refusal("commands.imagine.too_large", limit=LARGEST_SOURCE >> 20)
    arguments = {"prompt": prompt, "shape": shape, "negative_prompt": avoid, "edit": image is not None}
    order = await tool.build_request(turn, arguments, [await image.read()] if image else [])
    try:
        async with turn.spending.paying(tool.current_rate()), asyncio.timeout(tool.seconds):
            picture = await tool.generate(order)
    except TimeoutError:
        raise Refusal("commands.imagine.timeout") from None
    return Reply(call.texts("commands.imagine.done", name=call.caller.member.name), is_private=False, file=picture)


COMMANDS = (imagine,)
