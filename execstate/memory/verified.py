"""A ledger in which a try counts as done only once its effect has been seen.

A writer that knows what was attempted tends to write the attempt down as a success. So this arm's
writer is never told: it reports what is in sight, and code sets that against what was issued.
"""

from typing import Literal

from pydantic import BaseModel, Field

from execstate.core.record import Action
from execstate.memory.base import Chunk, Memory, Model, Query
from execstate.memory.candidates import resolve
from execstate.memory.fields import Meaning
from execstate.prompts import Part, render

Status = Literal["tried", "confirmed", "failed"]


class Observation(BaseModel):
    hand: Literal["full", "empty", "unclear"] = Field(description=Meaning.hand)
    held_id: str | None = Field(description=Meaning.held)
    fixture_id: str | None = Field(description=Meaning.fixture)
    resting_ids: list[str] = Field(description=Meaning.resting)
    door: Literal["open", "closed", "unclear"] = Field(description=Meaning.door)
    light: bool = Field(description=Meaning.light)


class Entry(BaseModel):
    action: Action
    status: Status = "tried"


class VerifiedLedger(Memory):
    """Keeps each try with what the camera has shown of its effect."""

    entries: list[Entry] = []
    places: dict[str, str] = {}

    def write(self, chunk: Chunk, model: Model) -> None:
        latest = Entry(action=chunk.action) if chunk.action else None
        if latest:
            self.entries.append(latest)
        if seen := model.ask(render("verified/write", chunk=chunk), Observation):
            objects = chunk.candidates.objects
            seen.held_id = resolve(seen.held_id, objects)
            seen.fixture_id = resolve(seen.fixture_id, chunk.candidates.fixtures)
            seen.resting_ids = list(filter(None, (resolve(n, objects) for n in seen.resting_ids)))
            self._settle(seen, latest)
            self.places.pop(seen.held_id or "", None)
            if seen.fixture_id:
                self.places |= dict.fromkeys(seen.resting_ids, seen.fixture_id)
        if latest and latest.action.task_type == "navigate":
            latest.status = "confirmed"
        elif latest and chunk.worked is not None:
            latest.status = "confirmed" if chunk.worked else "failed"

    def read(self, query: Query, model: Model) -> list[Part]:
        if not self.entries and not self.places:
            return []
        statuses = ["not started"] * len(query.plan)
        extras = []
        for entry in self.entries:
            index = _open_step(entry.action, query.plan, statuses)
            if index is not None:
                statuses[index] = entry.status
            elif entry.status == "confirmed" and entry.action.task_type != "navigate":
                extras.append(entry.action)
        return render(
            "verified/read",
            names=query.candidates,
            steps=list(zip(query.plan, statuses, strict=True)),
            extras=extras,
            places=self.places,
        )

    def _settle(self, seen: Observation, latest: Entry | None) -> None:
        for entry in self.entries:
            if entry.status == "tried" and entry.action.task_type != "pick":
                entry.status = self._verdict(entry, seen, just_now=entry is latest)
                if entry.status == "confirmed" and entry.action.task_type == "pick_and_place":
                    self._confirm_pick(entry.action.object_id)
        # A pick stays open to the evidence until its object is put down: it can still be dropped.
        for pick in self._picks_in_hand():
            item = pick.action.object_id
            if seen.hand == "full" and seen.held_id in (item, None):
                pick.status = "confirmed"
            elif seen.hand != "unclear" or item in seen.resting_ids:
                pick.status = "failed"

    def _verdict(self, entry: Entry, seen: Observation, just_now: bool) -> Status:
        task_type, item, fixture = entry.action.key
        in_sight = just_now or seen.fixture_id == fixture
        if task_type == "press" and just_now:
            return "confirmed" if seen.light else "failed"
        if task_type in ("open", "close") and in_sight and seen.door != "unclear":
            return "confirmed" if (seen.door == "open") == (task_type == "open") else "failed"
        if task_type == "pick_and_place":
            if seen.hand == "full" and (just_now or seen.held_id == item):
                return "failed"
            if in_sight and item in seen.resting_ids:
                return "confirmed"
            if seen.hand == "empty":
                lifted = any(
                    other.action.key == ("pick", item, None) and other.status == "confirmed"
                    for other in self.entries
                )
                return "confirmed" if lifted else "failed"
            if just_now:
                # No sign that it arrived. A needless second try costs a turn, and undoes nothing.
                return "failed"
        return "tried"

    def _confirm_pick(self, item: str | None) -> None:
        """An object that has arrived must have been lifted."""
        for entry in self.entries:
            if entry.status == "tried" and entry.action.key == ("pick", item, None):
                entry.status = "confirmed"

    def _picks_in_hand(self) -> list[Entry]:
        """The picks that have neither failed nor been followed by a placement that may have."""
        picks: list[Entry] = []
        for entry in self.entries:
            if entry.status == "failed":
                continue
            if entry.action.task_type == "pick":
                picks.append(entry)
            elif entry.action.task_type == "pick_and_place":
                picks = [pick for pick in picks if pick.action.object_id != entry.action.object_id]
        return picks


def _open_step(action: Action, plan: tuple[Action, ...], statuses: list[str]) -> int | None:
    """The first unconfirmed plan step that the action carries out."""
    for index, step in enumerate(plan):
        if step.key == action.key and statuses[index] != "confirmed":
            # A drive counts only in its turn, as the plan may call at the same fixture again.
            early = index > 0 and statuses[index - 1] not in ("confirmed", "tried")
            return None if action.task_type == "navigate" and early else index
    return None
