"""Converts between Matrix ids and Kith's. A direct chat has the id of the person that it is with."""

from bot.core.platform.bridge import BRIDGED_PLATFORM

NAME = BRIDGED_PLATFORM


def qualified(matrix_id: str) -> str:
    return f"{NAME}:{matrix_id}"


def matrix_id_of(qualified_id: str) -> str:
    return qualified_id.removeprefix(f"{NAME}:")


def is_user(matrix_id: str) -> bool:
    return matrix_id.startswith("@")
