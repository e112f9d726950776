"""The settings of a run. Each field is at once a flag, a TOML key and a Python keyword."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, ValidationError, field_validator, model_validator

from execstate.core.conditions import Conditions, Observe
from execstate.core.errors import UserError, explain
from execstate.core.messages import Purpose
from execstate.core.seeding import digest
from execstate.core.settings import Metavar, Repeatable, UserPath, flag
from execstate.models import BUILTIN, MODEL_FACTORS, ModelOptions, Pricing
from execstate.runs.suite_settings import SuiteSettings

if TYPE_CHECKING:
    from execstate.memory import Arm

Role = Literal["model", "writer"]
"""Which of a run's two models: ``--model`` or ``--writer-model``."""
ROLES: tuple[Role, ...] = ("model", "writer")
FACTORS = {"model", *MODEL_FACTORS, "writer_model", "writer_thinking"}
"""The engine's settings that results depend on."""
_WRITER_OPTIONS = ("model", "base_url", "api_key_env", "thinking", "input_price", "output_price")


def _shard(text: str) -> str:
    found = re.fullmatch(r"\s*(\d{1,6})\s*/\s*(\d{1,4})\s*", text)
    if not found or not 0 <= int(found[1]) <= int(found[2]) > 0:
        raise ValueError(f"{text!r} is not I/N with I from 1 to N, such as 2/8")
    # Shard 0 is shard N, so that an array numbered from either 0 or 1 covers everything once.
    return f"{int(found[1]) or int(found[2])}/{int(found[2])}"


