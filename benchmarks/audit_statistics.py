"""Simulates the audit's tests and intervals where the truth is known.

python benchmarks/audit_statistics.py [--trials N]
"""

import argparse

import numpy as np

from execstate.audit import cluster_interval, holm, ratio_test, sign_flip_test
from execstate.audit.power import mcnemar_power


def difficulty(rng, size, mean, correlation):
    """Chances that vary between houses or cells, with the given intra-class correlation."""
    concentration = 1 / correlation - 1
    return rng.beta(mean * concentration, (1 - mean) * concentration, size)


def one_seed(rng, cells=150):
    chance = np.repeat(difficulty(rng, cells // 5, 0.3, 0.3), 5)
    return sign_flip_test(rng.binomial(1, chance) - rng.binomial(1, chance))


def five_seeds(rng, cells=150):
    """Each cell suits one arm or the other, so its seeds agree; on average neither arm wins."""
    first, second = rng.binomial(5, difficulty(rng, (2, cells), 0.3, 0.5))
    return sign_flip_test(first - second)


def five_seeds_as_if_independent(rng, cells=150):
    first, second = rng.binomial(1, difficulty(rng, (2, cells, 1), 0.3, 0.5), (2, cells, 5))
    return sign_flip_test((first - second).ravel())


def skewed_mean(rng, cells=150):
    first, second = rng.poisson(rng.gamma(0.3, 3, cells), (2, cells))
    return ratio_test(np.c_[first, np.ones(cells)], np.c_[second, np.ones(cells)])


def per_turn_rate(rng, cells=150):
    n = rng.poisson(rng.gamma(1, 2, cells), (2, cells))
    k = rng.binomial(n, difficulty(rng, (2, cells), 0.2, 0.4))
    return ratio_test(np.c_[k[0], n[0]], np.c_[k[1], n[1]])


def _equal_rates(rng, rate, more_turns, cells=150):
    """One arm takes more turns than the other, at the same rate of events per turn."""
    n = rng.poisson(np.outer([1, more_turns], rng.gamma(2, 1, cells)))
    k = rng.binomial(n, rate)
    return ratio_test(np.c_[k[0], n[0]], np.c_[k[1], n[1]])


def rare_rate_more_turns(rng):
    return _equal_rates(rng, 0.005, 1.3)


def common_rate_triple_turns(rng):
    return _equal_rates(rng, 0.2, 3)


def rare_rate_triple_turns(rng):
    return _equal_rates(rng, 0.01, 3)


def any_of_twenty_after_holm(rng):
    return min(holm([one_seed(rng) for _ in range(20)]))


def share(houses, mean, correlation):
    def draw(rng):
        n = 1 + rng.poisson(rng.gamma(2, (150 / houses - 1) / 2, houses))
        k = rng.binomial(n, difficulty(rng, houses, mean, correlation))
        return cluster_interval(k, n), mean

    return draw


def mean(houses, true_mean):
    def draw(rng):
        n = 1 + rng.poisson(150 / houses - 1, houses)
        k = rng.negative_binomial(0.3 * n, 0.3 / (0.3 + true_mean * rng.gamma(2, 0.5, houses)))
        return cluster_interval(k, n, bounded=False), true_mean

    return draw


LEVELS = {
    "McNemar, 150 cells in 30 houses": one_seed,
    "Sign-flip, 5 seeds a cell": five_seeds,
    "Permutation, skewed mean": skewed_mean,
    "Permutation, per-turn rate": per_turn_rate,
    "Permutation, rate 0.5%, one arm with 1.3 times the turns": rare_rate_more_turns,
    "Permutation, rate 1%, one arm with 3 times the turns": rare_rate_triple_turns,
    "Permutation, rate 20%, one arm with 3 times the turns": common_rate_triple_turns,
    "Any of 20 tests after Holm": any_of_twenty_after_holm,
    "For contrast: 5 seeds taken as independent": five_seeds_as_if_independent,
}
COVERAGE = {
    "Share 30%, correlation 0.05": lambda houses: share(houses, 0.3, 0.05),
    "Share 30%, correlation 0.5": lambda houses: share(houses, 0.3, 0.5),
    "Share 1%, correlation 0.3 (often k = 0)": lambda houses: share(houses, 0.01, 0.3),
    "Skewed mean 0.3": lambda houses: mean(houses, 0.3),
    "Skewed mean 3": lambda houses: mean(houses, 3),
}
HOUSES = 3, 10, 40


def rejection_rate(draw, trials):
    rng = np.random.default_rng(1)
    return np.mean([draw(rng) < 0.05 for _ in range(trials)])


def coverage(draw, trials):
    rng = np.random.default_rng(2)
    return np.mean(
        [low <= truth <= high for (low, high), truth in (draw(rng) for _ in range(trials))]
    )


def simulated_power(cells, discordant, difference, trials):
    rng = np.random.default_rng(3)
    chances = (discordant - difference) / 2, 1 - discordant, (discordant + difference) / 2
    tests = (sign_flip_test(rng.choice([-1, 0, 1], cells, p=chances)) for _ in range(trials))
    return np.mean([p < 0.05 for p in tests])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    print("| No true difference | Rejected at .05 |\n|---|--:|")
    for name, draw in LEVELS.items():
        print(f"| {name} | {rejection_rate(draw, trials):.1%} |", flush=True)
    print("\n| Coverage of the 95% interval |", *(f"{houses} houses |" for houses in HOUSES))
    print("|---|" + "--:|" * len(HOUSES))
    for name, make in COVERAGE.items():
        print(f"| {name} |", *(f"{coverage(make(h), trials):.1%} |" for h in HOUSES), flush=True)
    design = 250, 0.3, 0.1
    print(
        f"\nPower for 250 cells, 30% discordant, 10 points apart: {mcnemar_power(*design):.1%} "
        f"computed, {simulated_power(*design, trials):.1%} simulated"
    )


if __name__ == "__main__":
    main()
