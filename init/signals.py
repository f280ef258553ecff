"""Handles Ctrl+C and SIGTERM on the event loop, on Windows too."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def on_signals(handle: Callable[[int], object]) -> Iterator[None]:
    """Call `handle` on the event loop, with the signal's number."""
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as restore:
        for number in (signal.SIGINT, signal.SIGTERM):
            if sys.platform == "win32":  # its event loop has no signal handlers
                earlier = signal.signal(number, lambda received, _: loop.call_soon_threadsafe(handle, received))
                restore.callback(signal.signal, number, earlier)
            else:
                loop.add_signal_handler(number, handle, number)
                restore.callback(loop.remove_signal_handler, number)
        yield
