"""Asks for a reply in a given shape, and reads it as models really write it."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from execstate.core.errors import explain

ReplyT = TypeVar("ReplyT", bound=BaseModel)

# Strictness is off because models put raw line breaks in strings.
_DECODER = json.JSONDecoder(strict=False)
_OBJECT_START = re.compile(r'\{\s*"')
_INCOMPLETE = "it held no complete JSON object, as happens when a reply is too long and is cut off"


class Unusable(Exception):
    """A reply cannot be acted on. The model is shown the message when asked again."""


@cache
def schema_of(shape: type[BaseModel]) -> dict[str, Any]:
    """The shape's JSON Schema in the subset that every provider's strict mode takes."""
    schema = shape.model_json_schema()

    def simplified(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            return simplified(schema["$defs"][node["$ref"].rpartition("/")[2]])
        node = {key: node[key] for key in node if key not in ("title", "default", "$defs")}
        if "properties" in node:
            node["properties"] = {k: simplified(v) for k, v in node["properties"].items()}
            node |= {"required": list(node["properties"]), "additionalProperties": False}
        if "items" in node:
            node["items"] = simplified(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [simplified(choice) for choice in node["anyOf"]]
        return node

    return simplified(schema)


def parse_reply(text: str, shape: type[ReplyT]) -> ReplyT:
    """Read the last JSON object of that shape: bare, fenced, or with prose or thinking around."""
    cause = _INCOMPLETE if text.strip() else "it was empty"
    for fields in reversed(list(_json_objects(text.rpartition("</think>")[2]))):
        try:
            return shape.model_validate(fields)
        except ValidationError as error:
            cause = explain(error)
    raise Unusable(cause)


def _json_objects(text: str) -> Iterator[Any]:
    position = 0
    while start := _OBJECT_START.search(text, position):
        try:
            fields, position = _DECODER.raw_decode(text, start.start())
            # Half an emoji is valid JSON, but could not be stored as UTF-8.
            yield json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
        except (ValueError, RecursionError):
            position = start.end()
