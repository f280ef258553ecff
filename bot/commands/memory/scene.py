"""/scene and /compact"""

from collections.abc import Mapping
from typing import Annotated

from bot.commands.framework.call import Call, Reply
from bot.commands.framework.declaration import Autocomplete, OptionSuggestion, command
from bot.commands.framework.paging import ListPage
from bot.core.clock import to_datetime
from bot.core.prompt import clip
from bot.core.transcript import one_line, plain_name
from locales import Refusal
from repositories.memory.scenes import NewSceneName, SceneFlag
from repositories.memory.story import NO_END, ConversationStory, Scene, StoryRecap
from repositories.provenance import Provenance

LONGEST_NAME, LONGEST_RECAP = 80, 4000  # characters
PREVIEW_TOKENS = 30


async def _scenes(call: Call, typed: Mapping[str, str]) -> list[OptionSuggestion]:
    found = [
        OptionSuggestion(str(scene.number), _title(call, scene)) for scene in reversed((await _story(call)).scenes)
    ]
    return [each for each in found if typed["scene"].casefold() in each.label.casefold()]


SceneName = Annotated[str, Autocomplete(_scenes)]


@command("compact", is_paid=True)
async def compact(call: Call) -> Reply:
    async with call.services.pipeline.channel_locks.hold(call.room.id):
        count = await call.services.scene_recap_service.compact(call.room, call.caller.member)
    return _announce(call, "commands.compact.done", count=count)


@command("scene end", is_paid=True)
async def end(call: Call, name: str = "") -> Reply:
    async with call.services.pipeline.channel_locks.hold(call.room.id):  # a reply under way belongs to the scene
        scene = await call.services.scene_recap_service.end_scene(call.room, _naming(call, name) if name else None)
    return _announce(call, "commands.scene.end.done", scene=_title(call, scene))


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
        chosen = _pick(story, scene)
        heading, versions = await _headline(call, story, chosen), story.versions(chosen)
        parts, current = story.current_recaps(chosen), story.current(chosen)
    else:
        heading, versions = texts("commands.scene.show.running"), list(story.running.values())
        parts = story.before(NO_END)
        current = versions[-1] if versions else None
    if version is not None:
        parts = [_version(versions, version)]
    lines = [heading, *([part.text for part in parts] or [texts("commands.scene.show.none")])]
    if len(parts) == 1 and parts[0] in versions:
        lines.append(_credit(call, parts[0], with_prompt=version is not None))
    if len(versions) > 1:
        numbers = (f"**{each.version}**" if each is current else str(each.version) for each in versions)
        lines.append(texts("commands.scene.show.versions", numbers=", ".join(numbers)))
    return Reply("\n".join(lines))


@command("scene rename")
async def rename(call: Call, scene: SceneName, name: str) -> Reply:
    await call.room.store.scenes.rename(call.room.id, _pick(await _story(call), scene), _naming(call, name))
    return Reply(call.texts("commands.scene.rename.done"))


@command("scene hide")
async def hide(call: Call, scene: SceneName, hidden: bool = True) -> Reply:
    chosen = _pick(await _story(call), scene)
    if chosen.is_open:
        raise Refusal("commands.scene.still_open")
    await _change(call, chosen, "is_hidden", hidden)
    await call.services.scene_recap_service.request(call.room)
    return _announce(call, f"commands.scene.hide.{'on' if hidden else 'off'}", scene=_title(call, chosen))


@command("scene collapse")
async def collapse(call: Call, scene: SceneName, collapsed: bool = True) -> Reply:
    await _change(call, chosen := _pick(await _story(call), scene), "is_collapsed", collapsed)
    return Reply(call.texts(f"commands.scene.collapse.{'on' if collapsed else 'off'}", scene=_title(call, chosen)))


@command("scene include")
async def include(call: Call, scene: SceneName, included: bool = True) -> Reply:
    await _change(call, chosen := _pick(await _story(call), scene), "is_included", included)
    await call.services.scene_recap_service.request(call.room)
    return _announce(call, f"commands.scene.include.{'on' if included else 'off'}", scene=_title(call, chosen))


