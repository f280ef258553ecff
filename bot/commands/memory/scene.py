"""`/scene` lists and changes a conversation's scenes and their recaps, and `/compact` recaps its history now."""

from collections.abc import Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import ListPage
from bot.core.clock import to_datetime
from bot.core.prompt import clip
from bot.core.transcript import one_line
from bot.services.scenes import SceneConfirmation, find_ended_scene, find_scene, find_version, load_story, scene_title
from locales import Refusal
from repositories.memory.story import NO_END, ConversationStory, Scene, StoryRecap

PREVIEW_TOKENS = 30


async def _scenes(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    found = [
        OptionSuggestion(str(scene.number), scene_title(scene, call.texts))
        for scene in reversed((await _story(call)).scenes)
    ]
    return [each for each in found if typed["scene"].casefold() in each.label.casefold()]


SceneName = Annotated[str, Autocomplete(_scenes)]


@command("compact", is_paid=True)
async def compact(call: Call) -> Reply:
    return _reply(await call.services.scenes.compact(call.actor))


@command("scene end", is_paid=True)
async def end(call: Call, name: str = "") -> Reply:
    return _reply(await call.services.scenes.end(call.actor, name))


@command("scene list")
async def list_scenes(call: Call, page: int = 1) -> Reply:
    story = await _story(call)
    shown = ListPage(page, len(story.scenes))
    entries = [await _entry(call, story, scene) for scene in story.scenes[::-1][shown.slice]]
    return shown.reply([call.texts("commands.scene.list.heading"), *entries], "/scene list", call.texts)


@command("scene show")
async def show(call: Call, scene: SceneName = "", version: int | None = None) -> Reply:
    story, texts = await _story(call), call.texts
    if scene:
        chosen = find_scene(story, scene)
        heading, versions = await _headline(call, story, chosen), story.versions(chosen)
        parts, current = story.current_recaps(chosen), story.current(chosen)
    else:
        heading, versions = texts("commands.scene.show.running"), list(story.running.values())
        parts = story.before(NO_END)
        current = versions[-1] if versions else None
    if version is not None:
        parts = [find_version(versions, version)]
    lines = [heading, *([part.text for part in parts] or [texts("commands.scene.show.none")])]
    if len(parts) == 1 and parts[0] in versions:
        lines.append(_credit(call, parts[0], with_prompt=version is not None))
    if len(versions) > 1:
        numbers = (f"**{each.version}**" if each is current else str(each.version) for each in versions)
        lines.append(texts("commands.scene.show.versions", numbers=", ".join(numbers)))
    return Reply("\n".join(lines))


@command("scene rename")
async def rename(call: Call, scene: SceneName, name: str) -> Reply:
    await call.require_history()
    return _reply(await call.services.scenes.rename(call.actor, scene, name))


@command("scene hide")
async def hide(call: Call, scene: SceneName, hidden: bool = True) -> Reply:
    await call.require_history()
    return _reply(await call.services.scenes.hide(call.actor, scene, hidden))


@command("scene collapse")
async def collapse(call: Call, scene: SceneName, collapsed: bool = True) -> Reply:
    await call.require_history()
    return _reply(await call.services.scenes.collapse(call.actor, scene, collapsed))


@command("scene include")
async def include(call: Call, scene: SceneName, included: bool = True) -> Reply:
    await call.require_history()
    return _reply(await call.services.scenes.include(call.actor, scene, included))


@command("scene redo", is_paid=True)
async def redo(call: Call, scene: SceneName) -> Reply:
    story = await _story(call)
    chosen = find_ended_scene(story, scene)
    await call.services.scenes.redo_recap(call.actor, chosen)
    if not (new := (await _story(call)).current(chosen)):
        raise Refusal("memory.source_changed")
    lines = [new.text, _credit(call, new)]
    if (old := story.current(chosen)) and old.editor is not None:
        lines.append(call.texts("commands.scene.redo.kept", name=old.editor, scene=chosen.number, version=old.version))
    return Reply("\n".join(lines))


@command("scene edit")
async def edit(call: Call, scene: SceneName, text: str) -> Reply:
    await call.require_history()
    return _reply(await call.services.scenes.edit_recap(call.actor, scene, text))


@command("scene use")
async def use(call: Call, scene: SceneName, version: int) -> Reply:
    await call.require_history()
    return _reply(await call.services.scenes.restore_recap(call.actor, scene, version))


def _reply(confirmation: SceneConfirmation) -> Reply:
    return Reply(confirmation.text, is_private=not confirmation.is_public)


async def _story(call: Call) -> ConversationStory:
    await call.require_history()
    return await load_story(call.room)


async def _entry(call: Call, story: ConversationStory, scene: Scene) -> str:
    headline = f"- {await _headline(call, story, scene)}"
    if scene.is_collapsed or scene.is_hidden or not (recap := story.current(scene)):
        return headline
    return f"{headline}\n  {one_line(clip(recap.text, PREVIEW_TOKENS))}"


async def _headline(call: Call, story: ConversationStory, scene: Scene) -> str:
    """A scene's title, its start with a link to there, and whatever is unusual about it."""
    room, texts = call.room, call.texts
    parts = [f"**{scene_title(scene, call.texts)}**"]
    for first in await room.store.scenes.messages(room.id, scene.stretch, 1):
        link = await call.services.rooms.link(room, room.id, first.platform_id)
        date = to_datetime(first.sent_at, room.zone)
        parts.append(texts(f"commands.scene.{'start_with_link' if link else 'start'}", date=date, link=link))
    states = {"open": scene.is_open, "hidden": scene.is_hidden, "left_out": not scene.is_included}
    parts += [texts(f"commands.scene.state.{state}") for state, applies in states.items() if applies]
    if aside := story.outdated_edit(scene):
        parts.append(texts("commands.scene.state.set_aside", name=aside.editor, version=aside.version))
    return " · ".join(parts)


def _credit(call: Call, recap: StoryRecap, *, with_prompt: bool = False) -> str:
    maker = recap.editor if recap.editor is not None else recap.content.model
    key = "commands.scene.show.credit" if maker else "commands.scene.show.joined"
    credit = call.texts(key, version=recap.version, date=to_datetime(recap.created_at, call.room.zone), maker=maker)
    if with_prompt and recap.content.prompt:
        return f"{credit}\n{call.texts('commands.scene.show.prompt', prompt=recap.content.prompt)}"
    return credit


COMMANDS = (compact, end, list_scenes, show, rename, hide, collapse, include, redo, edit, use)
