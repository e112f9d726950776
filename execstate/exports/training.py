"""The policy's requests with the oracle's answers, for Hugging Face ``datasets`` and TRL."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from execstate.audit.reading import refuse_repeats
from execstate.audit.text import plural
from execstate.core import store
from execstate.core.benchmark import is_reporting_house
from execstate.core.completion import find_unfinished
from execstate.core.errors import UserError, naming_file
from execstate.core.messages import Image, Reply, Request
from execstate.core.progress import Meter, say
from execstate.core.record import Action, Episode
from execstate.core.seeding import chance
from execstate.envs.backends import require_backend
from execstate.models import request_as_sent
from execstate.prompts import using
from execstate.runs import StoredRun, open_run

SPLITS = {"train": 0.8, "validation": 0.9, "test": 1.0}
"""A house goes to the first split whose bound is above the draw keyed on its id."""

_Traces = list[tuple[StoredRun, Path]]


@dataclass(frozen=True)
class _Asked:
    turn: int
    request: Request
    oracle: Action


def split_of(house: str) -> str:
    """A house's split, which is the same in every export."""
    return next(name for name, bound in SPLITS.items() if chance("split", house) < bound)


def write_training_data(
    runs: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    pixels: bool = False,
    benchmark_houses: bool = False,
) -> dict[str, int]:
    """Write an example for each request to the policy, and return their number by split.

    With ``pixels``, a run that showed captions is played again, free, to show pictures instead.
    That executes the code of any user's arm in it. The houses of suite seed 0 are those of the
    benchmark, and are left out unless ``benchmark_houses`` is set.
    """
    folders = [Path(run) for run in ([runs] if isinstance(runs, str | Path) else runs)]
    refuse_repeats(folders)
    opened = [open_run(folder) for folder in folders]
    out = Path(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UserError(f"{out} is in the way: the data needs a new or empty folder")
    if others := [run.folder for run in opened if run.manifest.kind != "run"]:
        raise UserError(f"{others[0]} was not made by `execstate run`")
    kinds = {pixels or run.conditions.observe == "pixels" for run in opened}
    if len(kinds) > 1:
        raise UserError("some of these runs showed captions and some pixels: add --pixels")
    for unfinished in find_unfinished([run.folder for run in opened]):
        say(f"Warning: {unfinished}")
    traces = [(run, path) for run in opened for path in run.trace_paths()]
    traces = traces if benchmark_houses else _outside_the_benchmark(traces)
    with naming_file(out), TemporaryDirectory(dir=_made(out.absolute().parent)) as scratch:
        counts = _write(traces, Path(scratch, "data"), has_images=True in kinds)
        if not counts:
            raise UserError("these runs hold no request to the policy")
        Path(scratch, "data").replace(out)
    return {split: counts[split] for split in SPLITS}


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _outside_the_benchmark(traces: _Traces) -> _Traces:
    """A model that was trained in the benchmark's houses could not be tested there."""
    houses = (store.read_lines(path, 1)[0].get("house") for _, path in traces)
    kept = [one for one, house in zip(traces, houses, strict=True) if not is_reporting_house(house)]
    advice = "Make training runs with --suite-seed 1 to 9, or add --benchmark-houses"
    if traces and not kept:
        raise UserError(f"all of these episodes are in the benchmark's houses. {advice}")
    if left_out := len(traces) - len(kept):
        say(f"Note: left out {plural(left_out, 'episode')} in the benchmark's houses. {advice}.")
    return kept


def _write(traces: _Traces, out: Path, *, has_images: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    most_bytes = most_images = 0
    with ExitStack() as stack:
        meter, files = stack.enter_context(Meter(len(traces), 0, "episodes")), {}
        for done, (run, path) in enumerate(traces):
            meter.show(done, [])
            trace = store.read_trace(path)
            episode = Episode.model_validate(trace.record)
            split = split_of(episode.house or episode.cell)
            is_ready = has_images == (run.conditions.observe == "pixels")
            is_ready &= all("oracle" in line for line in trace.turns)
            stored = _stored(run, trace) if is_ready else _replayed(run, trace, has_images)
            for asked in stored:
                if split not in files:
                    # The first name is the one by which `datasets` knows a folder of images.
                    name = "metadata.jsonl" if has_images else "data.jsonl"
                    files[split] = stack.enter_context((_made(out / split) / name).open("wb"))
                example = _example(episode, asked, trace.turns[asked.turn])
                texts = [_text(message["content"]) for message in example["messages"]]
                most_bytes = max(most_bytes, len("".join(texts).encode()))
                if has_images:
                    example["file_names"] = list(_images(asked.request, out / split))
                    most_images = max(most_images, len(example["file_names"]))
                else:  # The chat templates of text models take a string, and no list of parts.
                    for message, text in zip(example["messages"], texts, strict=True):
                        message["content"] = text
                files[split].write(orjson.dumps(example) + b"\n")
                counts[split] += 1
    if counts:
        say(
            f"Examples have up to {most_bytes:,} bytes of text"
            + f" and {most_images} pictures" * has_images
            + ", and end in the answer. Set max_length=None in TRL's SFTConfig: by default it "
            "cuts them at 1,024 tokens."
        )
    return counts


def _text(content: list[store.Json]) -> str:
    """Servers such as vLLM join a message's text parts with line breaks."""
    return "\n".join(part["text"] for part in content if "text" in part)


def _example(episode: Episode, asked: _Asked, line: store.Json) -> store.Json:
    def message(role: str, *parts: str | Image) -> store.Json:
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else {"type": "image"}
            for part in parts
            if part
        ]
        return {"role": role, "content": content}

    request, turn = asked.request, episode.turns[asked.turn]
    before = episode.turns[asked.turn - 1].state if asked.turn else episode.start
    known = dict(zip(("task_type", "object_id", "surface_id"), asked.oracle.key, strict=True))
    known |= {"holding": before.held}
    sent = request_as_sent({"system": request.system, "schema": request.schema})
    # The oracle gives no reasons, so that key is left empty.
    answer = {key: known.get(key, "") for key in sent["schema"]["properties"]}
    # An action wrapper may have changed what the policy issued before the world got it.
    issued = Action.model_validate(line["issued"]) if "issued" in line else turn.action
    return {
        "messages": [
            message("system", sent["system"]),
            message("user", *request.parts),
            message("assistant", orjson.dumps(answer).decode()),
        ],
        **episode.model_dump(include={"model", "family", "arm", "house", "cell", "seed"}),
        "turn": asked.turn,
        "look_back": -1 if turn.look_back is None else turn.look_back,
        "delay": -1 if turn.delay is None else turn.delay,
        "policy_agreed": issued.key == asked.oracle.key,
    }


def _images(request: Request, folder: Path) -> Iterator[str]:
    images = [part for part in request.parts if isinstance(part, Image)]
    store.store_frames(folder, images)
    for image in images:
        yield store.frame_path(folder, image.id).relative_to(folder).as_posix()


def _stored(run: StoredRun, trace: store.Trace) -> Iterator[_Asked]:
    def picture(image_id: str) -> bytes:
        if jpeg := run.frame(image_id):
            return jpeg
        path = store.frame_path(run.folder, image_id)
        raise UserError(f"{path} is missing, though the policy was shown it")

    for turn, line in enumerate(trace.turns):
        sent = (call["request"] for call in line.get("calls", ()))
        if first := next((one for one in sent if _asks_for_an_action(one)), None):
            parts = tuple(
                part
                if isinstance(part, str)
                else Image(part["image"], partial(picture, part["image"]))
                for part in first["parts"]
            )
            request = Request("policy", first["system"], parts, first["schema"], first["seed"])
            yield _Asked(turn, request, Action.model_validate(line["oracle"]))


def _replayed(run: StoredRun, trace: store.Trace, pixels: bool) -> list[_Asked]:
    """Play the episode again from its recorded replies, and collect the policy's requests."""
    from execstate.agent.loop import Rollout

    record, found = trace.record, dict[int, _Asked]()
    arm = run.arm(record["arm"])
    cell = next(cell for cell in run.suite.cells if cell.id == record["cell"])
    calls = iter([call for line in trace.turns for call in line.get("calls", ())])
    differs = UserError(
        f"{run.folder}: cell {cell.id}, arm {arm.name} does not go the same way when played again: "
        "export it without --pixels, and with the version of execstate that made it"
    )

    def ask(request: Request) -> Reply:
        call, turn = next(calls, None), len(rollout.world.turns)
        if call is None or call["request"]["purpose"] != request.purpose:
            raise differs
        if _asks_for_an_action(call["request"]):
            found.setdefault(turn, _Asked(turn, request, rollout.world.oracle_action))
        return Reply(**call["reply"])

    conditions = run.conditions.model_copy(update={"observe": "pixels"} if pixels else {})
    require_backend(conditions)
    house = run.suite.houses[cell.house]
    with using(arm.prompts):
        rollout = Rollout(
            house, cell, arm, seed=record["seed"], model=run.model, conditions=conditions, ask=ask
        )
        rollout.play(turns=len(record["turns"]))
    played = [(turn.action.key, turn.state) for turn in rollout.world.turns]
    if played != [(turn.action.key, turn.state) for turn in Episode.model_validate(record).turns]:
        raise differs
    return list(found.values())


def _asks_for_an_action(request: store.Json) -> bool:
    return request["purpose"] == "policy" and "task_type" in request["schema"].get("properties", ())
