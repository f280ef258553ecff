"""The errors that a platform raises, sorted by what the caller may do next."""


class PlatformError(Exception):
    """A call to the platform did not succeed."""


class PlatformUnavailable(PlatformError):
    """The platform failed for the moment. The call may or may not have taken effect."""


class MessageNotSent(PlatformUnavailable):
    """The message was certainly not sent, for a temporary reason such as a rate limit, so it may be sent again."""


class PlatformRefused(PlatformError):
    """The platform will not do this, for example for want of a permission."""


class ConversationGone(PlatformRefused):
    """Someone has deleted the channel or the thread."""


class MessageGone(PlatformError):
    """Someone has deleted the message."""
