"""The settings of documents."""

from bot.config.kinds import WholeNumber
from bot.config.setting import Setting

DOCUMENT_LIMIT = Setting("document_limit", WholeNumber(0, 200), 50, per_conversation=False)