class EngineSettings(ModelOptions):
    """What every command that calls a model shares."""

    writer_model: Annotated[str | None, Metavar("MODEL")] = Field(
        default=None,
        description="A second, often cheaper model that writes the memories. Default: --model.",
    )
    writer_base_url: Annotated[str | None, Metavar("URL")] = Field(
        default=None,
        repr=False,
        description="The writer's server. Default: --base-url, if both models have one provider.",
    )
    writer_api_key_env: Annotated[str | None, Metavar("NAME")] = Field(
        default=None, description="The environment variable that holds the writer's key."
    )
    writer_thinking: Literal["none", "minimal", "low", "medium", "high"] | None = Field(
        default=None,
        description="How hard the writer thinks. Default: --thinking, if both have one provider.",
    )
    writer_input_price: Annotated[float | None, Metavar("USD")] = Field(
        default=None, ge=0, description="As --input-price, for --writer-model."
    )
    writer_output_price: Annotated[float | None, Metavar("USD")] = Field(
        default=None, ge=0, description="As --output-price, for --writer-model."
    )
    writer_live: bool = Field(
        default=False, description="Ask --writer-model directly, in spite of --batch or --exchange."
    )
    batch: bool = Field(
        default=False,
        description="Use the provider's batch API. It costs half, and can take hours or days.",
    )
    exchange: Annotated[UserPath | None, Metavar("DIR")] = Field(
        default=None,
        description="Write each wave here as an OpenAI batch file, and read its answers back.",
    )
    exchange_wait: bool = Field(
        default=False,
        description="With --exchange: do not exit after a wave, but take answers as they come.",
    )
    wave_size: int = Field(
        default=5000, ge=1, description="About the most episodes that advance together in waves."
    )
    live_below: int = Field(
        default=0, ge=0, description="With --batch: ask a wave of fewer than N requests live."
    )
    batch_wait: Annotated[float | None, Metavar("HOURS")] = Field(
        default=None,
        ge=0,
        description="With --batch: cancel a job after this, and ask the rest live.",
    )
    share_replies: bool = Field(
        default=True, description="Pay once where several arms of a cell send the same request."
    )
    max_unusable: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="Stop if more than this share of the replies cannot be used.",
    )
    accept_loss: bool = Field(
        default=False,
        description="Go on although stored replies or a batch job are lost, and pay again.",
    )
    concurrency: int = Field(default=32, ge=1, le=4096, description="The most calls at one time.")
    requests_per_minute: float | None = Field(
        default=None, gt=0, description="The most calls started in a minute."
    )
    retries: int = Field(
        default=16, ge=0, description="How often a call is tried again after a temporary fault."
    )
    max_cost: Annotated[float | None, Metavar("USD")] = Field(
        default=None,
        ge=0,
        description="The most US dollars that the run folder may spend, earlier starts included.",
    )
    dry_run: bool = Field(
        default=False,
        description="Only estimate the dollars and the time. It needs no key and makes no call.",
    )
    workers: int | None = Field(
        default=None, ge=1, le=4096, description="Simulator processes. Default: one per core."
    )
    shard: Annotated[str, AfterValidator(_shard), Metavar("I/N")] = Field(
        default="1/1", description="Do only the I-th of N shares of the work."
    )
    ray: Annotated[str | None, Metavar("ADDRESS")] = Field(
        default=None, description="Simulate on the Ray cluster at this address, or 'auto'."
    )
    out: Annotated[UserPath | None, Metavar("RUN")] = Field(
        default=None, description="The run folder. Default: one in ./runs, named by the settings."
    )

    @property
    def factors(self) -> dict[str, Any]:
        """The models and those of their options that results depend on, unless at the default."""
        return self.model_dump(include=FACTORS, exclude_defaults=True)

    @property
    def is_hosted(self) -> bool:
        """Whether any call goes to another model than ``builtin``."""
        return {self.model, self.writer_model or BUILTIN} != {BUILTIN}

    @property
    def is_priced(self) -> bool:
        """Whether every hosted model has a price."""
        return all(Pricing(model).known for model in self.hosted_models().values())

    @property
    def in_waves(self) -> bool:
        """Whether calls are gathered, and not made one by one."""
        return self.batch or self.exchange is not None

    def role_for(self, purpose: Purpose) -> Role:
        """Who answers a call. The writer gets all of the memory's, to write and to read."""
        return "writer" if self.writer_model is not None and purpose != "policy" else "model"

    def for_role(self, role: Role) -> Self:
        return self.for_writer() if role == "writer" else self

    def for_purpose(self, purpose: Purpose) -> Self:
        """The settings, with the options of the model that answers such a call."""
        return self.for_role(self.role_for(purpose))

    def for_writer(self) -> Self:
        """The settings with the writer's options in place of the model's, if there is a writer."""
        if self.writer_model is None:
            return self
        stated = {name: getattr(self, f"writer_{name}") for name in _WRITER_OPTIONS}
        inherited = {"max_output_tokens", "timeout"}
        if self.writer_model.strip().lower().partition("/")[0] == self.provider:
            inherited |= MODEL_FACTORS
            # A key goes only to the server that it was named for.
            inherited |= set() if self.writer_base_url else {"base_url", "api_key_env"}
        options = self.model_dump(include=inherited)
        options |= {name: value for name, value in stated.items() if value is not None}
        live = {"batch": False, "exchange": None} if self.writer_live else {}
        return self.model_copy(update=dict(ModelOptions.model_validate(options)) | live)

    def hosted_models(self) -> dict[Role, Self]:
        """The settings of each model but ``builtin``."""
        models = {role: self.for_role(role) for role in ROLES[: 2 if self.writer_model else 1]}
        return {role: model for role, model in models.items() if model.model != BUILTIN}

    @property
    def shard_numbers(self) -> tuple[int, int]:
        index, count = self.shard.split("/")
        return int(index), int(count)

    def owns(self, group: str) -> bool:
        """Whether the group of jobs with this name is this shard's. Adding work moves no group."""
        index, count = self.shard_numbers
        return int(digest(group), 16) % count == index - 1

    def to_json(self) -> dict[str, Any]:
        """The settings, with no key in them."""
        writer = self.for_writer()
        # With another provider than the model's, the writer's address can come from a variable.
        own_url = writer.base_url if writer.provider != self.provider else self.writer_base_url
        stored = self.model_dump(mode="json") | {
            "base_url": self.server,
            "writer_base_url": own_url and writer.server,
        }
        # A path may hold a key, so only a short hash of it is kept, which shows a change.
        paths = [urlsplit(url or "").path.strip("/") for url in (self.base_url, own_url)]
        exchange = self.exchange and str(self.exchange.resolve())
        return stored | {"exchange": exchange, "url_paths": digest(paths)[:6]}

    @field_validator("writer_model")
    @classmethod
    def _names_a_model(cls, model: str | None) -> str | None:
        try:
            return model if model is None else ModelOptions(model=model).model
        except ValidationError as error:
            raise ValueError(explain(error).removeprefix("model: ")) from None

    @model_validator(mode="after")
    def _options_have_their_subject(self) -> Self:
        for name in (*_WRITER_OPTIONS, "live"):
            if self.writer_model is None and getattr(self, f"writer_{name}") not in (None, False):
                raise ValueError(f"{flag(f'writer_{name}')} needs --writer-model")
        if (self.live_below or self.batch_wait is not None) and (not self.batch or self.exchange):
            raise ValueError("--live-below and --batch-wait need --batch, and no --exchange")
        if self.exchange_wait and not self.exchange:
            raise ValueError("--exchange-wait needs --exchange")
        try:
            self.for_writer()
        except ValidationError as error:
            raise ValueError(f"for --writer-model: {explain(error)}") from None
        return self


