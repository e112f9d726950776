"""Settings. Each field is at once a flag, a TOML key and a Python keyword."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic.fields import FieldInfo

from execstate.core.errors import UserError, did_you_mean, explain
from execstate.core.mechanisms import SUITES

T = TypeVar("T")

MAX_CONFIG_BYTES = 1_000_000
REFERENCES = ("reference", "reference-full")
"""The names of the results that come with the package."""
_NAMES_FOR_PATHS = {"suite": SUITES, "from_run": REFERENCES}
_FLAG_NAMES = {
    "families": "family",
    "from_run": "from",
    **{f"{name}s": name for name in ("arm", "seed", "wrapper", "mechanism")},
}


def snake_case(word: Any) -> Any:
    """A validator that takes a name however it is spelled, as in ``Pick and-place``."""
    return re.sub(r"[\s-]+", "_", word.strip().lower()) if isinstance(word, str) else word


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int) else value


def _not_blank(path: Any) -> Any:
    # An unset shell variable would otherwise mean the current folder.
    if isinstance(path, str) and not path.strip():
        raise ValueError("the path is empty")
    return path


Repeatable = Annotated[
    tuple[T, ...], BeforeValidator(_listed), AfterValidator(lambda all: tuple(dict.fromkeys(all)))
]
"""A setting whose flag may be given several times."""
UserPath = Annotated[Path, BeforeValidator(_not_blank), AfterValidator(Path.expanduser)]
"""In a TOML file, it starts from that file's folder."""


@dataclass(frozen=True)
class Metavar:
    """In a field's ``Annotated``: the word for its value in ``--help``."""

    word: str


class Settings(BaseModel):
    """The options of one command. ``cli.run_options.with_settings`` makes flags of them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and not is_switch(cls.model_fields[info.field_name or ""]):
            raise ValueError(f"it needs a value, not {str(value).lower()}")
        return value

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        # `--load` is a setting too. Pydantic would replace that field with the method below.
        for base in cls.__bases__:
            if field := getattr(base, "model_fields", {}).get("load"):
                cls.model_fields["load"] = field
                cls.model_rebuild(force=True)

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

    @classmethod
    def _named(cls, values: Mapping[str, Any], where: str = "") -> dict[str, Any]:
        """Key the values by field name. A key may be a field's name or be spelled as its flag."""
        fields = {name: name for name in cls.model_fields}
        fields |= {_FLAG_NAMES[name]: name for name in _FLAG_NAMES if name in fields}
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
        except RecursionError:
            raise UserError(f"{path}: nested too deeply to be a settings file") from None
        for key, value in values.items():
            if isinstance(value, dict):
                raise UserError(f"{path}: settings go at the top level, not under [{key}]")
        named = cls._named(values, f"{path}: ")
        for name, value in named.items():
            is_path = UserPath in get_args(cls.model_fields[name].annotation)
            if is_path and isinstance(value, str) and value.strip():
                beside = path.parent / Path(value).expanduser()
                is_name = value.casefold() in _NAMES_FOR_PATHS.get(name, ()) and not beside.exists()
                named[name] = value if is_name else beside
        return named


def is_switch(field: FieldInfo) -> bool:
    return field.annotation in (bool, bool | None)


def flag(name: str) -> str:
    """The command-line flag of a setting."""
    return "--" + _FLAG_NAMES.get(name, name).replace("_", "-")
