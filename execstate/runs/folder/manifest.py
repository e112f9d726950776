"""``run.json``: what a folder's results depend on, and what refuses to be mixed with them."""

import platform
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Literal
from zlib import crc32

import orjson
from pydantic import BaseModel, Field

import execstate
from execstate.core.errors import UserError, naming_field
from execstate.core.migrations import true_versions
from execstate.core.seeding import changed_files, digest
from execstate.core.settings import flag
from execstate.core.store import MANIFEST, Json, write_atomically
from execstate.core.usercode import Extension
from execstate.runs.settings import FACTORS, EngineSettings
from execstate.runs.work import Work

_COMMON_PROMPTS = ("prompts/shared/", "prompts/policy/", "policy/", "wrappers/")
_ALWAYS_STORED = {
    *("model", "thinking", "media_resolution", "temperature", "max_output_tokens"),
    *("sim", "observe", "image_width", "image_height", "slip", "miss", "feedback"),
    *("ask_holding", "writer_goal", "writer_action"),
}
"""Any other setting is left out at its default, so folders older than it still match."""
_PACKAGES = (
    "mujoco",
    "habitat-sim",
    "numpy",
    "google-genai",
    "openai",
    "anthropic",
    "genai-prices",
)


class StoredArm(BaseModel):
    fingerprint: dict[str, str]
    source: str | None = None
    helpers: dict[str, str] = {}
    folder: str = "."
    prompts: dict[str, str] = {}
    policy: Extension | None = None
    wrappers: tuple[Extension, ...] = ()

    @property
    def common_prompts(self) -> dict[str, str]:
        return {f: d for f, d in self.fingerprint.items() if f.startswith(_COMMON_PROMPTS)}


class Invocation(BaseModel):
    started: datetime
    settings: Json
    versions: dict[str, str]


