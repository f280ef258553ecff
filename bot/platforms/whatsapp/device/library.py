"""Loads neonize, and keeps it from taking over the logging or holding up the exit."""

import logging
import threading
from typing import Any

from locales import SetupError

ITS_LOGGERS = ("neonize", "whatsmeow", "Whatsmeow")


def load_neonize() -> None:
    """Import neonize. Raises `SetupError` if it, or something that it needs, is missing."""
    for logger in map(logging.getLogger, ITS_LOGGERS):  # they quote what was received; faults reach us in other ways
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    logging.getLogger("neonize.utils.log").setLevel(logging.ERROR)  # the level that its Go half is started with
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)  # its `basicConfig` does nothing if there is a handler
    try:
        import neonize.client
    except (ImportError, OSError, RuntimeError) as error:
        raise _explained(error) from None
    finally:
        logging.root.removeHandler(placeholder)
    vars(neonize.client)["Thread"] = _daemon_thread  # a connection that is stuck dialling cannot be interrupted


def _daemon_thread(**options: Any) -> threading.Thread:
    options["daemon"] = True
    return threading.Thread(**options)


def _explained(error: Exception) -> SetupError:
    if isinstance(error, ModuleNotFoundError):
        return SetupError("whatsapp_device.no_extra")
    if "libmagic" in str(error):
        return SetupError("whatsapp_device.no_libmagic")
    return SetupError("whatsapp_device.not_loaded", cause=error)
