"""The turn loop: write the last chunk to memory, read memory, ask the policy, step."""

from collections.abc import Sequence
from dataclasses import replace
from time import perf_counter

from execstate.agent.client import Client
from execstate.agent.policy import Decision, Policy
from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.house import House
from execstate.core.messages import Ask, ProviderFault, parts_to_json
from execstate.core.record import Action
from execstate.core.store import Json, Trace
from execstate.envs.simulation import Simulation, Step
from execstate.envs.world.recording import episode_record
from execstate.memory import Arm, Candidates, Chunk, Part, Query, Truth
from execstate.prompts import Frame


def run_episode(
    house: House, cell: Cell, arm: Arm, *, seed: int, model: str, conditions: Conditions, ask: Ask
) -> Trace:
    """Run one episode. The same replies always give the same record."""
    rollout = Rollout(house, cell, arm, seed=seed, model=model, conditions=conditions, ask=ask)
    try:
        while not rollout.world.end:
            rollout.write()
            shown = rollout.read()
            decision = rollout.decide(shown, told=conditions.feedback)
            rollout.act(decision)
    except ProviderFault as fault:
        return rollout.trace(error=str(fault))
    return rollout.trace()


class Rollout:
    """An episode under way. A fork drives the same four phases from the middle of one."""

    def __init__(
        self,
        house: House,
        cell: Cell,
        arm: Arm,
        *,
        seed: int,
        model: str,
        conditions: Conditions,
        ask: Ask,
        sample: int = 0,
    ) -> None:
        """``sample`` changes the model's sampling seeds and nothing in the world."""
        started = perf_counter()
        self.simulation = Simulation(house, cell, seed, conditions)
        self._simulator_seconds = perf_counter() - started
        self.world = self.simulation.world
        self.memory = arm.create()
        self.client = Client(ask, conditions.observe, self.simulation.jpeg)
        self._identity = (arm, model, seed, conditions)
        self._conditions = conditions
        # The arm is left out, so that all arms draw the same samples.
        self._sampling = (seed, cell.id, sample)
        candidates = Candidates.at_start(house, cell.objects, cell.start)
        self._query = Query(cell.instruction, candidates, cell.plan)
        self._policy = Policy(self._query, conditions)
        self._start = self.simulation.current
        self.client.frames([self._start])
        self._last: Step | None = None
        self._turn: Json = {}
        self._turns: list[Json] = []

    def write(self) -> None:
        """Write the last skill's chunk to memory, if a skill has run."""
        if self._last is None:
            return
        outcome, conditions = self._last.outcome, self._conditions
        _, item, fixture = outcome.action.key
        issued = Action(task_type=outcome.action.task_type, object_id=item, surface_id=fixture)
        chunk = Chunk(
            self.client.frames(self._last.shots),
            self._query.candidates,
            goal=self._query.text if conditions.writer_goal else None,
            action=issued if conditions.writer_action else None,
            worked=outcome.ok if conditions.feedback else None,
        )
        with self.client.phase("write", *self._sampling, len(self.world.turns)):
            self.memory.write(chunk, self.client)

    def read(self) -> list[Part]:
        """What the memory shows for this turn."""
        self._turn["memory"] = self.memory.model_dump(mode="json")
        query = replace(self._query, truth=self._truth()) if self.memory.privileged else self._query
        with self.client.phase("read", *self._sampling, len(self.world.turns)):
            shown = self.memory.read(query, self.client)
        return [shown] if isinstance(shown, str) else list(shown)

    def decide(self, shown: Sequence[Part], *, told: bool) -> Decision:
        """Ask the policy. With ``told``, it hears whether the last skill worked."""
        self._turn["shown"] = parts_to_json(self.client.shown(shown))
        worked = self._last.outcome.ok if told and self._last else None
        view = Frame(id=self.simulation.current.id)
        with self.client.phase("policy", *self._sampling, len(self.world.turns)):
            return self._policy.decide(self.client, shown, view, worked)

    def act(self, decision: Decision) -> None:
        """Run the skill, and close the turn's line of the trace."""
        started = perf_counter()
        step = self._last = self.simulation.step(decision.action)
        self._simulator_seconds += perf_counter() - started
        self.client.frames(step.shots)
        self._turn |= {
            "calls": self.client.take_calls(),
            "repairs": decision.repairs,
            "slipped": step.outcome.slipped,
            "reached": self.world.progress.reached,
            "path": step.path,
            "frames": [shot.to_json() for shot in step.shots],
        }
        self._turns.append(self._turn)
        self._turn = {}

    def trace(self, error: str | None = None) -> Trace:
        arm, model, seed, conditions = self._identity
        record = episode_record(
            self.world,
            arm=arm.name,
            model=model,
            seed=seed,
            conditions=conditions,
            privileged=arm.memory_class.privileged,
            **({} if error is None else {"end": "error", "error": error}),
        )
        summary = self.client.summary() | {
            "simulator_seconds": self._simulator_seconds + self.client.render_seconds,
            "start": self._start.to_json(),
            "unfinished_calls": self.client.take_calls(),
        }
        return Trace(record.model_dump(mode="json"), summary, self._turns)

    def _truth(self) -> Truth:
        world = self.world
        reached = tuple(world.progress.reached)
        return Truth(world.cell.start, tuple(world.turns), world.cell.units, reached)
