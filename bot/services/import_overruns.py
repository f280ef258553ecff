"""Warns, in an import's report, of a preset or card that is too long for the prompt and will be cut."""

from collections.abc import Iterator

from bot.chat.context.overruns import ModelLimits, overrun
from bot.chat.context.persona import PersonaPromptSource
from bot.chat.context.preset import PresetPromptSource
from bot.config.setting import Settings
from bot.transfer.reader import ImportNotice
from bot.transfer.validation import ValidatedImportFile
from repositories.transfer.archive.tables import BY_NAME


def overrun_notices(file: ValidatedImportFile, settings: Settings, model: ModelLimits) -> Iterator[ImportNotice]:
    if file.origin:  # an archive brings settings of its own
        return
    for preset in file.lines(BY_NAME["presets"]):
        if found := overrun((each["text"] for each in preset["prompts"]), PresetPromptSource.share, settings, model):
            yield ImportNotice("tavern.preset_cut", found._asdict())
    for persona in file.lines(BY_NAME["personas"]):
        if found := overrun([persona["prompt"]], PersonaPromptSource.share, settings, model):
            yield ImportNotice("tavern.card_cut", found._asdict())
