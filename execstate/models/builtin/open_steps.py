"""The steps of a question. The view says what is asked, and memory may say the answer.

The step's choices are narrowed by the sightings in memory, and one of those that remain is drawn. A
thing that was seen at no choice takes the sightings of the one thing that it was seen with. A
choice that memory shows to have been tried is left out.
"""

from collections.abc import Container, Sequence
from random import Random

from execstate.core.events import Event
from execstate.core.record import FLOOR, Action
from execstate.memory import Candidate
from execstate.models.builtin.captions import ParsedCaption
from execstate.models.builtin.claims import DENIAL, Claim
from execstate.models.builtin.positions import PlanPositions, faces, fixture_in_words
from execstate.models.builtin.shown import (
    displays_in,
    places_of,
    showings_in,
    split_at_question,
    tries_in,
)


class Answerer:
    """``why`` says how the action that it last returned was found."""

    def __init__(
        self, plan: PlanPositions, view: ParsedCaption, claims: Sequence[Claim], random: Random
    ) -> None:
        self._plan, self._view, self._claims, self._random = plan, view, claims, random
        self._lying = [item for item in view.lying if item in plan.brought_in]
        self.why = "A question is under way"

    def by_view(self) -> Action | None:
        """The next step, if the view itself shows a question or its object."""
        plan, view = self._plan, self._view
        if not plan.questions:
            return None
        if view.held in plan.brought_in:
            return self._put(view.held, plan.steps[plan.questions[0][-1]])
        for item, place in view.sightings:
            if place == FLOOR and item in plan.brought_in and not view.held:
                return self._pick(item)
        firsts = (plan.positions[steps.start] for steps in plan.questions)
        step = next((first.step for first in firsts if faces(view, first.at)), None)
        return self._begin(step) if step else None

    def within(self, steps: range) -> Action | None:
        """The next step of a question that the view does not show. None if there is none here."""
        first, view = self._plan.positions[steps.start], self._view
        choices = self._plan.candidates.choices(first.step)
        here = next((fixture for fixture in choices if faces(view, fixture)), None)
        if here is None:
            if first.at is None or faces(view, first.at):
                return None
            return Action(task_type="navigate", surface_id=first.at.id)
        if view.door_open is False:
            return Action(task_type="open", surface_id=here.id)
        events = (claim for claim in reversed(self._claims) if isinstance(claim, Event))
        sample = next((event.item for event in events if event.sign == "show"), None)
        if found := [item for item in self._lying if item == sample] or self._lying:
            return self._pick(found[0])
        others = [fixture for fixture in choices if fixture is not here]
        return Action(task_type="navigate", surface_id=self._place(sample, first.step, others))

    def _begin(self, step: Action) -> Action | None:
        choices, sample = self._plan.candidates.choices(step), self._view.sample
        if step.task_type == "navigate":
            if not (sample and choices):
                return None
            return Action(task_type="navigate", surface_id=self._place(sample, step, choices))
        if choices:
            return self._pick(self._next_tool(choices)) if self._lying else None
        if sample in self._plan.brought_in:
            return self._pick(sample)
        return self._pick(self._lying[0]) if len(self._lying) == 1 else None

    def _pick(self, item: str) -> Action:
        return Action(task_type="pick", object_id=self._plan.alike[item][0])

    def _put(self, item: str, step: Action) -> Action | None:
        choices = self._plan.candidates.choices(step)
        # With the object still in the hand at one of the choices, the placing slipped.
        fixture = step.surface_id or next((f.id for f in choices if faces(self._view, f)), None)
        if not (fixture or choices):
            return None
        return Action(
            task_type="pick_and_place",
            object_id=self._plan.alike[item][0],
            surface_id=fixture or self._place(item, step, choices),
        )

    def _place(self, thing: str | None, step: Action, choices: Sequence[Candidate]) -> str:
        """Where the thing was last seen or, if the step says "not", where it was not."""
        ids = {fixture_in_words(fixture).lower(): fixture.id for fixture in choices}
        before, since = split_at_question(self._claims, thing or "")
        among = {fixture_in_words(f).lower() for f in self._plan.candidates.choices(step)}
        seen = places_of(thing or "", among, list(displays_in(before, self._plan)))
        is_negated = DENIAL.search(step.words or "")
        fitting = among.difference(seen[: len(among) - 1]) if is_negated else seen[:1]
        return ids[self._draw(list(ids), fitting, {fixture for _, fixture in tries_in(since)})]

    def _next_tool(self, choices: Sequence[Candidate]) -> str:
        """The one after those just pointed at, in the latest showing of the habit in view."""
        tools = [tool.description for tool in choices]
        things = self._plan.brought_in.difference(tools)
        thing = next((item for item in self._lying if item in things), "")
        before, since = split_at_question(self._claims, thing)
        showings = [one for one in showings_in(before, things) if one.thing == thing]
        begun = [tool for one in showings_in(since, things) for tool in one.pointed]
        if not since and showings and showings[-1].fixture == self._view.fixture_in_words.lower():
            begun = showings.pop().pointed
        habit = showings[-1].pointed if showings else []
        fitting = habit[len(begun) :][:1] if habit[: len(begun)] == begun else []
        tried = {item for item, _ in tries_in(since)}
        return self._draw(tools, fitting, {tool for tool in tools if tool.lower() in tried})

    def _draw(self, choices: list[str], fitting: Container[str | None], tried: set[str]) -> str:
        left = [choice for choice in choices if choice not in tried] or choices
        best = [choice for choice in left if choice in fitting] or left
        self.why = (
            f"My memory leaves {len(best)} choices, and I guess"
            if best[1:]
            else "My memory leaves one choice"
        )
        return self._random.choice(best)
