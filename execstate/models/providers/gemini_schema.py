"""A JSON Schema in the older form that Gemini's ``responseSchema`` field takes.

Batch files use this field, on this evidence from others:

- In the only comparison of both fields, on inline batches, ``responseJsonSchema`` garbled every
  reply and ``responseSchema`` none: https://github.com/crmne/ruby_llm/issues/894.
- The SDK converts an inline request's schema (``t_schema`` in its ``batches.py``), but uploads a
  file as it is. So a line must hold the converted form, within ``generationConfig``. A schema
  that stands anywhere else is ignored: https://github.com/googleapis/python-genai/issues/1608.
- Its issue 1150 reports a 400 for this field in a file, and names no cause. A schema that was
  not converted gives such a 400.
"""

from typing import Any

_KEPT = ("description", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength")


def as_response_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """``schema`` has no references. A rule that the older form lacks is left out."""
    converted = {key: schema[key] for key in (*_KEPT, "pattern", "required") if key in schema}
    if "anyOf" in schema:
        choices = [as_response_schema(s) for s in schema["anyOf"] if s.get("type") != "null"]
        nullable = {"nullable": True} if len(choices) < len(schema["anyOf"]) else {}
        return (choices[0] if len(choices) == 1 else {"anyOf": choices}) | converted | nullable
    converted["type"] = schema.get("type", "string").upper()
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        converted |= _allowed(values, converted)
    if "items" in schema:
        converted["items"] = as_response_schema(schema["items"])
    if fields := schema.get("properties"):
        converted["properties"] = {name: as_response_schema(s) for name, s in fields.items()}
        # Without this the model writes the fields in alphabetical order.
        converted["propertyOrdering"] = list(fields)
    return converted


def _allowed(values: list[Any], converted: dict[str, Any]) -> dict[str, Any]:
    """Only strings can be listed as an ``enum``. Other values go in the description."""
    nullable = {"nullable": True} if None in values else {}
    values = [value for value in values if value is not None]
    if all(isinstance(value, str) for value in values):
        return {"enum": values} | nullable
    listed = f"{converted.get('description', '')} One of {values}."
    return {"description": listed.strip()} | nullable
