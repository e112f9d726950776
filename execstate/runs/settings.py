"""The settings of a run. Each field is at once a flag, a TOML key and a Python keyword."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from execstate.core.conditions import Conditions, Observe
from execstate.core.errors import UserError, did_you_mean, explain
from execstate.core.seeding import digest
from execstate.models import BUILTIN, ModelOptions

T = TypeVar("T")

MAX_CONFIG_BYTES = 1_000_000
_SINGULAR = {"families": "family", "arms": "arm", "seeds": "seed"}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _not_blank(path: Any) -> Any:
    # An unset shell variable would otherwise mean the current folder.
    if isinstance(path, str) and not path.strip():
        raise ValueError("the path is empty")
    return path


def _shard(text: str) -> str:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,4})\s*", text)
    if not found or not 0 <= int(found[1]) <= int(found[2]) > 0:
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, such as 2/8")
    # Shard 0 is shard N, so that an array numbered from either 0 or 1 covers everything once.
    return f"{int(found[1]) or int(found[2])}/{int(found[2])}"


Repeatable = Annotated[
    tuple[T, ...], BeforeValidator(_listed), AfterValidator(lambda all: tuple(dict.fromkeys(all)))
]
"""A setting whose flag may be given several times."""
UserPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(Path.expanduser)]


class EngineSettings(ModelOptions):
    """What every command that calls a model shares."""

    concurrency: int = Field(default=32, ge=1, le=4096, description="The most calls in flight.")
    requests_per_minute: float | None = Field(
        default=None, gt=0, description="The most calls started in a minute."
    )
    retries: int = Field(
        default=16, ge=0, description="How often a call is tried again after a passing fault."
    )
    max_cost: float | None = Field(
        default=None, ge=0, description="The most US dollars that the whole run may ever spend."
    )
    dry_run: bool = Field(
        default=False, description="Estimate calls, tokens and dollars; call and write nothing."
    )
    workers: int | None = Field(
        default=None, ge=1, le=4096, description="Simulator processes. Default: one per core."
    )
    shard: Annotated[str, AfterValidator(_shard)] = Field(
        default="1/1", description="I/N: do only the I-th of N shares of the work."
    )
    ray: str | None = Field(
        default=None, description="Simulate on the Ray cluster at this address, or 'auto'."
    )
    out: UserPath | None = Field(
        default=None, description="The run folder. Default: one in ./runs, named by the settings."
    )

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        if (
            isinstance(value, bool)
            and cls.model_fields[info.field_name or ""].annotation is not bool
        ):
            raise ValueError(f"it needs a value, not {str(value).lower()}")
        return value

    @classmethod
    def load(cls, config: str | Path | None = None, **given: Any) -> Self:
        """Read a TOML file, if any, and let the keywords override it. None means not given."""
        filed = cls._read(Path(config)) if config is not None else {}
        stated = {name: value for name, value in cls._named(given).items() if value is not None}
        try:
            return cls.model_validate(filed | stated)
        except ValidationError as error:
            name = str(next(iter(error.errors()[0]["loc"]), ""))
            message = explain(error)
            if name in filed and name not in stated:
                raise UserError(f"{config}: {message}") from None
            cause = re.sub(rf"^{name}\S*: ", f"{flag(name)}: ", message) if name else message
            raise UserError(cause) from None

    @property
    def shard_numbers(self) -> tuple[int, int]:
        index, count = self.shard.split("/")
        return int(index), int(count)

    def owns(self, batch: str) -> bool:
        """Whether the batch of this name is this shard's. Adding work moves no batch."""
        index, count = self.shard_numbers
        return int(digest(batch), 16) % count == index - 1

    def to_json(self) -> dict[str, Any]:
        """The settings, with no key in them."""
        return self.model_dump(mode="json") | {"base_url": self.server}

    @classmethod
    def _named(cls, values: Mapping[str, Any], where: str = "") -> dict[str, Any]:
        """Key the values by field name, whether they came by that or by the flag's spelling."""
        fields = {name: name for name in cls.model_fields}
        fields |= {_SINGULAR[name]: name for name in _SINGULAR if name in fields}
        named = {}
        for key, value in values.items():
            name = fields.get(key.lower().replace("-", "_"))
            if name is None:
                raise UserError(f"{where}unknown setting {key!r}{did_you_mean(key, fields)}")
            if name in named:
                raise UserError(f"{where}{name!r} is set twice, once as {key!r}")
            named[name] = value
        return named

    @classmethod
    def _read(cls, path: Path) -> dict[str, Any]:
        try:
            if path.stat().st_size > MAX_CONFIG_BYTES:
                raise UserError(f"{path}: over {MAX_CONFIG_BYTES:,} bytes, so not a settings file")
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from None
        except tomllib.TOMLDecodeError as error:
            raise UserError(f"{path}: not valid TOML: {error}") from None
        for key, value in values.items():
            if isinstance(value, dict):
                raise UserError(f"{path}: settings go at the top level, not under [{key}]")
        named = cls._named(values, f"{path}: ")
        for name, value in named.items():
            is_path = UserPath in get_args(cls.model_fields[name].annotation)
            if is_path and isinstance(value, str) and value.strip():
                named[name] = path.parent / Path(value).expanduser()
        return named


class WorldSettings(EngineSettings, Conditions):
    """The engine's settings and the conditions of the experiment, side by side."""

    observe: Observe = Field(
        default="captions",
        description="How the model is shown frames. Default: pixels, but captions for builtin.",
    )

    @property
    def conditions(self) -> Conditions:
        return Conditions(**{name: getattr(self, name) for name in Conditions.model_fields})

    @model_validator(mode="before")
    @classmethod
    def _hosted_models_see_pixels(cls, values: Any) -> Any:
        is_hosted = str(values.get("model", BUILTIN)).strip().lower() != BUILTIN
        return {"observe": "pixels"} | values if is_hosted else values


class RunSettings(WorldSettings):
    """The settings of ``execstate run``."""

    families: Repeatable[str] = Field(
        default=(), description="A task family to run. Default: all of them."
    )
    arms: Repeatable[str] = Field(
        default=(), description="A memory arm, such as memer:cap=16. Default: the study's five."
    )
    cells: int | None = Field(
        default=None, ge=1, description="How many cells of each family. Default: all of them."
    )
    seeds: Repeatable[Annotated[int, Field(ge=0, lt=2**63)]] = Field(
        default=(0,), min_length=1, description="One repeat of the cells, with its own luck."
    )
    houses: UserPath | None = Field(
        default=None, description="A file or folder of houses. Default: generated ones."
    )
    suite_seed: int = Field(
        default=0, ge=0, lt=2**63, description="Decides the houses and the cells."
    )
    suite: UserPath | None = Field(default=None, description="A saved suite to take cells from.")
    redo: Repeatable[str] = Field(
        default=(),
        description="If this arm has changed, replace its traces, paying only for new requests.",
    )

    @model_validator(mode="after")
    def _has_one_source_of_cells(self) -> Self:
        if self.suite is not None and (self.houses is not None or self.suite_seed):
            raise ValueError("--suite brings its own houses and cells: drop --houses, --suite-seed")
        return self


def flag(name: str) -> str:
    """The command-line flag of a setting."""
    return "--" + _SINGULAR.get(name, name).replace("_", "-")
