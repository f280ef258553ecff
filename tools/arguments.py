"""Checks what the model wrote against the schema that it was offered."""

from typing import Any

import orjson

from locales import Refusal
from tools.tool import ToolSpec


def parse_arguments(written: str, spec: ToolSpec) -> dict[str, Any]:
    import jsonschema  # slow to import, and many turns call no tool
    from referencing import Registry

    try:
        arguments: dict[str, Any] = orjson.loads(written.strip() or "{}")
    except orjson.JSONDecodeError:
        raise Refusal("prompt.tools.bad_json") from None
    # The default registry downloads whatever a `$ref` names.
    validator = jsonschema.Draft202012Validator({**spec.parameters, "type": "object"}, registry=Registry())
    if error := jsonschema.exceptions.best_match(validator.iter_errors(arguments)):
        raise Refusal("prompt.tools.bad_arguments", where=error.json_path, problem=error.message)
    return arguments


def is_json(written: str) -> bool:
    try:
        orjson.loads(written)
    except orjson.JSONDecodeError:
        return False
    return True
