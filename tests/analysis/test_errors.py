import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import naive
from helpers import count_errors, seeds


@settings(max_examples=400)
@given(st.integers(1, 300), st.integers(1, 30), st.integers(1, 30), st.floats(0, 1), seeds)
def test_errors_match_the_oracle(n, true_classes, found_classes, share, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(true_classes, size=n)
    found = np.where(rng.random(n) < share, rng.integers(found_classes, size=n), truth // 2)
    expected = naive.misplaced(truth, found), naive.wrong_pairs(truth, naive.same_class(found))
    assert count_errors(truth, found) == expected
    assert count_errors(truth.astype(str), -found) == expected
