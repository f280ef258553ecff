"""Chooses the conversation that `kith export --format sillytavern` writes."""

from argparse import Namespace

from locales import SetupError
from repositories.groups.conversations import Conversation
from repositories.storage import GroupStore


async def chosen_conversation(store: GroupStore, arguments: Namespace) -> Conversation | None:
    """Return the one that is named, or else the only one with messages. None if the format is an archive."""
    if arguments.format != "sillytavern":
        if arguments.conversation:
            raise SetupError("sillytavern_chat.needs_format")
        return None
    if arguments.only or arguments.member:
        raise SetupError("sillytavern_chat.whole_conversation")
    spoken = [each for each in await store.conversations.all() if await store.timeline.count(each.id)]
    if not spoken:
        raise SetupError("sillytavern_chat.nothing")
    wanted = (arguments.conversation or "").removeprefix("#").casefold()
    matches = [each for each in spoken if not wanted or wanted in (each.id.casefold(), each.name.casefold())]
    if len(matches) != 1:
        raise SetupError("sillytavern_chat.which", names=", ".join(f"{each.name} ({each.id})" for each in spoken))
    return matches[0]
