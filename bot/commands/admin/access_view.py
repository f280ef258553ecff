"""Describes a group's access rules in words, for `/access` and `/persona list`."""

from collections.abc import Mapping, Sequence

from bot.chat.admission.access.rules import (
    BLOCKS,
    BOTS,
    CHAT,
    COMMAND,
    EVERYONE,
    EXEMPTIONS,
    PERSONA,
    PROXIES,
    FeatureRules,
)
from bot.commands.framework.call import Call
from bot.config.access import COOLDOWNS
from bot.config.chat import REPLY_CHANCE, REPLY_MODE, TRIGGER_WORDS
from bot.core.transcript import plain_name
from repositories.groups.configuration import AccessRule, AccessSubject, AccessSubjectKind
from repositories.records import DEFAULT_PERSONA

LISTS = (BLOCKS, EXEMPTIONS, BOTS, PROXIES)


async def overview(call: Call) -> str:
    texts, settings, stored = call.texts, call.room.settings, await call.room.store.access.all()
    words = ", ".join([call.services.bot_name, *settings[TRIGGER_WORDS]])
    lines = [
        texts(f"commands.access.view.mode.{settings[REPLY_MODE]}", words=words, chance=settings[REPLY_CHANCE]),
        texts("commands.access.view.cooldowns", **{scope: settings[each] for scope, each in COOLDOWNS.items()}),
        await describe(
            call, CHAT, *sorted(stored.keys() - {CHAT, *LISTS}), *(each for each in LISTS if each in stored)
        ),
    ]
    return "\n".join([*lines, "", texts("commands.access.view.meaning")])


async def describe(call: Call, *features: str) -> str:
    """List the present rules of each feature."""
    store = call.room.store
    stored, names = await store.access.all(), {each.id: each.name for each in await store.members.consenting()}
    return "\n".join(_feature(call, feature, stored.get(feature, ()), names) for feature in features)


def _feature(call: Call, feature: str, entries: Sequence[AccessRule], names: Mapping[str, str]) -> str:
    texts, (about, _, name) = call.texts, feature.partition(":")
    if feature.startswith(PERSONA) and name != DEFAULT_PERSONA and (persona := call.personas.find(name)):
        name = persona.name
    title = texts(f"commands.access.view.feature.{about}", name=name)
    if feature in LISTS:
        listed = ", ".join(sorted(_name(rule.subject, names) for rule in entries))
        return f"{title}: {listed or texts('settings.empty')}"
    needs_grant = any(each.needs_grant and feature == COMMAND + each.name for each in call.services.commands)
    rules = FeatureRules(entries, needs_grant)
    places = [rule for rule in entries if rule.subject.kind is AccessSubjectKind.CHANNEL]
    people = [rule for rule in entries if rule not in places and rule.subject.id != EVERYONE]  # they are the rest
    where = _side(call, "where", places, rules.allow_other_channels, names)
    return "\n".join([title, where, _side(call, "who", people, rules.allow_other_people, names)])


def _side(call: Call, side: str, entries: Sequence[AccessRule], allows_others: bool, names: Mapping[str, str]) -> str:
    parts = [
        call.texts(f"commands.access.view.{word}", names=", ".join(sorted(listed)))
        for word, allows in (("allowed", True), ("denied", False))
        if (listed := [_name(rule.subject, names) for rule in entries if rule.allows == allows])
    ]
    rest = ("open" if allows_others else "shut") if entries else ("all" if allows_others else "admins")
    return call.texts(f"commands.access.view.{side}.{rest}", rules="; ".join(parts))


def _name(subject: AccessSubject, names: Mapping[str, str]) -> str:
    if not (name := subject.label or names.get(subject.id)):
        return f"`{subject.id}`"
    return {AccessSubjectKind.CHANNEL: "#", AccessSubjectKind.ROLE: "@"}.get(subject.kind, "") + plain_name(name)
