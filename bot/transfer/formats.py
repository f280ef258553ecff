"""Defines `ImportFormat`, and declares Kith's own. Their readers are slow to import, so they load on first use."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.transfer.reader import ImportFormatReader

if TYPE_CHECKING:
    from bot.transfer.validation import ImportOptions


@dataclass(frozen=True)
class ImportFormat:
    """A kind of file that can be imported, and how to build its reader."""

    name: str  # the report's `format`. People see it as the text `transfer.format.<name>`
    reader: Callable[["ImportOptions"], ImportFormatReader]
    is_a_guess: bool = False  # its files have no signature, so it is tried after those that have one
    main_files: tuple[str, ...] = ()  # if it comes as a folder or a zip: the one to read, by the names that it may have


def _archive(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.archive.reader import KithArchiveReader

    return KithArchiveReader(options.largest_unpacked)


def _sillytavern_chat(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.sillytavern_chat.reader import SillyTavernChatReader

    return SillyTavernChatReader(options.zone)


def _tomoribot(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.tomoribot.reader import TomoriExportReader

    return TomoriExportReader(options.member, options.here)


def _discord(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.discord_export import DiscordExportReader

    return DiscordExportReader()


def _telegram(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.chat_log import ChatLogReader
    from bot.transfer.telegram.export_file import is_export
    from bot.transfer.telegram.ids import PLATFORM
    from bot.transfer.telegram.reader import read_export

    return ChatLogReader(PLATFORM, is_export, lambda file: read_export(file, options), options.zone)


def _card(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.tavern.cards import CharacterCardReader

    return CharacterCardReader(options.largest_unpacked, options.persona_name, options.bot_name)


def _preset(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.tavern.presets import PresetReader

    return PresetReader(options.file_name)


def _lorebook(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.tavern.lorebooks import LorebookReader

    return LorebookReader(options.file_name)


def _whatsapp(options: "ImportOptions") -> ImportFormatReader:
    from bot.transfer.whatsapp.reader import WhatsAppExportReader

    return WhatsAppExportReader(options.zone, options.date_order, options.file_name)


LOREBOOK = ImportFormat("lorebook", _lorebook, is_a_guess=True)
TOMORIBOT = ImportFormat("tomoribot", _tomoribot)
TAVERN_FILES = (
    ImportFormat("character-card", _card, is_a_guess=True),
    ImportFormat("sillytavern-preset", _preset, is_a_guess=True),
    LOREBOOK,
)
BUILT_IN_FORMATS = (
    ImportFormat("kith-archive", _archive),
    ImportFormat("sillytavern-chat", _sillytavern_chat),
    TOMORIBOT,
    ImportFormat("discord-chat-exporter", _discord),
    ImportFormat("telegram-desktop", _telegram, main_files=("result.json", "messages.html", "export_results.html")),
    *TAVERN_FILES,
    ImportFormat("whatsapp", _whatsapp, is_a_guess=True),
)
