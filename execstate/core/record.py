"""The episode record: what the simulator writes and the audit reads."""

from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    NonNegativeInt,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

FLOOR = "floor"

TaskType = Literal[
    "navigate", "pick", "pick_and_place", "open", "close", "press", "done", "invalid", "wait"
]
UnitKind = Literal["place", "hold", "visit", "press", "open", "close"]
End = Literal["done", "budget", "guard", "error"]
ActionKey = tuple[str, str | None, str | None]

WORDS_FOR_NULL = frozenset({"", "null", "none", "nothing", "empty", "false", "nan", "n/a"})
"""What models and converters write for no id, in lower case."""
USES_OBJECT = frozenset({"pick", "pick_and_place"})
USES_FIXTURE = frozenset({"navigate", "pick_and_place", "open", "close", "press"})


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Action(Frozen):
    """One skill call. ``holding`` is what the policy believed was in its hand, if it was asked."""

    task_type: TaskType = Field(description="`invalid` is a reply that could not be used.")
    object_id: str | None = Field(default=None, description="Used by pick and pick_and_place.")
    surface_id: str | None = Field(default=None, description="A fixture. Not used by pick.")
    reasoning: str | None = Field(default=None, description="Read by B1 if `holding` is absent.")
    holding: str | None = Field(
        default=None, description="Null claims an empty hand. Leave it out if it was not asked."
    )

    @property
    def key(self) -> ActionKey:
        """The type and the ids it uses. Two actions are equal when their keys are."""
        return (
            self.task_type,
            self.object_id if self.task_type in USES_OBJECT else None,
            self.surface_id if self.task_type in USES_FIXTURE else None,
        )

    @property
    def states_holding(self) -> bool:
        return "holding" in self.model_fields_set

    def __str__(self) -> str:
        task_type, *ids = self.key
        named = ", ".join(name for name in ids if name is not None)
        return f"{task_type}({named})" if named else task_type

    @model_serializer(mode="wrap")
    def _omit_unstated(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # A null `holding` claims an empty hand, so it must not stand in for "was not asked".
        fields: dict[str, Any] = serialize(self)
        if not self.states_holding:
            fields.pop("holding", None)
        if self.reasoning is None:
            fields.pop("reasoning", None)
        return fields


class State(Frozen):
    """The symbolic state of the house and the robot."""

    at: str | None = Field(description="The fixture that the robot stands at.")
    held: str | None = Field(description="The object in its hand.")
    on: dict[str, str] = Field(description="Each object not held: its fixture, or `floor`.")
    open: tuple[str, ...] = Field(description="The open fixtures.")
    presses: dict[str, NonNegativeInt] = Field(description="Presses so far, by fixture.")


def _require_by_kind(schema: dict[str, Any]) -> None:
    """Say in the JSON Schema what `Unit` checks in code."""
    schema["allOf"] = [
        {
            "if": {"properties": {"kind": {"enum": kinds}}},
            "then": {"required": [key], "properties": {key: value}},
        }
        for key, kinds, value in (
            ("object", ["place", "hold"], {"type": "string"}),
            ("fixture", ["place", "visit", "press", "open", "close"], {"type": "string"}),
            ("count", ["press"], {"type": "integer", "minimum": 1}),
        )
    ]


class Unit(Frozen):
    """One part of a goal."""

    model_config = ConfigDict(json_schema_extra=_require_by_kind)

    kind: UnitKind
    object: str | None = Field(default=None, exclude_if=lambda value: value is None)
    fixture: str | None = Field(default=None, exclude_if=lambda value: value is None)
    count: int | None = Field(default=None, exclude_if=lambda value: value is None)

    @model_validator(mode="after")
    def _has_what_its_kind_needs(self) -> Self:
        if self.kind in ("place", "hold") and self.object is None:
            raise ValueError(f"a {self.kind} unit needs 'object'")
        if self.kind != "hold" and self.fixture is None:
            raise ValueError(f"a {self.kind} unit needs 'fixture'")
        if self.kind == "press" and (self.count is None or self.count < 1):
            raise ValueError("a press unit needs a 'count' of 1 or more")
        return self


class Turn(Frozen):
    """What was issued, whether the skill worked, and the state after it."""

    action: Action
    ok: bool
    state: State


class Episode(Frozen):
    """One episode. The keys after ``end`` are optional, and unknown keys are ignored."""

    format: Literal["execstate.episode/1"]
    cell: str = Field(description="The task's id. Arms are paired on it.")
    family: str
    arm: str
    model: str
    seed: int
    units: tuple[Unit, ...]
    ordered: bool = Field(default=False, description="Units must be completed in listed order.")
    sites: dict[str, tuple[FiniteFloat, FiniteFloat]] = Field(
        default={}, description="Where the robot stands to use each fixture: [x, y] in metres."
    )
    plan: tuple[Action, ...] = Field(min_length=1, description="The oracle plan, without `done`.")
    start: State
    turns: tuple[Turn, ...]
    end: End

    house: str | None = Field(default=None, description="The unit that intervals resample.")
    instruction: str | None = None
    privileged: bool = Field(default=False, description="The arm was shown true state.")
    conditions: dict[str, str | bool | int | FiniteFloat] = Field(
        default={}, description="Experimental factors, such as the slip rate; shown in captions."
    )
    model_settings: dict[str, str | bool | int | FiniteFloat] = Field(
        default={},
        exclude_if=lambda settings: not settings,
        description="How the model was asked, such as its thinking level; treated as conditions.",
    )
    error: str | None = Field(default=None, description="The fault, when `end` is `error`.")
