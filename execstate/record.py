"""The episode record: what the simulator writes and the audit reads."""

from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

FLOOR = "floor"

TaskType = Literal[
    "navigate", "pick", "pick_and_place", "open", "close", "press", "done", "invalid"
]
UnitKind = Literal["place", "hold", "visit", "press", "open", "close"]
End = Literal["done", "budget", "guard", "error"]
ActionKey = tuple[str, str | None, str | None]

USES_OBJECT = frozenset({"pick", "pick_and_place"})
USES_FIXTURE = frozenset({"navigate", "pick_and_place", "open", "close", "press"})


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Action(Frozen):
    """One skill call. ``holding`` is what the policy believed was in its hand, if it was asked."""

    task_type: TaskType
    object_id: str | None = None
    surface_id: str | None = None
    reasoning: str | None = None
    holding: str | None = None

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

    at: str | None
    held: str | None
    on: dict[str, str]
    open: tuple[str, ...]
    presses: dict[str, int]


class Unit(Frozen):
    """One part of a goal."""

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
    cell: str
    family: str
    arm: str
    model: str
    seed: int
    units: tuple[Unit, ...]
    ordered: bool = False
    sites: dict[str, tuple[float, float]] = {}
    plan: tuple[Action, ...] = Field(min_length=1)
    start: State
    turns: tuple[Turn, ...]
    end: End

    house: str | None = Field(default=None, description="The unit that intervals resample.")
    instruction: str | None = None
    privileged: bool = Field(default=False, description="The arm was shown true state.")
    conditions: dict[str, str | bool | int | float] = Field(
        default={}, description="Experimental factors, such as the slip rate; shown in captions."
    )
    error: str | None = Field(default=None, description="The fault, when `end` is `error`.")
