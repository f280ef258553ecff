"""Long work tells how far it has come, without flooding a chat in which every note stays."""

from bot.platforms.discord import interactions
from bot.services import progress
from repositories.transfer.exports import ExportRepository
from tests.contract.drivers import Discord, Telegram
from tests.contract.test_conversations import on_built_in_services
from tests.support.loopback import eventually


@on_built_in_services
async def test_a_slow_export_shows_progress_and_then_answers(on, chat, monkeypatch):
    read, describe, notes = ExportRepository.read, progress.TransferProgress.describe, []

    async def slow(*arguments):
        left_out = await read(*arguments)
        notes.clear()
        await eventually(lambda: len(notes) > 3)
        return left_out

    def noted(*arguments):
        notes.append(note := describe(*arguments))
        return note

    monkeypatch.setattr(ExportRepository, "read", slow)
    monkeypatch.setattr(progress.TransferProgress, "describe", noted)
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.02)
    monkeypatch.setattr(interactions, "DEFER_AFTER_SECONDS", 0.01)
    await on.say(chat, "Ben", "morning")

    answer = await on.command(chat, "Ben", "export")

    assert len(on.private_files("Ben")) == 1
    assert answer.count("Exporting: ") == (0 if isinstance(on, Discord) else 1)  # Discord's note is deleted
    assert f"Exporting: {3 + isinstance(on, Telegram)} lines so far…" in notes  # there he also has a username
