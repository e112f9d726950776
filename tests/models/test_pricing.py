"""Prices of caches, batches and images."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from execstate.models import ModelOptions, Pricing, image_tokens
from tests.models.asking import REQUEST, complete, options_for

TASK = "the plan " * 600
CACHEABLE = replace(REQUEST, parts=(f"{TASK}memory", *REQUEST.parts[1:]), prefix=len(TASK))


@pytest.mark.parametrize(
    ("provider", "name", "prices"),
    [("anthropic", "claude-sonnet-4-5", (3, 15, 0.3)), ("openai", "gpt-5.6-sol", (5, 30, 0.5))],
)
@pytest.mark.parametrize("listed", [True, False])
def test_a_marked_prefix_is_written_once_and_then_read(server, provider, name, prices, listed):
    given = dict(zip(("input_price", "output_price", "cached_price"), prices, strict=True))
    options = options_for(server, provider, name, **{} if listed else given)
    later = replace(CACHEABLE, parts=(f"{TASK}more memory",))
    first, second = (
        Pricing(options).reply(complete(server, provider, name, request))
        for request in (CACHEABLE, later)
    )
    assert server.calls[0].text == f"{TASK}memoryafter"
    assert (
        first.cache_write_tokens
        == second.cached_tokens
        == Pricing(options).cached_prefix_tokens(later)
    )
    assert first.cached_tokens == second.cache_write_tokens == 0 < second.cached_tokens
    assert first.cost + second.cost == pytest.approx(server.bill(*prices))


def test_a_server_that_takes_no_marker_is_sent_none(server):
    complete(server, "openai", "qwen", CACHEABLE)
    complete(server, "openai", "gpt-4o", CACHEABLE)
    own, older = server.calls
    assert b"cache" not in own.raw and own.parts == older.parts
    assert older.body["prompt_cache_key"] and older.raw.count(b"cache") == 1


def test_a_prefix_that_is_too_short_saves_nothing():
    assert (
        Pricing(ModelOptions(model="gemini/gemini-3.6-flash")).cached_prefix_tokens(CACHEABLE) == 0
    )


def test_a_batch_halves_what_the_list_says_it_does():
    pricing = Pricing(ModelOptions(model="openai/gpt-4o-mini"))
    assert pricing.cost(10**5, 10**4, batch=True) == pytest.approx(0.0105)
    assert pricing.cost(10**5, 0, 10**5, batch=True) == pytest.approx(0.0075)
    assert pricing.worst_case(REQUEST, batch=True) == pytest.approx(pricing.worst_case(REQUEST) / 2)


@pytest.mark.parametrize(
    ("model", "resolution", "tokens"),
    [
        ("openai/gpt-4o-mini", None, 14_167),
        ("openai/openai/gpt-4o-mini", "low", 2833),
        ("openai/gpt-4o", None, 425),
        ("openai/gpt-5-mini", None, 486),
        ("gemini/gemini-3.6-flash", None, 1120),
        ("vertex/gemini-3.6-flash", "low", 280),
        ("gemini/gemini-2.5-flash", None, 258),
        ("anthropic/claude-sonnet-5", None, 410),
    ],
)
def test_an_image_takes_the_models_own_tokens_and_fits_the_worst_case(model, resolution, tokens):
    options = ModelOptions(model=model, media_resolution=resolution, input_price=1, output_price=0)
    assert image_tokens(options, 640, 480) == tokens
    assert Pricing(options).worst_case(REQUEST) > tokens / 1e6


def test_a_price_is_dated_and_an_announced_change_is_named(monkeypatch):
    def dated_on(*day):
        class Clock(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime(*day, tzinfo=UTC)

        monkeypatch.setattr("execstate.models.pricing.datetime", Clock)
        return Pricing(ModelOptions(model="gemini/gemini-3.6-flash")).dated

    before = dated_on(2026, 12, 31)
    assert "on 2026-12-31, by the list in genai-prices" in before
    assert "announces $1.5 in and $7.5 out from 2027-01-01" in before
    assert "from 2027-01-01" not in dated_on(2027, 1, 1)
    assert (
        "your prices"
        in Pricing(ModelOptions(model="openai/m", input_price=1, output_price=2)).dated
    )
    assert Pricing(ModelOptions(model="openai/m")).dated is Pricing(ModelOptions()).dated is None


def test_the_cap_reserves_geminis_dearest_image_and_more_for_an_unknown_version():
    def reserved_for_an_image(model):
        given = {"input_price": 1e6, "output_price": 0, "media_resolution": "low"}
        pricing = Pricing(ModelOptions(model=f"gemini/{model}", **given))
        images = [part for part in REQUEST.parts if not isinstance(part, str)]
        more = replace(REQUEST, parts=(*REQUEST.parts, images[0]))
        return round(pricing.worst_case(more) - pricing.worst_case(REQUEST))

    assert reserved_for_an_image("gemini-3.6-flash") == 1120
    assert reserved_for_an_image("gemini-flash-latest") == 5000
