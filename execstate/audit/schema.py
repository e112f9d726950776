"""The episode record's JSON Schema."""

from typing import Any

from execstate.core.record import Episode


def record_schema() -> dict[str, Any]:
    """The JSON Schema (draft 2020-12) of one episode record."""
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | Episode.model_json_schema()
