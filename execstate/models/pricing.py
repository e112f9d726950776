"""What calls cost."""

from contextlib import suppress

from execstate.core.messages import Request
from execstate.models.options import BUILTIN, ModelOptions

MOST_TOKENS_PER_IMAGE = 5000
_MOST_FRAMING_TOKENS = 500


class Pricing:
    """The user's prices if they gave any, or else the list that ``genai-prices`` ships."""

    def __init__(self, options: ModelOptions) -> None:
        self._options = options

    @property
    def known(self) -> bool:
        return self.cost(1, 1) is not None

    def cost(
        self, input_tokens: int, output_tokens: int, cached_tokens: int = 0, served_by: str = ""
    ) -> float | None:
        """US dollars, or None. A call that was rerouted is priced as the dearer of both models."""
        options = self._options
        if options.model == BUILTIN:
            return 0.0
        if options.input_price is not None and options.output_price is not None:
            return (input_tokens * options.input_price + output_tokens * options.output_price) / 1e6
        from genai_prices import Usage, calc_price

        usage = Usage(
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            cache_read_tokens=min(cached_tokens, input_tokens),
        )
        price_list = options.hosted().price_list
        costs = []
        for name in {options.model_name, served_by} - {""}:
            with suppress(LookupError):
                costs.append(float(calc_price(usage, name, provider_id=price_list).total_price))
        return max(costs, default=None)

    def worst_case(self, request: Request) -> float | None:
        """The cost if every byte of text were a token and the reply ran to its limit."""
        texts = [part for part in request.parts if isinstance(part, str)]
        images = len(request.parts) - len(texts)
        size = sum(len(text.encode()) for text in (request.system, str(request.schema), *texts))
        tokens = size + images * MOST_TOKENS_PER_IMAGE + _MOST_FRAMING_TOKENS
        return self.cost(tokens, self._options.max_output_tokens)
