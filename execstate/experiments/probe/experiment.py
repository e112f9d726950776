"""The probe as work for the engine."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from execstate.audit.shown import tokens_of_turn
from execstate.core.messages import Ask, Purpose
from execstate.core.store import Trace
from execstate.experiments.episodes import EpisodeJob, plan_run
from execstate.experiments.probe.results import ProbedDecision, ProbeResult
from execstate.experiments.probe.settings import ProbeSettings
from execstate.mechanisms.facts import Facts
from execstate.mechanisms.registry import mechanisms_of
from execstate.memory.arms import DEFAULT_ARMS
from execstate.runs import Estimate, RunOutcome, Work, estimate, execute
from execstate.runs.engine import preflight

if TYPE_CHECKING:
    from execstate.agent.loop import Rollout


def probe(config: str | Path | None = None, **settings: Any) -> RunOutcome | Estimate:
    """Run the probe, or resume it. The keywords are the fields of `ProbeSettings`."""
    chosen = ProbeSettings.load(config, **settings)
    preflight(chosen)
    work = plan_probe(chosen)
    return estimate(work, chosen) if chosen.dry_run else execute(work, chosen)


def plan_probe(settings: ProbeSettings) -> Work:
    """The episodes of a run with these settings, each driven by the oracle."""
    arms = settings.arms or (*DEFAULT_ARMS, "window:k=4")
    work = plan_run(settings.model_copy(update={"arms": arms}))
    own = settings.model_dump(include={"sample", "all_decisions", "retained"})
    groups = [
        replace(group, jobs=[ProbeJob(**vars(job), **own) for job in group.jobs])
        for group in work.groups
    ]
    fixed = {
        **work.fixed,
        "sample": settings.sample,
        "all_decisions": settings.all_decisions or None,
    }
    return replace(work, kind="probe", groups=groups, fixed=fixed)


@dataclass(frozen=True)
class ProbeJob(EpisodeJob):
    sample: int | None = None
    all_decisions: bool = False
    retained: bool = True
    follows_a_script = True

    @property
    def most_chunks(self) -> int:
        """The oracle makes no mistakes, so the budget is no measure."""
        from execstate.envs.world.rules import World

        world = World(self.house, self.cell, self.seed, self.conditions.slip)
        while not world.end:
            world.step(world.oracle_action)
        return len(world.turns) - 1

    @property
    def questions(self) -> int | None:
        """Known in advance if they are just the cell's open steps."""
        if self.sample or self.all_decisions:
            return None
        return next(
            (len(m.questions) for m in mechanisms_of(self.cell) if isinstance(m, Facts)), None
        )

    @cached_property
    def call_sizes(self) -> dict[Purpose, float]:
        sizes, questions = super().call_sizes, self.questions
        return sizes | {"policy": questions, "read": questions} if questions else sizes

    def run(self, ask: Ask, drive: object = None) -> Trace:
        decisions: list[ProbedDecision] = []
        trace = super().run(ask, lambda rollout: self._follow_oracle(rollout, decisions))
        episode = trace.record
        end = "error" if episode["end"] == "error" else "done"
        retained = self._find_retained(trace, decisions) if end == "done" else {}
        for index, decision in enumerate(decisions):
            shown = tokens_of_turn(trace.turns[decision.turn]["calls"], self.image_tokens)
            update = {
                "tokens": shown.total if shown.decisions else None,
                "tokens_estimated": shown.estimated,
                "retained": retained.get(decision.turn),
            }
            decisions[index] = decision.model_copy(update=update)
        fields = {key: value for key, value in episode.items() if key != "format"}
        fields["unreadable"] = episode.get("unsupported", {}).get("success")
        result = ProbeResult.model_validate(fields | {"end": end, "decisions": decisions})
        # The oracle's record stays out of line 1, where it would pass for the arm's own success.
        summary = trace.summary | {"episode": episode}
        return Trace(result.model_dump(mode="json"), summary, trace.turns)

    @property
    def _policy_has_state(self) -> bool:
        from execstate.agent.own_policy import create_policy

        fields = type(create_policy(self.arm.policy)).model_fields if self.arm.policy else {}
        return any(not field.frozen for field in fields.values())

    def _find_retained(self, trace: Trace, decisions: list[ProbedDecision]) -> dict[int, bool]:
        from execstate.agent.ahead import is_early_pass
        from execstate.experiments.probe.retained import find_retained

        turns = [decision.turn for decision in decisions if decision.asks]
        # A policy with state may know what the memory has lost, so this would be no bound.
        if not (turns and self.retained) or is_early_pass() or self._policy_has_state:
            return {}
        return find_retained(self, trace, turns)

    def _follow_oracle(self, rollout: "Rollout", decisions: list[ProbedDecision]) -> None:
        from execstate.agent import ahead
        from execstate.agent.policy import Decision
        from execstate.experiments.probe.decisions import is_right, pose_decisions

        episode = self.house, self.cell, self.seed, self.conditions
        posed = pose_decisions(*episode, self.sample, self.all_decisions)
        world, has_state = rollout.world, self._policy_has_state

        def choose() -> Decision:
            turn, oracle = len(world.turns), world.oracle_action
            if turn not in posed and not has_state:  # A policy with state acts at every turn.
                return Decision(oracle)
            decision = ahead.question(rollout.ask_policy, () if has_state else ("read", "policy"))
            if decision and turn in posed:
                answer = decision.action
                marks = {"oracle": oracle, "answer": answer, "right": is_right(world, answer)}
                decisions.append(ProbedDecision.model_validate(dict(posed[turn]) | marks))
            return Decision(oracle)

        # Writing on past the last decision that is asked would be paid for and never read.
        rollout.play(choose, turns=max(posed) + 1)
        world.end = world.end or "budget"  # Cut short, as by a wrapper's time limit.
