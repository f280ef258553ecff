"""Chooses the sender that gives a persona's messages its name and avatar, and formats them for the platform."""

import re
from collections.abc import Mapping
from functools import partial

from bot.chat.rooms import Room
from bot.core.platform.protocol import Platform
from bot.core.platform.senders import (
    HasCustomEmoji,
    NamePrefixSender,
    PlatformMessageSender,
    SenderProfile,
    sender_with_profile,
)
from repositories.personas.personas import Persona
from repositories.records import DEFAULT_PERSONA

MARKUP = re.compile(r"[*_~|\\]")
# Code and finished markup come first, so that they are passed over.
SHORTCODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|<a?:\w+:\d+>|:(?P<name>\w+):", re.DOTALL)


def sender_for_persona(persona: Persona, room: Room, platform: Platform) -> PlatformMessageSender:
    if persona.id == DEFAULT_PERSONA:
        return platform
    prefixed = NamePrefixSender(platform, f"**{MARKUP.sub(' ', persona.name).strip()}:**")
    profile = SenderProfile(
        persona.name, persona.avatar_url, persona.avatar_id, partial(room.store.personas.avatar, persona)
    )
    return sender_with_profile(profile, prefixed, platform, room.id)


def emoji_in(room: Room, platform: Platform) -> Mapping[str, str]:
    return platform.emoji(room.id) if isinstance(platform, HasCustomEmoji) else {}


def format_for_platform(markdown: str, room: Room, platform: Platform) -> str:
    """Convert Markdown to the platform's markup, with the server's emoji in place of their `:names:`."""
    if markdown.count(":") > 1 and (emoji := emoji_in(room, platform)):
        markdown = SHORTCODE.sub(lambda match: emoji.get(match["name"], match[0]), markdown)
    return platform.format(markdown)
