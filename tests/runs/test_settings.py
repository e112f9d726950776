import codecs

import pytest
from hypothesis import given, strategies as st

from execstate.core.errors import UserError
from execstate.runs.settings import RunSettings

TOML = 'model = "openai/m"\narm = ["mem", "rr"]\nseeds = 3\nmax-cost = 5\nhouses = "flats"\n'


@pytest.mark.parametrize(
    "saved", [TOML.encode(), codecs.BOM_UTF8 + TOML.replace("\n", "\r\n\r\n").encode()]
)
def test_a_file_gives_what_flags_give_and_flags_override_it(tmp_path, saved):
    (tmp_path / "run.toml").write_bytes(saved)
    assert RunSettings.load(tmp_path / "run.toml", max_cost="7", cells=None) == RunSettings(
        model="openai/m", arms=("mem", "rr"), seeds=(3,), max_cost=7, houses=tmp_path / "flats"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_cots = 5", "unknown setting 'max_cots' (did you mean 'max_cost'?)"),
        ("slip = 20", "slip: Input should be less than or equal to 1"),
        ("max_cost = true", "max_cost: it needs a value, not true"),
        ("max_cost = nan", "max_cost: Input should be a finite number"),
        ("cells = 5\nmodel = gemini", "not valid TOML: Invalid value (at line 2, column 9)"),
        ("out = ''", "out: the path is empty"),
        ("[run]\ncells = 5", "settings go at the top level, not under [run]"),
        ("arm = 'mem'\narms = ['rr']", "'arms' is set twice, once as 'arms'"),
    ],
)
def test_a_faulty_file_is_named_with_the_cause(tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    with pytest.raises(UserError) as raised:
        RunSettings.load(tmp_path / "run.toml")
    assert str(raised.value) == f"{tmp_path / 'run.toml'}: {message}"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "gemni/flash"}, "did you mean 'gemini/flash'"),
        ({"out": ""}, "--out: the path is empty"),
        ({"shard": "5/4"}, "--shard: '5/4' is not I/N"),
        ({"shard": "0/0"}, "--shard: '0/0' is not I/N"),
        ({"seeds": ["x"]}, "--seed: Input should be a valid integer"),
        ({"model": "openai/m", "base_url": "localhost:8000"}, "--base-url: give a whole address"),
        ({"api_key_env": "sk-dummy"}, "--api-key-env: give the name of a variable"),
        ({"input_price": 1}, "both --input-price and --output-price"),
        ({"base_url": "http://127.0.0.1:1"}, "--model builtin takes no --base-url"),
        ({"model": "anthropic/m", "temperature": 0}, "takes no --temperature"),
        ({"suite": ".", "houses": "h"}, "--suite brings its own houses"),
    ],
)
def test_faulty_flags(settings, message):
    with pytest.raises(UserError, match=message):
        RunSettings.load(**settings)


def test_hosted_models_see_pixels_unless_told_otherwise():
    assert RunSettings().conditions.observe == "captions"
    assert RunSettings(model="gemini/m").conditions.observe == "pixels"
    assert RunSettings(model="gemini/m", observe="captions").conditions.observe == "captions"


@given(st.text(), st.integers(1, 9), st.sampled_from([0, 1]))
def test_every_batch_is_in_one_shard_whether_counted_from_zero_or_one(batch, count, first):
    shards = [RunSettings(shard=f"{first + index}/{count}") for index in range(count)]
    assert sum(shard.owns(batch) for shard in shards) == 1


def test_deeply_nested_toml_is_one_line(tmp_path):
    (tmp_path / "deep.toml").write_text("arm = " + "[" * 5000 + "]" * 5000)
    with pytest.raises(UserError, match=r"deep\.toml: nested too deeply"):
        RunSettings.load(tmp_path / "deep.toml")
