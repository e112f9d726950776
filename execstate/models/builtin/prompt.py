"""Reads the tagged sections of a prompt back into data."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import cast

from execstate.core.errors import UserError
from execstate.core.house import Role
from execstate.core.messages import Image
from execstate.memory import Candidate, Candidates
from execstate.models.builtin.views import View, views_in


class Prompt:
    def __init__(self, parts: Sequence[str | Image]) -> None:
        if any(isinstance(part, Image) for part in parts):
            raise UserError("the builtin model cannot see pixels; use --observe captions")
        self.text = "".join(map(str, parts))

    def section(self, tag: str) -> str:
        """The text between the tags, or nothing."""
        head, closed, _ = self.text.rpartition(f"</{tag}>")
        return head.rpartition(f"<{tag}>\n")[2].strip() if closed else ""

    @cached_property
    def candidates(self) -> Candidates:
        return _candidates(self.section("objects"), self.section("fixtures"))

    @cached_property
    def memory(self) -> str:
        return self.section("memory").removeprefix("(empty)")

    @cached_property
    def clip(self) -> list[View]:
        """The frames to write about. A user's arm may show them with no tags."""
        return views_in(self.section("clip") or self.text)[-4:]

    @cached_property
    def reported(self) -> bool | None:
        """Whether the last skill worked, if the prompt says."""
        said = re.search(r"skill (worked|failed)", self.section("feedback") + self.section("clip"))
        return said[1] == "worked" if said else None


@lru_cache(maxsize=256)
def _candidates(objects: str, fixtures: str) -> Candidates:
    def rows(table: str) -> tuple[Candidate, ...]:
        cells = (line.split(" | ") for line in table.splitlines()[1:])
        return tuple(
            Candidate(name, kind, description, room, cast(Role, role[0]) if role else None)
            for name, kind, description, room, *role in cells
        )

    return Candidates(rows(objects), rows(fixtures))
