"""Ends, names, hides and recaps the scenes of a conversation, for `/scene`, `/compact` and the dashboard."""

from dataclasses import dataclass
from typing import NamedTuple

from bot.chat.channel_locks import ChannelLocks
from bot.chat.context.scene_recaps import SceneRecapService
from bot.chat.rooms import Room
from bot.core.transcript import one_line, plain_name
from bot.services.actor import Actor
from locales import Refusal, Texts
from repositories.memory.scenes import NewSceneName, SceneFlag
from repositories.memory.story import ConversationStory, Scene, StoryRecap

LONGEST_NAME, LONGEST_RECAP = 80, 4000  # characters


class SceneConfirmation(NamedTuple):
    """The text that confirms a change to a scene. It is public if the change alters what the bot is told."""

    text: str
    is_public: bool = False


@dataclass(frozen=True)
class SceneService:
    """Changes the scenes of the actor's conversation, each named by its number or its name.

    The caller checks first that the actor may read the scene. Only `compact` and `end` wait for the channel lock.
    """

    channel_locks: ChannelLocks
    scene_recaps: SceneRecapService

    async def compact(self, actor: Actor) -> SceneConfirmation:
        async with self.channel_locks.hold(actor.room.id):
            count = await self.scene_recaps.compact(actor.room, actor.member)
        return _announce(actor, "commands.compact.done", count=count)

    async def end(self, actor: Actor, name: str) -> SceneConfirmation:
        async with self.channel_locks.hold(actor.room.id):  # a reply under way belongs to the scene
            scene = await self.scene_recaps.end_scene(actor.room, _naming(actor, name) if name else None)
        return _announce(actor, "commands.scene.end.done", scene=scene_title(scene, actor.texts))

    async def rename(self, actor: Actor, scene: str, name: str) -> SceneConfirmation:
        chosen = find_scene(await load_story(actor.room), scene)
        await actor.room.store.scenes.rename(actor.room.id, chosen, _naming(actor, name))
        return SceneConfirmation(actor.texts("commands.scene.rename.done"))

    async def hide(self, actor: Actor, scene: str, hidden: bool) -> SceneConfirmation:
        chosen = find_scene(await load_story(actor.room), scene)
        if chosen.is_open:
            raise Refusal("commands.scene.still_open")
        await _change(actor, chosen, "is_hidden", hidden)
        await self.scene_recaps.request(actor.room)
        key = f"commands.scene.hide.{'on' if hidden else 'off'}"
        return _announce(actor, key, scene=scene_title(chosen, actor.texts))

    async def collapse(self, actor: Actor, scene: str, collapsed: bool) -> SceneConfirmation:
        chosen = find_scene(await load_story(actor.room), scene)
        await _change(actor, chosen, "is_collapsed", collapsed)
        key = f"commands.scene.collapse.{'on' if collapsed else 'off'}"
        return SceneConfirmation(actor.texts(key, scene=scene_title(chosen, actor.texts)))

    async def include(self, actor: Actor, scene: str, included: bool) -> SceneConfirmation:
        chosen = find_scene(await load_story(actor.room), scene)
        await _change(actor, chosen, "is_included", included)
        await self.scene_recaps.request(actor.room)
        key = f"commands.scene.include.{'on' if included else 'off'}"
        return _announce(actor, key, scene=scene_title(chosen, actor.texts))

    async def redo_recap(self, actor: Actor, scene: Scene) -> None:
        await self.scene_recaps.redo(actor.room, scene, actor.member)

    async def edit_recap(self, actor: Actor, scene: str, text: str) -> SceneConfirmation:
        story = await load_story(actor.room)
        chosen = find_ended_scene(story, scene)
        if len(text) > LONGEST_RECAP:
            raise Refusal("commands.scene.too_long", limit=LONGEST_RECAP)
        if (current := story.current(chosen)) and current.text == text:
            return SceneConfirmation(actor.texts("commands.scene.edit.same"))
        await self._write_recap(actor, chosen, text)
        return _announce(actor, "commands.scene.edit.done", scene=scene_title(chosen, actor.texts))

    async def restore_recap(self, actor: Actor, scene: str, version: int) -> SceneConfirmation:
        story = await load_story(actor.room)
        chosen = find_ended_scene(story, scene)
        recap = find_version(story.versions(chosen), version)
        if story.holds(recap, chosen):
            await actor.room.store.scene_recaps.use(actor.room.id, recap)
            await self.scene_recaps.request(actor.room)
        else:  # the actor vouches for it as the scene is now, which makes it a new version
            await self._write_recap(actor, chosen, recap.text)
        return _announce(actor, "commands.scene.use.done", version=version, scene=scene_title(chosen, actor.texts))

    async def _write_recap(self, actor: Actor, scene: Scene, text: str) -> None:
        await actor.room.store.scene_recaps.edit(scene, text, actor.provenance)
        await self.scene_recaps.request(actor.room)


async def load_story(room: Room) -> ConversationStory:
    return await room.store.scene_recaps.story(room.audience)


def find_scene(story: ConversationStory, number_or_name: str) -> Scene:
    typed = number_or_name.casefold()
    by_number = (scene for scene in story.scenes if str(scene.number) == typed.removeprefix("#"))
    by_name = (scene for scene in reversed(story.scenes) if scene.name.casefold() == typed)
    if not (scene := next(by_number, None) or next(by_name, None)):
        raise Refusal("commands.scene.unknown")
    return scene


def find_ended_scene(story: ConversationStory, number_or_name: str) -> Scene:
    scene = find_scene(story, number_or_name)
    if scene.is_open or scene.is_hidden:
        raise Refusal("commands.scene.still_open" if scene.is_open else "commands.scene.is_hidden")
    return scene


def find_version(versions: list[StoryRecap], number: int) -> StoryRecap:
    if not (found := next((each for each in versions if each.version == number), None)):
        raise Refusal("commands.scene.unknown_version")
    return found


def scene_title(scene: Scene, texts: Texts) -> str:
    return texts(f"commands.scene.{'named' if scene.name else 'unnamed'}", number=scene.number, name=scene.name)


def _announce(actor: Actor, key: str, **values: object) -> SceneConfirmation:
    """A public confirmation, which names who made the change."""
    change, name = actor.texts(key, **values), plain_name(actor.member.name)
    return SceneConfirmation(actor.texts("commands.scene.changed_by", change=change, name=name), is_public=True)


async def _change(actor: Actor, scene: Scene, attribute: SceneFlag, value: bool) -> None:
    await actor.room.store.scenes.change(actor.room.id, scene, attribute, value, actor.at)


def _naming(actor: Actor, name: str) -> NewSceneName:
    if len(name := one_line(name)) > LONGEST_NAME:
        raise Refusal("commands.scene.too_long", limit=LONGEST_NAME)
    return NewSceneName(name, actor.member, actor.at)
