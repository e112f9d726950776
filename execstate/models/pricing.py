"""What calls cost."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time
from importlib.metadata import version
from typing import TYPE_CHECKING

from execstate.core.messages import Reply, Request
from execstate.models.base import Completion
from execstate.models.options import BUILTIN, ModelOptions

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MOST_FRAMING_TOKENS = 500
_CHARACTERS_PER_TOKEN = 4
_BATCH_SHARE = 0.5
_CACHE_WRITE_SURCHARGE = 0.25
_NOT_STORED = ("stop", "thought", "thinking")


class Pricing:
    """The user's prices if they gave any, or else the list that ``genai-prices`` ships."""

    def __init__(self, options: ModelOptions) -> None:
        self._options = options
        self._model = None if options.model == BUILTIN else options.hosted()
        self._most_per_image = self._model.most_image_tokens if self._model else 0
        self.charges_cache_writes = bool(self._model and self._model.marks_cache)
        """Whether the first request with a given prefix pays extra to have it cached."""

    @property
    def known(self) -> bool:
        """Whether calls can be priced at all."""
        return self.cost(1, 1) is not None

    @property
    def in_words(self) -> str | None:
        """The price of a million tokens, if it is known."""
        price_in, price_out = self.cost(1000, 0), self.cost(0, 1000)
        if price_in is None or price_out is None:
            return None
        return _per_million(price_in, price_out)

    @property
    def dated(self) -> str | None:
        """Where the price comes from, the day on which it holds, and the next change that the
        list announces, as sentences. None for ``builtin``, or if no price is known.
        """
        name = self._options.model
        if self._model is None or not self.known:
            return None
        if self._options.input_price is not None:
            return f"{name} costs {self.in_words} for a million tokens, at your prices."
        today = datetime.now(UTC).date()
        text = (
            f"{name} costs {self.in_words} for a million tokens on {today}, "
            f"by the list in genai-prices {version('genai-prices')}."
        )
        if change := self._next_change():
            text += f" The list announces {change}."
        return text

    @property
    def context_tokens(self) -> int | None:
        """The model's context, if the price list gives it."""
        with suppress(LookupError):
            return self._listed(0).model.context_window if self._model else None
        return None

    def _listed(self, tokens_each_way: int, when: datetime | None = None) -> "PriceCalculation":
        from genai_prices import Usage, calc_price

        assert self._model
        usage = Usage(input_tokens=tokens_each_way, output_tokens=tokens_each_way)
        name, provider = self._options.model_name, self._model.price_list
        return calc_price(usage, name, provider_id=provider, genai_request_timestamp=when)

    def _next_change(self) -> str | None:
        prices = self._listed(0).model.prices
        starts = [
            datetime.combine(day, time(), UTC)
            for price in (prices if isinstance(prices, list) else [])
            if (day := getattr(price.constraint, "start_date", None))
        ]
        if not (start := min((s for s in starts if s > datetime.now(UTC)), default=None)):
            return None
        then = self._listed(1000, start)
        words = _per_million(float(then.input_price), float(then.output_price))
        return f"{words} from {start.date()}"

    def cost(
        self,
        input_tokens: int,
        output_tokens: int,
        cached_tokens: int = 0,
        served_by: str = "",
        *,
        cache_write_tokens: int = 0,
        batch: bool = False,
    ) -> float | None:
        """US dollars, or None. ``input_tokens`` includes those read from and written to a cache.

        A call that was rerouted is priced as the dearer of both models.
        """
        options = self._options
        if self._model is None:
            return 0.0
        written = min(cache_write_tokens, input_tokens)
        read = min(cached_tokens, input_tokens - written)
        if options.input_price is not None and options.output_price is not None:
            total = (input_tokens + _CACHE_WRITE_SURCHARGE * written) * options.input_price
            total += output_tokens * options.output_price
            if options.cached_price is not None:
                total += read * (options.cached_price - options.input_price)
            return total / 1e6 * (_BATCH_SHARE if batch else 1)
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=written or None,
        )
        costs = []
        for name in {options.model_name, served_by} - {""}:
            with suppress(LookupError):
                listed = calc_price(usage, name, provider_id=self._model.price_list)
                cost = float(listed.total_price)
                if batch:  # A list may halve all but cache reads, or give no batch rates at all.
                    context = {"processing": "batch"}
                    halved = calc_price(
                        usage, name, provider_id=self._model.price_list, price_context=context
                    )
                    has_rates = halved.model_price != listed.model_price
                    cost = float(halved.total_price) if has_rates else cost * _BATCH_SHARE
                costs.append(cost)
        return max(costs, default=None)

    def reply(self, completion: Completion, seconds: float = 0.0, batch: bool = False) -> Reply:
        """The completion with its cost, as a run stores it."""
        reported = {k: v for k, v in vars(completion).items() if k not in _NOT_STORED}
        reply = Reply(**reported, seconds=seconds, batch=batch)
        return replace(reply, cost=self.cost_of(reply))

    def cost_of(self, reply: Reply) -> float | None:
        """A reply's cost at these prices. Output that was not counted is taken to have run to
        the limit. None if the input was not counted, which calls for the request's `worst_case`.
        """
        if self._model and not reply.input_tokens:
            return None
        return self.cost(
            reply.input_tokens,
            reply.output_tokens or (self._options.max_output_tokens if reply.estimated else 0),
            reply.cached_tokens,
            reply.served_by,
            cache_write_tokens=reply.cache_write_tokens,
            batch=reply.batch,
        )

    def worst_case(self, request: Request, batch: bool = False) -> float | None:
        """The cost if every byte of text were a token, all were written to a cache that charges
        for it, and the reply ran to its limit.
        """
        texts = [part for part in request.parts if isinstance(part, str)]
        images = len(request.parts) - len(texts)
        size = sum(len(text.encode()) for text in (request.system, str(request.schema), *texts))
        tokens = size + images * self._most_per_image + _MOST_FRAMING_TOKENS
        written = tokens if self.charges_cache_writes else 0
        limit = self._options.max_output_tokens
        return self.cost(tokens, limit, cache_write_tokens=written, batch=batch)

    def cached_prefix_tokens(self, request: Request) -> int:
        """About how many of the request's first tokens a cache can serve: 0 if too few for it."""
        least = self._model and self._model.least_cached_tokens
        tokens = (len(request.system) + request.prefix) // _CHARACTERS_PER_TOKEN
        return tokens if request.prefix and least and tokens >= least else 0


def _per_million(thousand_in: float, thousand_out: float) -> str:
    return f"${1000 * thousand_in:g} in and ${1000 * thousand_out:g} out"


def image_tokens(options: ModelOptions, width: int, height: int) -> int:
    """About how many input tokens the model counts for one image. ``builtin`` gets none."""
    return 0 if options.model == BUILTIN else options.hosted().image_tokens(width, height)
