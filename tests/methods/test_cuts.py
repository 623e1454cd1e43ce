import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import naive
import unflip
from helpers import every_storage, flip_rates, item_counts, matrices, seeds

methods = st.sampled_from(["bernstein", "thesis"])
epsilons = st.one_of(st.sampled_from([0.1, 0.3, 0.5]), st.floats(0.01, 0.5))


def allowed(method, n, epsilon):
    size = naive.min_class_size(n, epsilon)
    return 2 * size <= n and (size >= 3 or method == "thesis")


@pytest.mark.parametrize("method", ["bernstein", "thesis"])
def test_the_thesis_example(method):
    example = json.loads((Path(__file__).parents[1] / "data/thesis-example.json").read_text())
    clean = naive.same_class(labels := np.array(example["labels"]))
    noisy = clean.copy()
    for x, y in example["flips"]:
        noisy[x, y] = noisy[y, x] = not clean[x, y]
    assert unflip.scores(clean).tolist() == example["clean_scores"]
    assert unflip.scores(noisy).tolist() == example["noisy_scores"]
    instance = unflip.Instance(labels, every_storage(noisy)[0], example["p"], example["epsilon"])
    working = unflip.explain(instance, method=method, item=0)
    assert np.array_equal(working.found.to_dense(), clean)
    bounds = dict(zip(map(str, working.cuts["cut"]), working.cuts["bound"], strict=True))
    assert len(bounds) == (17 if method == "thesis" else 10)
    assert bounds == pytest.approx(
        {cut: example["row0_bound_by_cut"][cut] for cut in bounds}, rel=1e-12
    )


@given(matrices(), methods, flip_rates, epsilons, seeds)
def test_any_reference_partition_gives_the_oracles_answer(matrix, method, p, epsilon, seed):
    assume(allowed(method, len(matrix), epsilon))
    n, truth = len(matrix), naive.pivot(matrix)
    thresholds, rows, labels = naive.recover(matrix, method, p, epsilon)
    for relation in every_storage(matrix, seed):
        found = unflip.recover(relation, method, p=p, epsilon=epsilon)
        assert np.array_equal(found.thresholds, thresholds)
        assert np.array_equal(found.labels, labels)
        assert np.array_equal(found.to_dense(), rows)
        assert found.errors(truth)["pair_error"] == naive.wrong_pairs(truth, rows) / (n * (n - 1))
    assert found.flips == naive.flips(matrix, labels)


@given(item_counts, methods, flip_rates, epsilons, seeds, st.sampled_from(["dense", "sparse"]))
def test_a_sweeps_errors_are_the_oracles_on_the_sampled_trials(
    n, method, p, epsilon, seed, storage
):
    assume(allowed(method, n, epsilon))
    (row,) = unflip.sweep(n, p, epsilon, method, trials=4, seed=seed, jobs=1, storage=storage)
    misplaced, wrong = [], []
    for trial in range(4):
        instance = unflip.sample(n, p, epsilon, seed=seed, trial=trial)
        _, rows, labels = naive.recover(instance.relation, method, p, epsilon)
        misplaced.append(naive.misplaced(instance.labels, labels))
        wrong.append(naive.wrong_pairs(instance.labels, rows))
    assert row.failed_trials == tuple(np.flatnonzero(wrong))
    assert (row.misplaced_total, row.misplaced_squares) == (
        sum(misplaced),
        np.square(misplaced).sum(),
    )
    assert (row.wrong_pairs_total, row.wrong_pairs_largest) == (sum(wrong), max(wrong))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"method": "best"}, "unknown method 'best'"),
        ({"method": "genie"}, "sweeps only"),
        ({"method": "spectral"}, "number of classes"),
        ({"method": "bernstein", "p": 0.1}, "both p and epsilon"),
        ({"method": "thesis", "p": 0.5, "epsilon": 0.3}, "below 1/2"),
        ({"method": "bernstein", "p": 0.1, "epsilon": 0.1}, "too small for bernstein"),
        ({"method": "thesis", "p": 0.1, "epsilon": 0.6}, "too large"),
    ],
)
def test_bad_requests_name_their_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        unflip.recover(np.eye(20), **arguments)
