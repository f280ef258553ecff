"""Checks values against the Bot API's description as data, where ../shared has it."""

import functools
import json

from tests.support.process import ROOT

PATH = ROOT.parent / "shared/data/telegram/api.json"
ADDED_SINCE = {"can_send_welcome_messages"}  # aiogram follows a later version, and requires these
SCALARS = {"Integer": int, "String": str, "Boolean": bool, "Float": (int, float), "InputFile": bytes}


@functools.cache
def _spec():
    return json.loads(PATH.read_bytes()) if PATH.exists() else None


def problems_of_call(method, parameters, result):
    """`result` is None for a call that was refused."""
    if not _spec():
        return []
    if not (described := _spec()["methods"].get(method)):
        return [f"there is no method {method}"]
    returned = [] if result is None else _problems(result, described["returns"], f"{method}'s result")
    return _field_problems(parameters, described, method) + returned


def _field_problems(value, described, where):
    fields = {each["name"]: each for each in described.get("fields", [])}
    problems = [f"{where} has no field {name}" for name in value.keys() - fields.keys() - ADDED_SINCE]
    for name, field in fields.items():
        if name in value:
            problems += _problems(value[name], field["types"], f"{where}.{name}")
        elif field["required"]:
            problems.append(f"{where} lacks {name}")
    return problems


def _problems(value, types, where):
    """Those as the one of these types that fits best."""
    return min((_problems_as(value, each, where) for each in types), key=len)


def _problems_as(value, kind, where):
    if kind in SCALARS:
        fits = isinstance(value, SCALARS[kind]) and isinstance(value, bool) == (kind == "Boolean")
        return [] if fits else [f"{where} is no {kind}"]
    if (item := kind.removeprefix("Array of ")) != kind and isinstance(value, list):
        return [problem for each in value for problem in _problems_as(each, item, f"{where}[]")]
    if item != kind or not isinstance(value, dict):
        return [f"{where} is no {kind}"]
    described = _spec()["types"][kind]
    if "subtypes" in described:
        return _problems(value, described["subtypes"], where)
    return _field_problems(value, described, where)
