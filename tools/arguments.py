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
    # Many models write null for an optional argument that they mean to omit.
    for error in list(validator.iter_errors(arguments)):
        if error.instance is None and len(error.path) == 1 and error.path[0] not in spec.parameters.get("required", ()):
            arguments.pop(str(error.path[0]), None)
    if error := jsonschema.exceptions.best_match(validator.iter_errors(arguments)):
        raise Refusal("prompt.tools.bad_arguments", where=error.json_path, problem=error.message)
    return arguments


def is_json(written: str) -> bool:
    try:
        orjson.loads(written)
    except orjson.JSONDecodeError:
        return False
    return True
