"""`execstate schema`."""

from execstate.cli.audit_options import print_json


def schema() -> None:
    """Print the JSON Schema of an episode record."""
    from execstate.audit import record_schema

    print_json(record_schema())
