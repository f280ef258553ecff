"""A conversation's scenes, and the versions of their recaps."""

from bot.commands.memory import scene as commands
from bot.web.dashboard.declaration import Done, View, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import Paged
from locales import Refusal
from repositories.groups.conversations import Conversation
from repositories.memory.story import NO_END, Scene, Story


@page("scenes")
async def show(desk: PageContext) -> View:
    if not (conversation := await desk.chosen_or_first()):
        return View("scenes", {"conversation": None})
    story, scenes = await _readable(desk, conversation)
    is_whole = len(scenes) == len(story.scenes)
    values = {
        "conversation": conversation,
        "story": story,
        "so_far": story.before(NO_END) if is_whole else [],
        "running": list(story.running.values())[::-1] if is_whole else [],
        "scenes": Paged(scenes[::-1], desk.query["page"]),
    }
    return View("scenes", values)


@action("scenes/edit")
async def edit(desk: PageContext) -> Done:
    return Done(await desk.command(commands.edit, await _conversation(desk), **desk.form.only("scene", "text")))


@action("scenes/use")
async def use(desk: PageContext) -> Done:
    return Done(await desk.command(commands.use, await _conversation(desk), **desk.form.only("scene", "version")))


@action("scenes/rename")
async def rename(desk: PageContext) -> Done:
    return Done(await desk.command(commands.rename, await _conversation(desk), **desk.form.only("scene", "name")))


async def _readable(desk: PageContext, conversation: Conversation) -> tuple[Story, list[Scene]]:
    story, withheld = await desk.visit.story(conversation)
    return story, [scene for scene in story.scenes if not any(map(scene.stretch.overlaps, withheld))]


async def _conversation(desk: PageContext) -> Conversation:
    """That of the form's scene, which must be one that they are shown."""
    if conversation := await desk.chosen_or_first():
        _, scenes = await _readable(desk, conversation)
        if desk.form["scene"] in (str(scene.number) for scene in scenes):
            return conversation
    raise Refusal("commands.scene.unknown")
