import itertools

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from benchmarks import audit_statistics as simulation
from execstate.audit import cluster_interval, holm, mcnemar, ratio_test, sign_flip_test
from execstate.audit.text import format_p


@pytest.mark.parametrize(
    ("b", "c", "shown"),
    [(9, 0, ".004"), (10, 0, ".002"), (13, 4, ".049"), (0, 0, "1.00"), (2, 7, ".18")],
)
def test_known_mcnemar_values(b, c, shown):
    assert format_p(mcnemar(b, c)) == shown


@given(st.integers(0, 5000), st.integers(1, 5000))
def test_mcnemar_is_the_exact_binomial_test_for_thousands_of_pairs(b, c):
    assert mcnemar(b, c) == pytest.approx(stats.binomtest(b, b + c).pvalue, rel=1e-9, abs=1e-200)


@given(st.lists(st.integers(-5, 5), max_size=9), st.sampled_from([1, 0.1]))
def test_sign_flip_matches_enumeration(values, scale):
    sums = [abs(np.dot(signs, values)) for signs in itertools.product((-1, 1), repeat=len(values))]
    expected = np.mean(np.array(sums) >= abs(sum(values)))
    assert sign_flip_test(np.multiply(values, scale)) == pytest.approx(expected)


def test_sampled_permutations_approach_the_exact_p_and_are_never_zero():
    values = np.random.default_rng(0).integers(-4, 6, 61)
    assert sign_flip_test(values / 7) == pytest.approx(sign_flip_test(values), abs=0.015)
    assert sign_flip_test([0.5] * 60) == 1 / 10_000


@given(st.lists(st.tuples(*[st.integers(0, 4), st.integers(1, 4)] * 2), min_size=2, max_size=7))
def test_ratio_test_is_never_below_the_enumerated_swaps(cells):
    def gap(swaps):
        k, n, other_k, other_n = np.sum(
            [np.roll(c, s) for c, s in zip(cells, swaps, strict=True)], 0
        )
        return abs(k / n - other_k / other_n)

    gaps = np.array([gap(swaps) for swaps in itertools.product((0, 2), repeat=len(cells))])
    p = ratio_test([cell[:2] for cell in cells], [cell[2:] for cell in cells])
    assert np.mean(gaps >= gaps[0] - 1e-12) - 1e-9 <= p <= 1


def test_the_ratio_test_is_about_the_ratio_and_not_the_count():
    assert ratio_test([(1, 2)] * 30, [(4, 8)] * 30) == 1
    assert ratio_test([(1, 2)] * 30, [(1, 8)] * 30) < 0.001
    assert ratio_test([(0, 0)] * 30, [(1, 8)] * 30) is None


@pytest.mark.parametrize("events", [1, 3, 5, 8])
def test_a_few_events_are_not_made_significant_by_unequal_denominators(events):
    baseline = [(int(cell < events), 2) for cell in range(150)]
    arm = [(0, 2 + (cell > 115)) for cell in range(150)]
    assert ratio_test(baseline, arm) == pytest.approx(mcnemar(events, 0), abs=0.01)


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]


@pytest.mark.parametrize("k", [0, 1, 12, 40])
def test_with_one_outcome_a_cluster_the_interval_is_clopper_pearson(k):
    interval = cluster_interval([1] * k + [0] * (40 - k), [1] * 40)
    assert interval == pytest.approx(tuple(stats.binomtest(k, 40).proportion_ci()), abs=0.006)


def test_more_episodes_of_the_same_houses_do_not_narrow_the_interval():
    k, n = np.array([0, 4, 4, 0, 1]), np.full(5, 4)
    assert cluster_interval(k * 10, n * 10) == pytest.approx(cluster_interval(k, n))
    assert cluster_interval([0], [0]) is None


@pytest.mark.parametrize(
    "draw", ["one_seed", "five_seeds", "skewed_mean", "per_turn_rate", "rare_rate_more_turns"]
)
def test_level_under_no_difference(draw):
    assert simulation.rejection_rate(getattr(simulation, draw), 300) < 0.075


@pytest.mark.parametrize(("houses", "mean"), [(3, 0.3), (10, 0.01)])
def test_coverage_with_few_houses_and_rare_events(houses, mean):
    assert simulation.coverage(simulation.share(houses, mean, 0.4), 200) >= 0.95
