import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import special, stats

import naive
import unflip
from helpers import seeds
from unflip.jit.team import Team
from unflip.methods.yardsticks import genie
from unflip.theory.bound import safe_flips


@pytest.mark.parametrize(
    ("n", "flips", "bound"), [(100, 5, 0.0507), (200, 11, 1.18e-7), (1000, 59, 7.37e-81)]
)
def test_published_bounds(n, flips, bound):
    assert safe_flips(n, 1 / n, 0.3) == flips
    assert math.exp(unflip.failure_bound(n, "1/n", 0.3)) == pytest.approx(bound, rel=5e-3, abs=0)


@given(st.integers(10, 1500), st.sampled_from([0.1, 1, 5, 30]), st.floats(0.02, 0.5))
def test_the_bound_matches_the_oracle(n, flips_each, epsilon):
    p = flips_each / n
    assume(3 <= naive.min_class_size(n, epsilon) <= n / 2 and p < 0.5)
    flips = naive.largest_safe_degree(n, p, epsilon)
    assert safe_flips(n, p, epsilon) == flips
    tail = (
        0 if flips is None else special.logsumexp(stats.binom.logpmf(range(flips + 1, n), n - 1, p))
    )
    assert unflip.failure_bound(n, p, epsilon) == pytest.approx(min(0, math.log(n) + tail))


def test_the_bound_far_below_the_floats():
    n = 10**7
    first_term = math.log(n) + stats.binom.logpmf(safe_flips(n, 1 / n, 0.3) + 1, n - 1, 1 / n)
    assert unflip.failure_bound(n, 1 / n, 0.3) == pytest.approx(first_term, rel=1e-10)
    assert unflip.failure_bound(100, 0) == -math.inf
    assert unflip.failure_bound(50) == 0


@given(st.integers(40, 160), st.sampled_from([0.2, 0.3, 0.45]), st.floats(0, 1), seeds)
def test_harmful_flips_within_the_safe_degree_never_cause_failure(n, epsilon, share_false, seed):
    most, rng = safe_flips(n, 1 / n, epsilon), np.random.default_rng(seed)
    assume(most)
    labels = unflip.sample(n, 0, epsilon, seed=seed).labels
    truth, flipped = naive.same_class(labels), np.zeros((n, n), bool)
    inside, outside = np.flatnonzero(truth[0])[1:], np.flatnonzero(~truth[0])
    false = round(share_false * most)
    # Item 0 loses members and gains outsiders; a member loses, and an outsider gains, its others.
    aimed = [(0, y) for y in (*outside[1 : false + 1], *inside[1 : most - false + 1])]
    aimed += [(z, y) for z in (inside[0], outside[0]) for y in inside[::-1]]
    for x, y in (*aimed, *rng.integers(n, size=(n * most * (seed % 2), 2))):
        if x != y and max(flipped[x].sum(), flipped[y].sum()) < most:
            flipped[x, y] = flipped[y, x] = True
    found = unflip.recover(truth ^ flipped, "bernstein", p=1 / n, epsilon=epsilon)
    assert np.array_equal(found.to_dense(), truth)


def test_no_measured_rate_lies_above_the_bound():
    rows = unflip.sweep([12, 16, 20, 30, 60], [0.0005, 0.002, 0.01], trials=50_000)
    assert sum(row.failures > 0 and row.log10_failure_bound < 0 for row in rows) >= 3
    assert all(row.failure_rate_low <= 10**row.log10_failure_bound for row in rows)


CRITICAL = [
    ([1, 1], 0.3, 0.379),
    ([3, 7], 0.3, 0.3),
    ([1] * 3, 0.3, 0.354),
    ([1, 9], 0.1, 0.1),
    ([1] * 10, 0.1, 0.326),
]


@pytest.mark.parametrize(("sizes", "epsilon", "critical"), CRITICAL)
def test_critical_p_divides_success_from_failure(sizes, epsilon, critical):
    assert unflip.critical_p(sizes, epsilon) == pytest.approx(critical, abs=1e-3)
    below, above = unflip.sweep(
        5000, [critical - 0.07, critical + 0.03], epsilon, sizes=sizes, trials=1
    )
    assert below.pair_error < 0.002 and above.pair_error > 0.01


@pytest.mark.parametrize(
    ("sizes", "p"), [([10, 10], 0.3), ([2, 5, 9], 0.2), ([4] * 6, 0.15), ([1, 1, 12], 0.1)]
)
def test_the_simulated_genie_has_the_exact_error(sizes, p):
    shares = []
    for trial in range(1500):
        instance = unflip.sample(sum(sizes), p, sizes=sizes, trial=trial)
        placed = genie(instance.relation, instance.labels, instance.model.noise, trial, Team())
        shares.append(np.mean(placed != naive.pivot(naive.same_class(instance.labels))))
    assert np.mean(shares) == pytest.approx(unflip.genie_error(sizes, p), abs=4 * stats.sem(shares))


def test_the_genie_in_a_sweep():
    (row,) = unflip.sweep(200, 0.4, sizes=[3, 7], method="genie", trials=1000, jobs=1)
    assert (
        row.misclassification_low < unflip.genie_error([60, 140], 0.4) < row.misclassification_high
    )


def test_tiny_genie_errors_are_exact():
    assert unflip.genie_error([500, 500], 0.1) == pytest.approx(
        stats.binom.sf(499, 999, 0.1), rel=1e-9, abs=0
    )
    assert unflip.genie_error([5, 5, 5], 0) == 0
