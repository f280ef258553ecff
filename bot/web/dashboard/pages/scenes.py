"""The dashboard's page that shows a conversation's scenes, ends and renames them, and changes their recaps."""

from bot.services.actor import Actor
from bot.services.scenes import find_ended_scene
from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PagedList
from locales import Refusal
from repositories.groups.conversations import Conversation
from repositories.memory.scene_recaps import RECAP_JOB
from repositories.memory.story import NO_END, ConversationStory, Scene


@page("scenes")
async def show(context: PageContext) -> TemplateView:
    if not (conversation := await context.chosen_or_first()):
        return TemplateView("scenes", {"conversation": None})
    story, scenes = await _readable(context, conversation)
    is_whole = len(scenes) == len(story.scenes)
    values = {
        "conversation": conversation,
        "story": story,
        "so_far": story.before(NO_END) if is_whole else [],
        "running": list(story.running.values())[::-1] if is_whole else [],
        "recap_job": await context.store.jobs.state(RECAP_JOB, conversation.id),
        "awaiting_recap": {each.id for each in story.included if _awaits_recap(story, each)},
        "scenes": PagedList(scenes[::-1], context.query["page"]),
    }
    return TemplateView("scenes", values)


@action("scenes/end")
async def end(context: PageContext) -> RedirectBack:
    actor, _, scene = await _authorised(context, "scene end")
    if not scene.is_open:  # the page is out of date, and the open scene is one that they have not seen
        raise Refusal("dashboard.scenes.ended_already")
    return RedirectBack((await context.services.scenes.end(actor, "")).text)


@action("scenes/redo")
async def redo(context: PageContext) -> RedirectBack:
    actor, story, scene = await _authorised(context, "scene redo")
    await context.services.scenes.redo_recap(actor, find_ended_scene(story, str(scene.number)))
    return RedirectBack(context.texts("dashboard.scenes.written"))


@action("scenes/edit")
async def edit(context: PageContext) -> RedirectBack:
    actor, story, scene = await _authorised(context, "scene edit", "text")
    if not context.form.changes_to({"text": current.text if (current := story.current(scene)) else ""}):
        return RedirectBack(context.texts("commands.scene.edit.same"))
    done = await context.services.scenes.edit_recap(actor, context.form["scene"], context.form["text"].strip())
    return RedirectBack(done.text)


@action("scenes/use")
async def use(context: PageContext) -> RedirectBack:
    actor, _, _ = await _authorised(context, "scene use", "version")
    try:
        version = int(context.form["version"])
    except ValueError:
        raise Refusal("commands.errors.not_int", name="version") from None
    return RedirectBack((await context.services.scenes.restore_recap(actor, context.form["scene"], version)).text)


@action("scenes/rename")
async def rename(context: PageContext) -> RedirectBack:
    actor, _, scene = await _authorised(context, "scene rename", "name")
    if context.form.changes_to({"name": scene.name}):
        await context.services.scenes.rename(actor, context.form["scene"], context.form["name"].strip())
    return RedirectBack(context.texts("commands.scene.rename.done"))


def _awaits_recap(story: ConversationStory, scene: Scene) -> bool:
    return scene.stretch.through <= story.reach and not story.current(scene)


async def _readable(context: PageContext, conversation: Conversation) -> tuple[ConversationStory, list[Scene]]:
    story, withheld = await context.access.story(conversation)
    return story, [scene for scene in story.scenes if not any(map(scene.stretch.overlaps, withheld))]


async def _authorised(
    context: PageContext, command_name: str, *required: str
) -> tuple[Actor, ConversationStory, Scene]:
    """The actor in the chosen conversation. Raises `Refusal` unless the form's scene is one that they are shown."""
    if conversation := await context.chosen_or_first():
        story, scenes = await _readable(context, conversation)
        for scene in scenes:
            if context.form["scene"] == str(scene.number):
                return await context.authorise(command_name, conversation, required=required), story, scene
    raise Refusal("commands.scene.unknown")


ROUTES = (show, end, redo, edit, use, rename)
