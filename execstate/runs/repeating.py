"""``--from RUN``: the settings, cells and code that a folder was run with."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from execstate.core import store
from execstate.core.errors import UserError
from execstate.core.settings import flag
from execstate.mechanisms.registry import DIALS
from execstate.memory import Arm
from execstate.memory.arms import parse_arm
from execstate.models import BUILTIN, MODEL_FACTORS
from execstate.runs.folder.claiming import SUITE
from execstate.runs.folder.manifest import Manifest
from execstate.runs.folder.reference import find_run
from execstate.runs.folder.stored import StoredRun, open_run

_KEPT_AS_CODE = ("policy", "wrappers")
"""The manifest has only their names among the settings. Their code is with each arm."""
_BUILD_CELLS = ("houses", "suite_seed", *DIALS)


def with_stored_settings(given: Mapping[str, Any], fields: Collection[str]) -> dict[str, Any]:
    """What the results of the folder depend on, unless the user has given something else.

    Addresses, keys, prices and caps are never taken from it, as it may be somebody else's.
    """
    run = open_run(find_run(given["from_run"]))
    manifest = run.manifest
    if manifest.kind not in ("run", "probe"):
        raise UserError(
            f"--from takes a folder of `run` or `probe`, but `{manifest.kind}` made {run.folder}"
        )
    stored = {
        name: value
        for name, value in manifest.fixed.items()
        if name in fields and value is not None and name not in (*_KEPT_AS_CODE, *_BUILD_CELLS)
    }
    seeds = {seed for start in manifest.invocations for seed in start.settings["seeds"]}
    stored |= {"seeds": sorted(seeds), "arms": list(manifest.arms)}
    if "suite" not in given:
        for name in filter(given.__contains__, _BUILD_CELLS):
            raise UserError(f"--from brings its own cells: drop {flag(name)}, or give --suite too")
        stored["suite"] = run.folder / SUITE
    for role, options in (("", MODEL_FACTORS), ("writer_", ["writer_thinking"])):
        model = stored.get(f"{role}model", "")
        chosen = str(given.get(f"{role}model", model)).strip()
        if chosen.lower().partition("/")[0] != model.partition("/")[0]:
            stored = {name: value for name, value in stored.items() if name not in options}
        if chosen == model:
            _require_its_server(run, role, given)
        elif chosen.lower() == BUILTIN:
            stored.pop("observe", None)  # It reads only captions.
    return stored | dict(given) | {"from_run": run.folder}


def _require_its_server(run: StoredRun, role: str, given: Mapping[str, Any]) -> None:
    """Else the calls for a model of one's own would go to the provider whose protocol it speaks."""
    model, server = run.settings.get(f"{role}model"), run.settings.get(f"{role}base_url")
    in_files = run.settings.get("exchange") and not role
    if (server or in_files) and not given.keys() & {f"{role}base_url", "exchange"}:
        raise UserError(
            f"{run.folder} asked {model} {'through --exchange' if in_files else f'at {server}'}, "
            f"and --from takes no address from a folder: give {flag(f'{role}base_url')}, "
            f"--exchange or another {flag(f'{role}model')}"
        )


def stored_arm(folder: Path, text: str) -> Arm:
    """An arm with the folder's templates, policy and wrappers.

    A name that the folder has, with any options, gets the folder's code. Write the file's name,
    as in ``my_file.py:MyMemory``, for the code that is on disk.
    """
    run = open_run(folder)
    for name, stored in run.manifest.arms.items():
        if stored.source and text.split(":")[:2] == name.split(":")[:2]:
            arm = parse_arm(text, stored.source, stored.helpers, stored.folder)
            break
    else:
        arm = parse_arm(text)
    # One folder can have templates for each arm, but only one policy and one set of wrappers.
    first = next(iter(run.manifest.arms.values()))
    prompts = run.manifest.arms.get(arm.name, first).prompts
    return replace(arm, prompts=prompts, policy=first.policy, wrappers=first.wrappers)


def describe_differences(folder: Path, arms: Iterable[Arm]) -> Iterator[str]:
    """What a repeat cannot take from the folder: the simulator, our prompts, and data files."""
    run = open_run(folder)
    if versions := run.manifest.other_versions(Manifest(kind="", fixed={})):
        yield f"{folder} was made with {' and '.join(versions)}, so the results are not comparable"
    codes = {code for arm in arms for code in arm.all_code}
    read: dict[str, str] = {}
    for path in run.trace_paths() if codes else ():
        read |= store.read_lines(path, 2)[1].get("data_read", {})
    if changed := sorted({file for code in codes for file in code.data_changed(read)}):
        yield f"{folder} stores no data files, and these have changed or gone: {', '.join(changed)}"