class WorldSettings(EngineSettings, Conditions):
    """The engine's settings, the arms and the conditions of the experiment, side by side."""

    arms: Repeatable[str] = Field(
        default=(),
        description="A memory arm, such as mem, memer:cap=16 or yours as FILE:CLASS. "
        "Default: nomem, uniform, mem, memer and rr.",
    )
    redo: Annotated[Repeatable[str], Metavar("ARM")] = Field(
        default=(),
        description="Replace this arm's traces, paying only for the requests that differ.",
    )
    observe: Observe = Field(
        default="captions",
        description="How the model is shown frames. Default: pixels, but captions for builtin.",
    )
    prompts: Annotated[UserPath | None, Metavar("DIR")] = Field(
        default=None, description="Templates that replace ours: see `execstate prompts`."
    )

    @property
    def conditions(self) -> Conditions:
        return Conditions(**{name: getattr(self, name) for name in Conditions.model_fields})

    def parse_arms(self, *beside_default: str) -> "tuple[list[Arm], list[str]]":
        """The arms to run, and the names of those to redo."""
        from execstate.memory.arms import DEFAULT_ARMS, parse_arms

        texts = self.arms or (*DEFAULT_ARMS, *beside_default)
        arms = parse_arms(texts, self.prompts, self._read_arm)
        redo = [self._read_arm(text).name for text in self.redo]
        if strays := [name for name in redo if name not in arms]:
            raise UserError(
                f"--redo {strays[0]} is not among this command's arms: add it with --arm"
            )
        return list(arms.values()), redo

    def _read_arm(self, text: str) -> "Arm":
        from execstate.memory.arms import parse_arm

        return parse_arm(text)

    @model_validator(mode="before")
    @classmethod
    def _hosted_models_see_pixels(cls, values: Any) -> Any:
        is_hosted = str(values.get("model", BUILTIN)).strip().lower() != BUILTIN
        is_hosted &= str(values.get("writer_model")).strip().lower() != BUILTIN
        return {"observe": "pixels"} | values if is_hosted else values


class RunSettings(WorldSettings, SuiteSettings):
    """The settings of ``execstate run``."""

    from_run: Annotated[UserPath | None, Metavar("RUN")] = Field(
        default=None,
        description="Repeat this folder, or `reference`, with its cells, settings, prompts and "
        "stored code, which it runs. Other flags override those.",
    )
    seeds: Repeatable[Annotated[int, Field(ge=0, lt=2**63)]] = Field(
        default=(0,),
        min_length=1,
        description="Decides the luck in each episode. Another seed plays the same cells again.",
    )
    policy: Annotated[str | None, Metavar("FILE:CLASS")] = Field(
        default=None, description="A policy of your own. The default arm is then nomem alone."
    )
    wrappers: Annotated[Repeatable[str], Metavar("FILE:CLASS")] = Field(
        default=(), description="A Gymnasium wrapper for the environment. The first is innermost."
    )

    def parse_arms(self, *beside_default: str) -> "tuple[list[Arm], list[str]]":
        """Each arm comes with the policy and wrappers, which are loaded to check them."""
        from execstate.core.usercode import Extension

        if self.policy and not self.arms:
            return self.model_copy(update={"arms": ("nomem",)}).parse_arms(*beside_default)
        arms, redo = super().parse_arms(*beside_default)
        if self.policy is None and not self.wrappers:
            return arms, redo
        from execstate.agent.own_policy import create_policy
        from execstate.agent.wrapping import load_wrapper

        policy = None if self.policy is None else Extension.parse(self.policy)
        wrappers = tuple(map(Extension.parse, self.wrappers))
        for wrapper in wrappers:
            load_wrapper(wrapper)
        if policy:
            create_policy(policy)
        return [
            replace(arm, policy=policy or arm.policy, wrappers=wrappers or arm.wrappers)
            for arm in arms
        ], redo

    @property
    def repeats_cells(self) -> bool:
        return bool(self.from_run and self.suite and self.suite.parent == self.from_run)

    def _read_arm(self, text: str) -> "Arm":
        from execstate.runs.repeating import stored_arm

        return stored_arm(self.from_run, text) if self.from_run else super()._read_arm(text)

    @model_validator(mode="before")
    @classmethod
    def _takes_the_folders_settings(cls, values: Any) -> Any:
        if not str(values.get("from_run") or "").strip():
            return values
        from execstate.runs.repeating import with_stored_settings

        return with_stored_settings(values, cls.model_fields)