@command("scene redo", is_paid=True)
async def redo(call: Call, scene: SceneName) -> Reply:
    story = await _story(call)
    chosen = _ended(story, scene)
    await call.services.scene_recap_service.redo(call.room, chosen, call.caller.member)
    if not (new := (await _story(call)).current(chosen)):
        raise Refusal("memory.source_changed")
    lines = [new.text, _credit(call, new)]
    if (old := story.current(chosen)) and old.editor is not None:
        lines.append(call.texts("commands.scene.redo.kept", name=old.editor, scene=chosen.number, version=old.version))
    return Reply("\n".join(lines))


@command("scene edit")
async def edit(call: Call, scene: SceneName, text: str) -> Reply:
    story = await _story(call)
    chosen = _ended(story, scene)
    if len(text) > LONGEST_RECAP:
        raise Refusal("commands.scene.too_long", limit=LONGEST_RECAP)
    if (current := story.current(chosen)) and current.text == text:
        return Reply(call.texts("commands.scene.edit.same"))
    await _write(call, chosen, text)
    return _announce(call, "commands.scene.edit.done", scene=_title(call, chosen))


@command("scene use")
async def use(call: Call, scene: SceneName, version: int) -> Reply:
    story = await _story(call)
    chosen = _ended(story, scene)
    recap = _version(story.versions(chosen), version)
    if story.holds(recap, chosen):
        await call.room.store.scene_recaps.use(call.room.id, recap)
        await call.services.scene_recap_service.request(call.room)
    else:  # the caller vouches for it as the scene is now, which makes it a new version
        await _write(call, chosen, recap.text)
    return _announce(call, "commands.scene.use.done", version=version, scene=_title(call, chosen))


def _announce(call: Call, key: str, **values: object) -> Reply:
    """A change to what the bot is told about this conversation is public, and names who made it."""
    change, name = call.texts(key, **values), plain_name(call.caller.member.name)
    return Reply(call.texts("commands.scene.changed_by", change=change, name=name), is_private=False)


async def _story(call: Call) -> ConversationStory:
    await call.require_past()
    return await call.room.store.scene_recaps.story(call.room.audience)


async def _change(call: Call, scene: Scene, attribute: SceneFlag, value: bool) -> None:
    await call.room.store.scenes.change(call.room.id, scene, attribute, value, call.caller.at)


async def _write(call: Call, scene: Scene, text: str) -> None:
    await call.room.store.scene_recaps.edit(scene, text, Provenance(call.room.id, call.caller.member, call.caller.at))
    await call.services.scene_recap_service.request(call.room)


def _pick(story: ConversationStory, number_or_name: str) -> Scene:
    typed = number_or_name.casefold()
    by_number = (scene for scene in story.scenes if str(scene.number) == typed.removeprefix("#"))
    by_name = (scene for scene in reversed(story.scenes) if scene.name.casefold() == typed)
    if not (scene := next(by_number, None) or next(by_name, None)):
        raise Refusal("commands.scene.unknown")
    return scene


def _ended(story: ConversationStory, number_or_name: str) -> Scene:
    scene = _pick(story, number_or_name)
    if scene.is_open or scene.is_hidden:
        raise Refusal("commands.scene.still_open" if scene.is_open else "commands.scene.is_hidden")
    return scene


def _version(versions: list[StoryRecap], number: int) -> StoryRecap:
    if not (found := next((each for each in versions if each.version == number), None)):
        raise Refusal("commands.scene.unknown_version")
    return found


def _naming(call: Call, name: str) -> NewSceneName:
    if len(name := one_line(name)) > LONGEST_NAME:
        raise Refusal("commands.scene.too_long", limit=LONGEST_NAME)
    return NewSceneName(name, call.caller.member, call.caller.at)


def _title(call: Call, scene: Scene) -> str:
    return call.texts(f"commands.scene.{'named' if scene.name else 'unnamed'}", number=scene.number, name=scene.name)


async def _entry(call: Call, story: ConversationStory, scene: Scene) -> str:
    headline = f"- {await _headline(call, story, scene)}"
    if scene.is_collapsed or scene.is_hidden or not (recap := story.current(scene)):
        return headline
    return f"{headline}\n  {one_line(clip(recap.text, PREVIEW_TOKENS))}"


async def _headline(call: Call, story: ConversationStory, scene: Scene) -> str:
    """Its title, when it began with a link to there, and whatever is unusual about it."""
    room, texts = call.room, call.texts
    parts = [f"**{_title(call, scene)}**"]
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
