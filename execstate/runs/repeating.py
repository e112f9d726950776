"""``--from RUN``: the settings, cells and code that a folder was run with."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from execstate.core import store
from execstate.core.errors import UserError
from execstate.core.mechanisms import SUITES
from execstate.core.settings import flag
from execstate.mechanisms.registry import DIALS
from execstate.memory import Arm
from execstate.memory.arms import parse_arm
from execstate.models import BUILTIN, MODEL_FACTORS
from execstate.runs.folder.claiming import SUITE
from execstate.runs.folder.manifest import Manifest
from execstate.runs.folder.reference import find_run
from execstate.runs.folder.stored import StoredRun, open_run
from execstate.runs.settings import EngineSettings

_KEPT_AS_CODE = ("policy", "wrappers")
"""The manifest has only their names among the settings. Their code is with each arm."""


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
        if name in fields and value is not None and name not in _KEPT_AS_CODE
    }
    seeds = {seed for start in manifest.invocations for seed in start.settings["seeds"]}
    stored |= {"seeds": sorted(seeds), "arms": list(manifest.arms), "suite": run.folder / SUITE}
    if "suite" not in given:
        for name in filter(given.__contains__, ("houses", "suite_seed", *DIALS)):
            raise UserError(f"--from brings its own cells: drop {flag(name)}, or give --suite too")
    elif str(given["suite"]).casefold() not in SUITES:
        stored.pop("suite_seed", None)
    unfit = _unfit_for_other_models(run, given)
    kept = {name: value for name, value in stored.items() if name not in unfit}
    return kept | dict(given) | {"from_run": run.folder}


def _unfit_for_other_models(run: StoredRun, given: Mapping[str, Any]) -> set[str]:
    """The stored settings that were chosen for a model which the user replaces."""
    stored = run.manifest.fixed
    then, now = (
        [_provider(values.get(name)) for name in ("model", "writer_model")]
        for values in (stored, stored | dict(given))
    )
    if then[0] != now[0] and then[0] == then[1] and "writer_model" not in given:
        raise UserError(
            f"in {run.folder}, the writer {stored['writer_model']} took its server and settings "
            "from the model that you replace: give --writer-model too"
        )
    unfit = set(MODEL_FACTORS) if then[0] != now[0] else set()
    unfit |= {"writer_thinking"} if then[1] != now[1] else set()
    # builtin reads only captions, and any other model is shown pictures by default.
    return unfit | ({"observe"} if (BUILTIN in then) != (BUILTIN in now) else set())


def _provider(model: object) -> str:
    return str(model or "").strip().lower().partition("/")[0]


def require_its_servers(run: StoredRun, settings: EngineSettings) -> None:
    """Else the calls for a model of one's own would go to the provider whose protocol it speaks."""
    then = run.settings
    for role, now in settings.hosted_models().items():
        own = "writer_" * (role == "writer")
        model, server = then.get(f"{own}model"), then.get(f"{own}base_url")
        if _provider(model) == _provider(then["model"]):
            server = server or then.get("base_url")
        in_files = then.get("exchange") and not then.get(f"{own}live")
        if now.model == model and (server or in_files) and not (now.base_url or now.exchange):
            raise UserError(
                f"{run.folder} asked {model} {'through --exchange' if in_files else f'at {server}'}"
                f", and --from takes no address from a folder: give {flag(f'{own}base_url')}, "
                f"--exchange or another {flag(f'{own}model')}"
            )


def stored_arm(folder: Path, text: str) -> Arm:
    """An arm with the folder's templates, policy and wrappers.

    A name that the folder has, with any options, gets the folder's code. Write the file's name,
    as in ``my_file.py:MyMemory``, for the code that is on disk.
    """
    arms = open_run(folder).manifest.arms
    for name, stored in arms.items():
        if stored.source and text.split(":")[:2] == name.split(":")[:2]:
            arm = parse_arm(text, stored.source, stored.helpers, stored.folder)
            break
    else:
        arm = parse_arm(text)
    # A folder's arms can have templates of their own, but they share one policy and its wrappers.
    alike = (name for name in (arm.name, *arms) if f"{name}:".startswith(f"{arm.design}:"))
    like = next((arms[name] for name in alike if name in arms), next(iter(arms.values())))
    return replace(arm, prompts=like.prompts, policy=like.policy, wrappers=like.wrappers)


def describe_what_is_not_stored(run: StoredRun, arms: Iterable[Arm]) -> Iterator[str]:
    """What a repeat cannot take from the folder: the simulator, our prompts, and data files."""
    folder = run.folder
    if versions := run.manifest.other_versions(Manifest(kind="", fixed={})):
        yield f"{folder} was made with {' and '.join(versions)}, so the results are not comparable"
    codes = {code for arm in arms for code in arm.all_code}
    read: dict[str, str] = {}
    for path in run.trace_paths() if codes else ():
        read |= store.read_lines(path, 2)[1].get("data_read", {})
    if changed := sorted({file for code in codes for file in code.data_changed(read)}):
        yield f"{folder} stores no data files, and these have changed or gone: {', '.join(changed)}"
