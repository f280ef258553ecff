"""Checks a plugin's function as it is declared, so that a mistake shows at start-up and not in a chat."""

import inspect
from collections.abc import Callable

# Annotations are text under `from __future__ import annotations`.
PLAIN_TYPES = (str, int, float, bool, "str", "int", "float", "bool")


def require_hook(function: Callable[..., object], *arguments: str) -> None:
    """Raise `TypeError` unless the function is async, and can be called with the arguments that are described."""
    _require_async(function)
    try:
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError:
        raise TypeError(f"{_name(function)} must take ({', '.join(arguments)})") from None


def require_handler(function: Callable[..., object], first: str) -> None:
    """Raise `TypeError` unless a command's or a tool's function is async, and takes `first` before its options."""
    _require_async(function)
    parameters = list(inspect.signature(function).parameters.values())
    if not parameters or parameters[0].annotation in PLAIN_TYPES:
        raise TypeError(f"the first parameter of {_name(function)} must be `{first}`")


def _require_async(function: Callable[..., object]) -> None:
    """Refuse only a plain `def`. A lambda, a wrapper or a callable object may well return a coroutine."""
    is_plain = inspect.isfunction(function) and function.__name__ != "<lambda>" and not hasattr(function, "__wrapped__")
    if is_plain and not inspect.iscoroutinefunction(function):
        raise TypeError(f"{_name(function)} must be declared with `async def`")


def _name(function: Callable[..., object]) -> str:
    return getattr(function, "__name__", repr(function))
