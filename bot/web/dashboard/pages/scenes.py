"""The dashboard's page that shows a conversation's scenes, renames them, and edits or restores their recaps."""

from bot.web.dashboard.declaration import RedirectBack, TemplateView, action, page
from bot.web.dashboard.page_context import PageContext
from bot.web.dashboard.paging import PagedList
from locales import Refusal
from repositories.groups.conversations import Conversation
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
        "scenes": PagedList(scenes[::-1], context.query["page"]),
    }
    return TemplateView("scenes", values)


@action("scenes/edit")
async def edit(context: PageContext) -> RedirectBack:
    actor = await context.authorise("scene edit", await _conversation(context), required=["text"])
    done = await context.services.scenes.edit_recap(actor, context.form["scene"], context.form["text"].strip())
    return RedirectBack(done.text)


@action("scenes/use")
async def use(context: PageContext) -> RedirectBack:
    actor = await context.authorise("scene use", await _conversation(context), required=["version"])
    try:
        version = int(context.form["version"])
    except ValueError:
        raise Refusal("commands.errors.not_int", name="version") from None
    return RedirectBack((await context.services.scenes.restore_recap(actor, context.form["scene"], version)).text)


@action("scenes/rename")
async def rename(context: PageContext) -> RedirectBack:
    actor = await context.authorise("scene rename", await _conversation(context), required=["name"])
    done = await context.services.scenes.rename(actor, context.form["scene"], context.form["name"].strip())
    return RedirectBack(done.text)


async def _readable(context: PageContext, conversation: Conversation) -> tuple[ConversationStory, list[Scene]]:
    story, withheld = await context.access.story(conversation)
    return story, [scene for scene in story.scenes if not any(map(scene.stretch.overlaps, withheld))]


async def _conversation(context: PageContext) -> Conversation:
    """The chosen conversation. Raises `Refusal` unless the form's scene is one that the principal is shown there."""
    if conversation := await context.chosen_or_first():
        _, scenes = await _readable(context, conversation)
        if context.form["scene"] in (str(scene.number) for scene in scenes):
            return conversation
    raise Refusal("commands.scene.unknown")


ROUTES = (show, edit, use, rename)
