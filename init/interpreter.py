"""Tunes garbage collection, imports and the event loop for a program that starts often and runs long."""

import asyncio
import gc
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def tune() -> None:
    """Make imports cheaper. Call it before the heavy ones."""
    gc.disable()  # imports make much that lasts, and next to no garbage
    # httpx loads its own command line, with rich, click and pygments, unless that seems to be missing.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


def run(main: Coroutine[Any, Any, T]) -> T:
    gc.freeze()
    # By default it looks for cycles several times in a turn. Looking rarely, it must look deep, or old ones pile up.
    gc.set_threshold(20_000, 1, 1)
    gc.enable()
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)
