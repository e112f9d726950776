"""What the sampled calls would cost."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import astuple, dataclass, replace

from execstate.core.messages import Purpose
from execstate.models import BUILTIN, Pricing, image_tokens
from execstate.runs.dry_run.sampling import ArmSample
from execstate.runs.settings import EngineSettings, Role
from execstate.runs.tally import ModelTally

THINKING_TOKENS = {"none": 0, "minimal": 0, "low": 200, "medium": 500, "high": 1000, None: 500}
REPLIES_TO_MEASURE_BY = 20
_PRICED_TOKENS = 1000
"""Few enough to be in every price list's first tier, as our requests are."""


@dataclass(frozen=True)
class Bill:
    input_tokens: float = 0
    output_tokens: float = 0
    text: float = 0
    images: float = 0
    replies: float = 0
    thinking: float = 0
    """These four are dollars, and add up to the full price."""
    shared_replies: float = 0
    cache: float = 0
    batch: float = 0
    """These three are the dollars saved, each after those before it."""

    @property
    def full_price(self) -> float:
        return self.text + self.images + self.replies + self.thinking

    @property
    def to_pay(self) -> float:
        return self.full_price - self.shared_replies - self.cache - self.batch

    def times(self, factor: float) -> "Bill":
        return Bill(*(factor * value for value in astuple(self)))


def total(bills: Iterable[Bill]) -> Bill:
    return Bill(*map(sum, zip(*map(astuple, bills), strict=True)))


def price_arm(
    arm: ArmSample, settings: EngineSettings, measured: Mapping[Role, ModelTally]
) -> dict[Purpose, Bill]:
    """The bills of an arm's sampled jobs. The folder's replies give the output's length."""
    bills = {}
    for purpose, made in arm.made.items():
        model, paid = settings.for_purpose(purpose), arm.paid.get(purpose, Counter())
        output = measured_output(measured.get(settings.role_for(purpose)))
        whole, unshared = (_full_price(c, arm, model, output) for c in (made, paid))
        cache, batch = _discounts(paid, unshared, model)
        shared = whole.full_price - unshared.full_price
        bills[purpose] = replace(whole, shared_replies=shared, cache=cache, batch=batch)
    return bills


def measured_output(replies: ModelTally | None) -> float | None:
    """A reply's mean tokens with its thinking, if there are enough replies to tell."""
    if replies is None or replies.counted < REPLIES_TO_MEASURE_BY:
        return None
    return replies.output_tokens / replies.counted


def thinking_tokens(model: EngineSettings) -> int:
    return 0 if model.model == BUILTIN else THINKING_TOKENS[model.thinking]


def _full_price(
    counts: Counter[str], arm: ArmSample, model: EngineSettings, output: float | None
) -> Bill:
    calls, pricing = counts["calls"], Pricing(model)
    images = counts["images"] * image_tokens(model, *arm.image_size)
    assumed = counts["reply"] + calls * thinking_tokens(model)
    tokens_out = min(assumed, calls * model.max_output_tokens) if output is None else calls * output
    reply = min(counts["reply"], tokens_out)
    price_in, price_out = _rate(pricing, 1, 0), _rate(pricing, 0, 1)
    return Bill(
        input_tokens=counts["text"] + images,
        output_tokens=tokens_out,
        text=price_in * counts["text"],
        images=price_in * images,
        replies=price_out * reply,
        thinking=price_out * (tokens_out - reply),
    )


def _discounts(paid: Counter[str], bill: Bill, model: EngineSettings) -> tuple[float, float]:
    """The dollars that the provider's cache saves, and that its batch API then saves."""
    pricing = Pricing(model)
    read = 0 if model.batch else paid["prefix_again"]
    written = paid["prefix_first"] if pricing.charges_cache_writes else 0

    def cost(batch: bool) -> float:
        return (
            (bill.input_tokens - read - written) * _rate(pricing, 1, 0, batch=batch)
            + read * _rate(pricing, 1, 0, read=1, batch=batch)
            + written * _rate(pricing, 1, 0, written=1, batch=batch)
            + bill.output_tokens * _rate(pricing, 0, 1, batch=batch)
        )

    live = cost(batch=False) if read or written else bill.full_price
    return bill.full_price - live, live - cost(batch=True) if model.batch else 0.0


def _rate(
    pricing: Pricing, sent: int, got: int, read: int = 0, written: int = 0, batch: bool = False
) -> float:
    """The price of one token of the kind whose argument is 1."""
    n = _PRICED_TOKENS
    cost = pricing.cost(n * sent, n * got, n * read, cache_write_tokens=n * written, batch=batch)
    return (cost or 0.0) / n