class Manifest(BaseModel, serialize_by_alias=True):
    format: Literal["execstate.run/1"] = "execstate.run/1"
    kind: str
    fixed: Json
    """The settings that results depend on."""
    invocations: list[Invocation] = Field(default=[], alias="sittings")
    """Each start, with all of its settings. The alias is their key in the file."""
    arms: dict[str, StoredArm] = {}
    cells: dict[str, str] = {}
    """Digests, by id; so are the houses."""
    houses: dict[str, str] = {}
    note: str = Field(default="", exclude_if=lambda note: not note)
    """How the answers were obtained, where the settings cannot say. A probe's report prints it."""

    @property
    def versions(self) -> dict[str, str]:
        """What the folder was begun with."""
        return true_versions(self.invocations[0].versions) if self.invocations else _versions()

    @classmethod
    def of(cls, work: Work, settings: EngineSettings) -> "Manifest":
        fixed: Json = {}
        for model, names in ((settings, FACTORS), (work.conditions, None)):
            changed = model.model_dump(mode="json", exclude_defaults=True).keys() | _ALWAYS_STORED
            values = model.model_dump(mode="json", include=names)
            fixed |= {name: value for name, value in values.items() if name in changed}
        cells = work.suite.cells if work.suite else []
        houses = work.suite.houses if work.suite else {}
        now = datetime.now(UTC).replace(microsecond=0)
        return cls(
            kind=work.kind,
            fixed=orjson.loads(orjson.dumps(fixed | dict(work.fixed))),
            sittings=[Invocation(started=now, settings=settings.to_json(), versions=_versions())],
            arms={a.name: StoredArm.model_validate(a, from_attributes=True) for a in work.arms},
            cells={cell.id: digest(cell.model_dump(mode="json")) for cell in cells},
            houses={name: house.digest for name, house in houses.items()},
        )

    @classmethod
    def read(cls, run: Path) -> "Manifest":
        path = run / MANIFEST
        if not path.is_file():
            raise UserError(f"{run} is not a run folder: it has no {MANIFEST}")
        with naming_field(f"{path}: damaged, or from another version"):
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))

    def write(self, run: Path) -> None:
        write_atomically(run / MANIFEST, self.model_dump_json(indent=1).encode() + b"\n")

    def other_versions(self, new: "Manifest") -> list[str]:
        """How the world and the prompts have changed. No episode may then be added."""
        old, now = self.versions, new.versions
        changed = (name for name in ("world", "prompts") if old[name] != now[name])
        return [f"{name} version {old[name]} (now {now[name]})" for name in changed]

    def conflicts(self, new: "Manifest") -> list[str]:
        """Each difference in settings, cells or houses that would change results."""
        if new.kind != self.kind:
            return [f"it was made by `execstate {self.kind}`, not `execstate {new.kind}`"]
        settings = [
            f"{flag(name)} was {shown_setting(self.fixed.get(name))}, "
            f"now {shown_setting(new.fixed.get(name))}"
            for name in self.fixed | new.fixed
            if self.fixed.get(name) != new.fixed.get(name)
        ]
        return settings or [
            f"{noun} {name} has changed"
            for noun, old, now in (
                ("house", self.houses, new.houses),
                ("cell", self.cells, new.cells),
            )
            for name in now
            if old.get(name, now[name]) != now[name]
        ]

    def other_source(self, new: "Manifest") -> str | None:
        """How the servers, or the folder of ``--exchange``, differ from those last used.

        A change between files and a server is no difference: the user has chosen it on purpose.
        """
        now = new.invocations[-1].settings
        in_files = bool(now["exchange"])
        starts = [
            s.settings for s in self.invocations if bool(s.settings.get("exchange")) == in_files
        ]
        if not starts:
            return None
        old = starts[-1]
        if in_files:
            if Path(old["exchange"]).resolve() == Path(now["exchange"]):
                return None
            return f"--exchange was {old['exchange']}, now {now['exchange']}"
        for name in ("base_url", "writer_base_url"):
            if old.get(name) != now[name]:
                was, wanted = shown_setting(old.get(name)), shown_setting(now[name])
                return f"{flag(name)} was {was}, now {wanted}"
        if old.get("url_paths", now["url_paths"]) != now["url_paths"]:
            return "the path of --base-url or --writer-base-url has changed"
        return None

    def changed_arms(self, new: "Manifest") -> dict[str, list[str]]:
        """The arms that are no longer what they were, each with the files that differ.

        An arm that ``new`` leaves out still stands in the same table, so the prompts that all
        arms have in common count for it too.
        """
        common = {file: d for arm in new.arms.values() for file, d in arm.common_prompts.items()}
        pairs = {
            name: (old.fingerprint, new.arms[name].fingerprint)
            if name in new.arms
            else (old.common_prompts, common or old.common_prompts)
            for name, old in self.arms.items()
        }
        return {name: files for name, pair in pairs.items() if (files := changed_files(*pair))}

    def version_changes(self, new: "Manifest") -> str:
        """How the code that simulates differs from the last invocation's, if it does."""
        if not self.invocations:
            return ""
        old, now = true_versions(self.invocations[-1].versions), new.invocations[-1].versions
        names = ("execstate", "code", "mujoco", "habitat-sim")
        changed = (name for name in names if name in old and old[name] != now.get(name, old[name]))
        return ", ".join(f"{name} {old[name]}, now {now[name]}" for name in changed)

    def extended(self, new: "Manifest") -> "Manifest":
        return Manifest(
            kind=self.kind,
            fixed=self.fixed,
            sittings=self.invocations + new.invocations,
            arms=self.arms | new.arms,
            cells=self.cells | new.cells,
            houses=self.houses | new.houses,
            note=self.note,
        )


@cache  # It must stay that of the code that was imported, even if a file is edited meanwhile.
def code_digest() -> str:
    """Tells apart two copies of execstate that have the same version number."""
    root = Path(execstate.__file__).parent
    files = {*root.rglob("*.py"), *root.glob("prompts/**/*.*")}
    sources = (path for path in files if "__pycache__" not in path.parts)
    return digest(sorted(crc32(path.read_bytes()) for path in sources))[:12]


def _versions() -> dict[str, str]:
    from execstate.envs import WORLD_VERSION
    from execstate.prompts import PROMPTS_VERSION

    found = {
        "world": str(WORLD_VERSION),
        "prompts": str(PROMPTS_VERSION),
        "execstate": execstate.__version__,
        "code": code_digest(),
        "python": platform.python_version(),
    }
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found


def shown_setting(value: object) -> str:
    return "not set" if value is None else orjson.dumps(value).decode().strip('"')
