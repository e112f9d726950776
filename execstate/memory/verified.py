"""A ledger in which a try counts as done only once its effect has been seen.

A writer that knows what was attempted tends to write the attempt down as a success. So this arm's
writer is never told: it reports what is in sight, and code sets that against what was issued.
"""

from typing import Literal

from pydantic import BaseModel, Field

from execstate.core.events import Event
from execstate.core.record import Action
from execstate.mechanisms.registry import EVENTS
from execstate.memory.base import Chunk, Memory, Model, Query
from execstate.memory.candidates import Candidates, resolve
from execstate.memory.fields import Meaning
from execstate.memory.ledger import Ledger
from execstate.prompts import Part, render

Status = Literal["tried", "confirmed", "failed"]


class Observation(BaseModel):
    hand: Literal["full", "empty", "unclear"] = Field(description=Meaning.hand)
    held_id: str | None = Field(description=Meaning.held)
    fixture_id: str | None = Field(description=Meaning.fixture)
    resting_ids: list[str] = Field(description=Meaning.resting)
    door: Literal["open", "closed", "unclear"] = Field(description=Meaning.door)
    light: bool = Field(description=Meaning.light)
    fallen_id: str | None = Field(default=None, description=Meaning.fallen)
    brought_id: str | None = Field(default=None, description=Meaning.brought)
    taken_id: str | None = Field(default=None, description=Meaning.taken)


class SeenEvent(BaseModel):
    """What the world was seen to do during a skill."""

    kind: Literal["fell", "brought", "took"]
    item: str
    fixture: str


class LedgerEntry(BaseModel):
    action: Action
    status: Status = "tried"
    event: SeenEvent | None = Field(default=None, exclude_if=lambda event: event is None)
    call: Event | None = Field(default=None, exclude_if=lambda call: call is None)


class VerifiedLedger(Memory):
    """Keeps each try with what the camera has shown of its effect.

    This is the project's own design. A writer that is told "pick up the mug" tends to write that
    the mug was picked up. So this writer is told neither the action nor the instruction, and
    reports only what is in sight. Code then compares that report with the action:

    - A ``pick`` is confirmed when the object is seen in the hand, or later at its target.
    - A ``pick_and_place`` is confirmed when the object is seen at the target, when the hand is
      empty after a confirmed pick, or when the container has shut on it.
    - An ``open`` or ``close`` is confirmed by the door, and a ``press`` by the light.

    The policy is shown each step of the plan as confirmed, tried, failed, not started or not
    needed, and then the last seen place of each object. What a housemate points at is not kept.

    If the model overlooks a light, the robot presses again. Where the actions are withheld, only
    the places are left. No VLM has run this arm.
    """

    entries: list[LedgerEntry] = []
    places: dict[str, str] = {}
    faced: str | None = None
    """The fixture in the latest frame."""
    was_open: bool = False

    def write(self, chunk: Chunk, model: Model) -> None:
        names = chunk.candidates
        latest = None
        if chunk.action:
            latest = LedgerEntry(action=names.with_first_alike(chunk.action), call=chunk.call)
            self.entries.append(latest)
        if seen := model.ask(render("verified/write", chunk=chunk), Observation):
            seen.held_id = _object(seen.held_id, names)
            seen.fixture_id = resolve(seen.fixture_id, names.fixtures)
            # That one of several identical objects lies there says nothing of the one handled.
            resting = filter(None, (_object(name, names) for name in seen.resting_ids))
            seen.resting_ids = [item for item in resting if len(names.alike(item)) == 1]
            event = _event(seen, names, self.faced)
            if latest:
                latest.event = event
            self._settle(seen, latest)
            for gone in (seen.held_id, event and event.item):
                self.places.pop(gone or "", None)
            if seen.fixture_id:
                brought = [event.item] if event and event.kind == "brought" else []
                self.places |= dict.fromkeys([*seen.resting_ids, *brought], seen.fixture_id)
            self.faced, self.was_open = seen.fixture_id, seen.door == "open"
        if latest and latest.action.task_type in ("navigate", "wait"):
            latest.status = "confirmed"
        elif latest and chunk.worked is not None:
            latest.status = "confirmed" if chunk.worked else "failed"

    def read(self, query: Query, model: Model) -> list[Part]:
        if not self.entries and not self.places:
            return []
        ledger = Ledger(query.plan, query.candidates)
        for entry in self.entries:
            if entry.call:
                ledger.note(entry.call)
            else:
                ledger.enter(entry.action, entry.status)
            if event := entry.event:
                ledger.note(EVENTS[event.kind].about(event.item, event.fixture))
        return render("verified/read", names=query.candidates, ledger=ledger, places=self.places)

    def _settle(self, seen: Observation, latest: LedgerEntry | None) -> None:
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

    def _verdict(self, entry: LedgerEntry, seen: Observation, just_now: bool) -> Status:
        task_type, item, fixture = entry.action.key
        in_sight = just_now or seen.fixture_id == fixture
        if task_type == "press" and just_now:
            return "confirmed" if seen.light else "failed"
        if task_type in ("open", "close") and in_sight and seen.door != "unclear":
            return "confirmed" if (seen.door == "open") == (task_type == "open") else "failed"
        if task_type == "pick_and_place":
            if seen.hand == "full" and (just_now or seen.held_id == item):
                return "failed"
            if entry.event:
                return "failed"
            shut_on_it = (
                just_now and self.faced == fixture and self.was_open and seen.door == "closed"
            )
            if shut_on_it or (in_sight and item in seen.resting_ids):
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

    def _picks_in_hand(self) -> list[LedgerEntry]:
        """The picks that have not failed, and that no fall or placement has followed."""
        picks: list[LedgerEntry] = []
        for entry in self.entries:
            if entry.event and entry.event.kind == "fell":
                picks = []
            elif entry.status == "failed":
                continue
            elif entry.action.task_type == "pick":
                picks.append(entry)
            elif entry.action.task_type == "pick_and_place":
                picks = [pick for pick in picks if pick.action.object_id != entry.action.object_id]
        return picks


def _object(name: str | None, names: Candidates) -> str | None:
    """Identical objects cannot be told apart, so the first stands for them all."""
    item = resolve(name, names.objects)
    return item and names.alike(item)[0]


def _event(seen: Observation, names: Candidates, left: str | None) -> SeenEvent | None:
    if left and (item := _object(seen.fallen_id, names)):
        return SeenEvent(kind="fell", item=item, fixture=left)
    if seen.fixture_id and (item := _object(seen.brought_id or seen.taken_id, names)):
        return SeenEvent(
            kind="brought" if seen.brought_id else "took", item=item, fixture=seen.fixture_id
        )
    return None
