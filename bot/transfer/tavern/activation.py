"""Selects an imported preset, or enables an imported card's lorebook, even if the group had it already."""

from bot.config.lore import PRESET
from bot.transfer.validation import ValidatedImportFile
from repositories.storage import GroupStore
from repositories.transfer.archive.tables import BY_NAME


async def choose_preset(store: GroupStore, file: ValidatedImportFile, conversation_id: str) -> None:
    for preset in file.lines(BY_NAME["presets"]):
        await store.settings.put(conversation_id, PRESET.key, preset["id"])


async def enable_card_lorebook(store: GroupStore, file: ValidatedImportFile) -> None:
    """Switch a card's lorebook back on. It was switched off when its persona was removed."""
    owners = {line["id"]: line["persona_id"] for line in file.lines(BY_NAME["lorebooks"])}
    for book in await store.lore.books():
        if book.id in owners and not book.is_enabled and not book.persona_id:
            await store.lore.change_book(book._replace(persona_id=owners[book.id], is_enabled=True))
