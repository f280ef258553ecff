"""Lists the reasons why a file was not read."""

from enum import StrEnum

MOST_TRIES = 2  # after that, a file is retried only if its message is asked about


class AttachmentProblem(StrEnum):
    """Names why a file was not read. The model is told so in the text `attachments.problem.<value>`."""

    UNAVAILABLE = "unavailable"
    TOO_LARGE = "too_large"
    UNSUPPORTED = "unsupported"
    BROKEN = "broken"
    ENCRYPTED = "encrypted"
    NO_TEXT = "no_text"
    NO_SPEECH = "no_speech"
    TOO_LONG = "too_long"
    TOO_MANY = "too_many"
    CANNOT_SEE = "cannot_see"
    CANNOT_HEAR = "cannot_hear"
    ALLOWANCE_SPENT = "allowance_spent"
    OVER_BUDGET = "over_budget"
    SERVICE_FAILED = "service_failed"
    REFUSED = "refused"


TEMPORARY_PROBLEMS = frozenset(
    {
        AttachmentProblem.UNAVAILABLE,
        AttachmentProblem.CANNOT_HEAR,
        AttachmentProblem.ALLOWANCE_SPENT,
        AttachmentProblem.OVER_BUDGET,
        AttachmentProblem.SERVICE_FAILED,
        AttachmentProblem.REFUSED,
    }
)


class UnreadableAttachment(Exception):
    """Raised when a file cannot be fetched or decoded, with the reason as its `problem`."""

    def __init__(self, problem: AttachmentProblem) -> None:
        super().__init__(problem)
        self.problem = problem
