"""One row for each turn, with what the audit found in it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from execstate.audit.ids import IdWatch
from execstate.audit.metrics import Count, Metric, count_all, score, unsupported
from execstate.audit.own_metrics import EpisodeValue
from execstate.audit.reading import Origin, Sources, read_with_origins
from execstate.audit.scoring import ending_of
from execstate.audit.text import plural
from execstate.audit.timeline import Timeline
from execstate.audit.variant import DEFAULT_VARIANT
from execstate.core import store
from execstate.core.completion import find_unfinished
from execstate.core.errors import UserError, naming_file
from execstate.core.progress import say
from execstate.core.record import Action, Episode
from execstate.exports.columns import Columns, ColumnStore, require

if TYPE_CHECKING:
    import pandas

_EVENTS = (
    *("A1", "A2", "A3", "A4", "B1", "B2", "B3"),
    *("repeat", "overrun", "redo_narrow", "redo_wide", "insertions", "recalled"),
)
_TURN_FIELDS = (
    *("ok", "scripted", "recovery", "right", "look_back"),
    *("delay", "choices", "load", "bits"),
)
_TRACE_COLUMNS = (
    *("oracle", "slipped", "memory_characters", "memory_images"),
    *("calls", "unusable", "input_tokens", "output_tokens", "cost"),
)


def turn_rows(sources: Sources, metrics: Sequence[Metric] = ()) -> list[dict[str, Any]]:
    """A dict for each turn of runs, record files or episodes. All have the same keys.

    A metric's column is true at the turns behind its count, and None throughout an episode that
    is not eligible for it, such as one that ended in ``error``. If a user's metric names no turns,
    each row has the episode's value. What only a trace knows, such as the cost, is None for a
    bare record.

    The columns that the record does not explain are:

    - ``states_holding`` and ``claimed_held``: whether the policy said what it held, and what.
    - ``ok`` and ``slipped``: whether the skill worked, and whether bad luck was the cause.
    - ``oracle`` and ``right``: the oracle's action, and whether the policy's was right.
    - ``searching``: whether the turn is part of a search after a wrong first try.
    - ``at_before``, ``held_before``, ``at``, ``held``, ``units_reached`` and ``goal_holds``: the
      true state.
    - ``memory_characters`` and ``memory_images``: the size of what the memory showed.
    - ``calls``, ``unusable``, ``input_tokens``, ``output_tokens`` and ``cost``: the turn's calls,
      with the writer's. A reply that arms shared counts for each of them.
    - ``end``, ``ending``, ``success`` and ``open_steps``: values of the whole episode.
    - ``warning``: set if the run is unfinished.
    - ``condition_slip`` and the like: each condition and each setting of the model.
    """
    with ColumnStore(_episodes(sources, metrics)) as table:
        return [
            dict(zip(batch, row, strict=True))
            for batch in table.batches()
            for row in zip(*batch.values(), strict=True)
        ]


def turns_frame(sources: Sources, metrics: Sequence[Metric] = ()) -> "pandas.DataFrame":
    """`turn_rows` as a pandas DataFrame, with nullable types. It needs ``execstate[data]``."""
    require("pandas", "pyarrow")
    with ColumnStore(_episodes(sources, metrics)) as table:
        return table.to_pandas()


def write_turns(sources: Sources, path: str | Path, metrics: Sequence[Metric] = ()) -> None:
    """Write `turn_rows` to a ``.csv`` or ``.parquet`` file, without holding them in memory."""
    path = Path(path)
    is_parquet = path.suffix.lower() == ".parquet"
    if is_parquet:
        require("pyarrow")
    elif path.suffix.lower() != ".csv":
        raise UserError(f"{path}: the turns are written as .csv or .parquet")
    with naming_file(path), ColumnStore(_episodes(sources, metrics)) as table:
        store.write_atomically(path, table.to_parquet() if is_parquet else table.to_csv())


def _episodes(sources: Sources, metrics: Sequence[Metric]) -> Iterator[Columns]:
    warnings: dict[Path | None, str] = {}
    ids = IdWatch()
    for origin, episode in read_with_origins(sources):
        ids.add(origin, episode)
        if origin.is_trace and origin.source and origin.source not in warnings:
            warnings[origin.source] = " ".join(map(str, find_unfinished([origin.source])))
        yield _columns(origin, episode, metrics, warnings.get(origin.source) or None)
    if odd := ids.all_unmatched():
        say(
            f"Warning: ids may not match in {plural(len(odd), 'episode')} ({odd[0]}): "
            "if those are one thing, the goal's and the metrics' columns are wrong."
        )


def _columns(
    origin: Origin, episode: Episode, metrics: Sequence[Metric], warning: str | None
) -> Columns:
    turns, is_scored = episode.turns, episode.end != "error"
    timeline = Timeline(episode, DEFAULT_VARIANT)
    counts = count_all(timeline, unsupported(episode)) if is_scored else score(episode)
    actions, states, size = [turn.action for turn in turns], timeline.states, len(turns)
    identity = ("model", "family", "arm", "cell", "house", "seed")
    of_turns: Columns = {
        "source": [origin.source and str(origin.source)] * size,
        **{name: [getattr(episode, name)] * size for name in identity},
        "turn": list(range(size)),
        "action": [str(action) for action in actions],
        "task_type": [key[0] for key in timeline.actions],
        "object_id": [key[1] for key in timeline.actions],
        "surface_id": [key[2] for key in timeline.actions],
        "reasoning": [action.reasoning or None for action in actions],
        "states_holding": [action.states_holding for action in actions],
        "claimed_held": [action.holding for action in actions],
        **{name: [getattr(turn, name) for turn in turns] for name in _TURN_FIELDS},
        "asks": [", ".join(turn.asks) or None for turn in turns],
        "searching": [i in timeline.searching and not t.scripted for i, t in enumerate(turns)],
        "at_before": [state.at for state in states[:-1]],
        "held_before": [state.held for state in states[:-1]],
        "at": [state.at for state in states[1:]],
        "held": [state.held for state in states[1:]],
        "units": [len(episode.units)] * size,
        "units_reached": [sum(reached) for reached in timeline.reached[1:]],
        "goal_holds": timeline.goal_holds[1:],
        **{key: _marks(counts[key], size) for key in _EVENTS},
    }
    factors = episode.conditions | episode.model_settings
    of_episode = {
        "open_steps": episode.open_steps or None,
        "end": episode.end,
        "ending": ending_of(episode, counts),
        "success": bool(counts["success"].k) if is_scored else None,
        "privileged": episode.privileged,
        "needs": " ".join(episode.needs) or None,
        "warning": warning,
        **{f"condition_{name}": value for name, value in factors.items()},
    }
    ours = _traced(origin, size) | {name: [value] * size for name, value in of_episode.items()}
    for metric in metrics:
        if metric.key in of_turns | ours or metric.key.startswith("condition_"):
            raise UserError(f"--metric {metric.key}: a column has that name; rename the function")
        count = metric.count(timeline) if metric.count and is_scored else Count(0, 0)
        if count.n and isinstance(count, EpisodeValue):
            of_turns[metric.key] = [bool(count.k) if metric.kind == "share" else count.k / count.n]
            of_turns[metric.key] *= size
        else:
            of_turns[metric.key] = _marks(count, size)
    return of_turns | ours


def _marks(count: Count, size: int) -> list[bool | None]:
    marks = [False if count.n else None] * size
    for turn in count.turns:
        marks[turn] = True
    return marks


def _traced(origin: Origin, size: int) -> Columns:
    lines = store.read_trace(origin.file).turns[:size] if origin.is_trace and origin.file else []
    rows = [_traced_turn(line) for line in lines]
    missing = [None] * (size - len(rows))
    return {name: [row[i] for row in rows] + missing for i, name in enumerate(_TRACE_COLUMNS)}


def _traced_turn(line: store.Json) -> tuple[object, ...]:
    """The values of `_TRACE_COLUMNS`."""
    calls, shown, oracle = line.get("calls", ()), line.get("shown", ()), line.get("oracle")
    texts = [part for part in shown if isinstance(part, str)]
    replies = [call["reply"] for call in calls]
    costs = [reply["cost"] for reply in replies]
    return (
        oracle and str(Action.model_validate(oracle)),
        line["slipped"],
        sum(map(len, texts)),
        len(shown) - len(texts),
        len(calls),
        sum("unusable" in call for call in calls),
        sum(reply["input_tokens"] for reply in replies),
        sum(reply["output_tokens"] for reply in replies),
        None if None in costs else float(sum(costs)),
    )
