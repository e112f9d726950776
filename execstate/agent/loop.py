"""The turn loop: write the last chunk to memory, read memory, ask the policy, step."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import gymnasium

from execstate.agent import ahead
from execstate.agent.client import Client
from execstate.agent.observing import observed_shots
from execstate.agent.own_policy import PolicyModel, Situation, as_action, create_policy
from execstate.agent.policy import Decision, Policy
from execstate.agent.sensors import Sensors
from execstate.agent.showing import as_parts, unsent_pictures
from execstate.agent.wrapping import Wrapper, load_wrapper
from execstate.audit.metrics import METRICS
from execstate.core.benchmark import benchmark_of
from execstate.core.cell import Cell
from execstate.core.conditions import Conditions
from execstate.core.errors import UserError
from execstate.core.facts import Values
from execstate.core.house import House
from execstate.core.messages import Ask, ProviderFault, parts_to_json
from execstate.core.record import Action
from execstate.core.seeding import chance, short_fingerprint
from execstate.core.shared_starts import TurnLog, whole_lines
from execstate.core.store import Json, Trace
from execstate.envs import WORLD_VERSION
from execstate.envs.certificate import certified_turns
from execstate.envs.environment import HouseEnv, Observation
from execstate.envs.simulation import Simulation
from execstate.envs.world.episode_record import episode_record
from execstate.envs.world.open_steps import open_steps_as_played
from execstate.envs.world.oracle import action_of
from execstate.envs.world.rules import World
from execstate.mechanisms.registry import rules_of
from execstate.memory import Arm, Candidates, Chunk, Part, Query, Truth
from execstate.memory.state import stored_state
from execstate.prompts import PROMPTS_VERSION, Frame, using

_VERSIONS = {"world version": str(WORLD_VERSION), "prompts version": str(PROMPTS_VERSION)}


def run_episode(
    house: House,
    cell: Cell,
    arm: Arm,
    *,
    seed: int,
    model: str,
    conditions: Conditions,
    ask: Ask,
    wrappers: Sequence[Wrapper] = (),
    drive: "Callable[[Rollout], None] | None" = None,
) -> Trace:
    """Run one episode. The same replies always give the same record.

    ``drive`` is called in place of `Rollout.play`, to play the episode in a way of its own.
    """
    with using(arm.prompts):
        rollout = Rollout(
            house,
            cell,
            arm,
            seed=seed,
            model=model,
            conditions=conditions,
            ask=ask,
            wrappers=wrappers,
        )
        try:
            (drive or Rollout.play)(rollout)
        except ProviderFault as fault:
            return rollout.trace(error=str(fault))
    return rollout.trace()


class Rollout:
    """An episode under way: a Gymnasium environment, a memory and a policy."""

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
        wrappers: Sequence[Wrapper] = (),
        facts: Values | None = None,
    ) -> None:
        """``sample`` changes the model's sampling seeds, and ``facts`` some that the seed settles.

        ``wrappers`` go round the environment, the first innermost, and outside the arm's own.
        """
        wrappers = [*map(load_wrapper, arm.wrappers), *wrappers]
        started = perf_counter()
        self.house_env = HouseEnv(house, cell, conditions, lazy=not wrappers)
        self.env: gymnasium.Env[Any, Any] = self.house_env
        for wrap in wrappers:
            self.env = wrap(self.env)
        observation, self.info = self.env.reset(
            seed=seed, options={"facts": facts} if facts else None
        )
        self._simulator_seconds = perf_counter() - started
        self.memory = arm.create()
        self.own_policy = create_policy(arm.policy) if arm.policy else None
        self._identity = (arm, model, seed, conditions)
        self._conditions = conditions
        self._connect(ask)
        # The arm is left out, so that all arms draw the same samples.
        self._sampling: tuple[object, ...] = (seed, cell.id, sample)
        candidates = Candidates.at_start(house, cell.objects, cell.start)
        self._query = Query(cell.instruction, candidates, cell.plan)
        self._policy = Policy(self._query, conditions)
        self._turn: Json = {}
        self._turns: list[Json] = TurnLog()
        self._observe(observation)
        self._start = self._view

    def play(self, choose: Callable[[], Decision] | None = None, turns: int | None = None) -> None:
        """The one loop. It runs until the episode ends, or has had ``turns`` turns in all.

        ``choose`` stands in for the policy: a script, a recording or the oracle. Neither is
        asked in a turn that the world takes.
        """
        while not self.world.end and len(self.world.turns) != turns:
            self.write()
            if self.world.script or choose:  # The memory may not be read in this turn.
                self._store_memory()
                self._turn["shown"] = []
            if self.world.script:
                if self.own_policy:
                    with self.client.phase("policy"):
                        self.own_policy.watch(self._situation([], self._conditions.feedback))
                self.act(Decision(self.world.oracle_action))
            else:
                self.act(choose() if choose else self.ask_policy())

    @property
    def simulation(self) -> Simulation:
        return self.house_env.simulation

    @property
    def world(self) -> World:
        return self.simulation.world

    @property
    def unreadable(self) -> str | None:
        """Why the built-in model's score would say nothing about this arm, if that is so."""
        reasons = filter(None, self.client.unread.values())
        # Before the first write, a memory can only show its own heading.
        return next(reasons, None) if len(self.world.turns) > 1 else None

    def ask_policy(self) -> Decision:
        """Read the memory, and show it to the policy."""
        return self.decide(self.read(), told=self._conditions.feedback)

    def write(self) -> None:
        """Write the last skill's chunk to memory, if a skill has run."""
        if self.house_env.last_step is None:
            return
        conditions, event = self._conditions, self.house_env.last_step.outcome.event
        _, item, fixture = self._issued.key
        issued = Action(task_type=self._issued.task_type, object_id=item, surface_id=fixture)
        chunk = Chunk(
            self._frames,
            self._query.candidates,
            goal=self._query.text if conditions.writer_goal else None,
            action=issued if conditions.writer_action else None,
            worked=self._worked if conditions.feedback else None,
            call=event if event and event.sign == "call" and conditions.writer_action else None,
        )
        with self.client.phase("write", *self._sampling, len(self.world.turns)):
            ahead.write(self.memory, chunk, self.client)

    def read(self) -> list[Part]:
        """What the memory shows for this turn."""
        self._store_memory()
        truth = self._truth() if self.memory.privileged else None
        query = replace(self._query, truth=truth, view=self._view_frame)
        with self.client.phase("read", *self._sampling, len(self.world.turns)):
            shown = self.memory.read(query, self.client)
        return as_parts(shown, self.memory)

    def decide(self, shown: Sequence[Part], *, told: bool) -> Decision:
        """Ask the policy. With ``told``, it hears whether the last skill worked."""
        self._turn["shown"] = parts_to_json(self.client.shown(shown))
        if self._conditions.observe == "captions" and (pictures := unsent_pictures(shown)):
            self._turn["pictures"] = pictures
        worked, view = self._worked if told else None, self._view_frame
        with self.client.phase("policy", *self._sampling, len(self.world.turns)):
            ours = partial(self._policy.decide, self.client, view=view, worked=worked)
            if self.own_policy is None:
                return ours(shown)
            self._turn["policy"] = stored_state(self.own_policy)
            model = PolicyModel(self.client, lambda memory: ours(memory).action)
            chosen = self.own_policy.act(self._situation(shown, told), model)
        return Decision(as_action(chosen, self.own_policy, self.house_env))

    def act(self, decision: Decision) -> None:
        """Step the environment, and close the turn's line of the trace."""
        started, oracle = perf_counter(), self.world.oracle_action
        self._issued = decision.action
        observation, _, terminated, truncated, self.info = self.env.step(decision.action)
        self._simulator_seconds += perf_counter() - started
        step = self.house_env.last_step
        if step is None or len(self.world.turns) != len(self._turns) + 1:
            raise UserError("a wrapper must step the environment once in each of its own steps")
        if terminated or truncated:
            self.world.end = self.world.end or "budget"
        self._observe(observation)
        self._turn |= {
            "calls": self.client.take_calls(),
            "repairs": decision.repairs,
            "slipped": step.outcome.slipped,
            "reached": self.world.progress.reached,
            "oracle": oracle.model_dump(),
            "path": step.path,
            "frames": [shot.to_json() for shot in self._shots],
        }
        if event := step.outcome.event:
            self._turn["event"] = event.model_dump(exclude_none=True)
        if self.env is not self.house_env and decision.action != step.outcome.action:
            self._turn["issued"] = decision.action.model_dump()
        if self._view.id != self._shots[-1].id:
            self._turn["view"] = self._view.to_json()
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
            needs=self._needs,
            unsupported=dict.fromkeys(METRICS, self.unreadable) if self.unreadable else {},
            fingerprint=_VERSIONS
            | benchmark_of(self.world.house, self.world.unfilled)
            | short_fingerprint(arm.fingerprint | arm.data_read()),
            turns=certified_turns(self.simulation, conditions),
            **({} if error is None else {"end": "error", "error": error}),
        )
        record.conditions.update(arm.conditions)
        summary = self._summary() | {"start": self._start.to_json()}
        if self.world.facts:
            summary["open_steps"] = open_steps_as_played(self.world)
        return Trace(record.model_dump(mode="json"), summary, whole_lines(self._turns))

    def _store_memory(self) -> None:
        """An early pass keeps no trace, and may stay in memory for hundreds of waves."""
        if not ahead.is_early_pass():
            self._turn["memory"] = stored_state(self.memory)

    def _summary(self) -> Json:
        seconds, calls = (
            self._simulator_seconds + self.client.render_seconds,
            self.client.take_calls(),
        )
        summary = self.client.summary() | {"simulator_seconds": seconds, "unfinished_calls": calls}
        data = self._identity[0].data_read()
        return summary | ({"data_read": data} if data else {})

    @property
    def _needs(self) -> list[str]:
        parts = self._identity[0].memory_class, self.own_policy
        return sorted({need for part in parts if part for need in part.declared_needs()})

    def _situation(self, shown: Sequence[Part], told: bool) -> Situation:
        env = self.house_env
        return Situation(
            replace(self._query, view=self._view_frame),
            shown,
            self._frames,
            self._worked if told else None,
            int(chance(*self._sampling, "own policy", len(self.world.turns)) * 2**31),
            env.objects,
            env.fixtures,
            partial(env.rendered, self._observation),
        )

    def _connect(self, ask: Ask) -> None:
        simulation, needs = self.simulation, self._needs
        rules = rules_of(self.house_env.cell)
        self.client = Client(ask, self._conditions.observe, simulation.jpeg, rules)
        self.sensors = Sensors(simulation, self._conditions, needs, self.client.shot)
        self.client.sensors = self.sensors

    @property
    def _view_frame(self) -> Frame:
        return Frame(id=self._view.id)

    def _observe(self, observation: Observation) -> None:
        self._observation = observation
        self._shots, self._view = observed_shots(observation, self.house_env)
        self._frames = self.client.frames([*self._shots, self._view])[:-1]
        step = self.house_env.last_step
        self._worked = bool(observation.get("worked", step.outcome.ok)) if step else None

    def _truth(self) -> Truth:
        world = self.world
        reached = tuple(world.progress.reached)
        question = world.facts.waiting(world) if world.facts else None
        return Truth(
            world.cell.start,
            tuple(world.turns),
            world.cell.units,
            reached,
            dict(world.events),
            action_of(world.cell.plan[question.step].key) if question else None,
            tuple(world.oracle.due(world)),
        )
