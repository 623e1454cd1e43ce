import numba
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

import naive
import unflip
from helpers import flip_rates, seeds
from unflip.estimators.splitting.chain import empty_chain, load_chain, score_row
from unflip.estimators.splitting.descent import _Descent
from unflip.estimators.splitting.margins import NOISY, row_margin, tally_levels
from unflip.jit.team import Team
from unflip.methods.cuts.method import Bernstein
from unflip.methods.cuts.rules import cut_rule
from unflip.models.planted.setting import make_setting


@numba.njit
def fill_margins(chain, rules, margins):
    for x in range(margins.size):
        score_row(chain, x)
        count = tally_levels(chain.tally, chain.scores[x])
        margins[x] = row_margin(rules[0], chain.tally, count, chain.sizes[chain.labels[x]])


@settings(max_examples=400)
@given(
    st.integers(8, 45),
    flip_rates,
    st.sampled_from([0, 0.02, 0.1]),
    st.sampled_from(["bernstein", "thesis"]),
    st.sampled_from([0.1, 0.3, 0.5]),
    seeds,
)
def test_a_margin_at_or_below_zero_is_exactly_a_wrong_row(n, p, noise, method, epsilon, seed):
    assume(3 <= naive.min_class_size(n, epsilon) <= n / 2)
    instance = unflip.sample(n, noise, epsilon, seed=seed)
    truth = naive.same_class(instance.labels)
    pairs = np.argwhere(np.triu(instance.relation.to_dense() ^ truth)).astype(np.int32, order="C")
    chain, margins = empty_chain(n, n, n * n), np.empty(n)
    load_chain(chain, instance.labels, pairs, len(pairs))
    fill_margins(chain, cut_rule(method == "thesis", n, p, epsilon), margins)
    rows = unflip.recover(instance.relation, method, p=p, epsilon=epsilon).to_dense()
    assert np.array_equal(margins <= 0, (rows != truth).any(axis=1))


@pytest.mark.parametrize("p", [0.03, 0.2])
def test_moves_alone_keep_the_model_and_the_scores(p):
    n, size = 12, 4000
    descent = _Descent(Bernstein(), make_setting(n, p, 0.25), size, 1.0, 0, NOISY, Team())
    start = descent.population
    start.labels[:], start.counts[0] = np.arange(n) // 6, 0  # every clone starts from no flips
    descent._move(np.zeros(size, int), 5000)
    labels, pairs, counts, _ = descent.population
    flipped = np.zeros((size, n, n), bool)
    for clone in range(size):
        ends = pairs[clone, : counts[clone]].T
        flipped[clone, *ends] = flipped[clone, *ends[::-1]] = True
    for observed, tries in ((counts, 66), (flipped[:, 0].sum(1), 11), (flipped[:, 5].sum(1), 11)):
        law = stats.binom(tries, p)
        assert observed.mean() == pytest.approx(law.mean(), abs=4 * law.std() / size**0.5)
        assert observed.var() == pytest.approx(law.var(), rel=0.12)
    assert stats.chisquare(np.bincount(labels.sum(1))[3:]).pvalue > 1e-3  # sizes 3 .. 9
    assert np.array_equal(
        descent.chain.scores, naive.scores(naive.same_class(labels[-1]) ^ flipped[-1])[0]
    )
