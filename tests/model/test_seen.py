"""Pairs that were never compared, from the sampler to the methods and the files."""

import numpy as np
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import naive
import unflip
from helpers import numbers, seeds
from unflip.files.objects import as_relation
from unflip.files.options import Options


def states(relation):
    return relation.to_masked().astype(int).filled(-1)


@pytest.mark.parametrize("seen", [0.02, 0.5, 0.99])
def test_each_state_has_its_rate(seen):
    instance = unflip.sample(900, p_in=0.7, p_out=0.1, seen=seen, sizes=[1, 2])
    upper = np.triu_indices(900, 1)
    found, same = states(instance.relation)[upper], naive.same_class(instance.labels)[upper]
    for pairs, rate in ((found[same], 0.7), (found[~same], 0.1)):
        expected = pairs.size * np.array([1 - seen, seen * (1 - rate), seen * rate])
        assert (abs(np.bincount(pairs + 1) - expected) < 4 * np.sqrt(expected)).all()


@settings(max_examples=25)
@given(st.integers(8, 70), st.sampled_from([0, 0.02, 0.3, 0.9]), st.floats(0, 0.45), seeds)
def test_both_storages_give_the_same_instances_and_answers(n, seen, p, seed):
    dense, sparse = (
        unflip.sample(n, p, classes=3, seen=seen, seed=seed, storage=each)
        for each in ("dense", "sparse")
    )
    table = states(dense.relation)
    assert np.array_equal(table, states(sparse.relation))
    for method in ("likelihood", "belief", "editing", "genie"):
        one, two = (
            unflip.recover(each, method, effort=0.002 if method == "editing" else None)
            for each in (dense, sparse)
        )
        assert np.array_equal(one.labels, two.labels)
        assert 2 * one.flips == ((table >= 0) & (table != naive.same_class(one.labels))).sum()


def test_editing_needs_the_fewest_flips_among_the_seen_pairs():
    for trial in range(10):
        relation = unflip.sample(7, 0.3, classes=2, seen=0.6, trial=trial).relation
        table = states(relation)
        fewest = min(
            ((table >= 0) & (table != naive.same_class(x))).sum() for x in naive.partitions(7)
        )
        assert 2 * unflip.recover(relation, "editing").flips == fewest


def test_the_genie_weighs_seen_non_links():
    instance = unflip.sample(200, p_in=0.8, p_out=0.3, seen=0.1, sizes=[1, 3])
    table, members = states(instance.relation), np.eye(2)[instance.labels]
    np.fill_diagonal(table, -1)
    votes = ((table == 1) * np.log(0.8 / 0.3) + (table == 0) * np.log(0.2 / 0.7)) @ members
    found = unflip.recover(instance, "genie").labels
    assert (
        naive.misplaced(votes.argmax(axis=1), found) == 0 < naive.misplaced(instance.labels, found)
    )


def test_message_passing_reaches_the_published_error():
    rows = unflip.sweep(
        10_000, 0.25, seen="8/n", classes=2, method=["belief", "likelihood"], trials=1
    )
    assert [row.misclassification for row in rows] == pytest.approx([0.125, 0.125], abs=0.02)


def test_seeing_all_changes_nothing_and_seeing_less_is_refused_by_the_cut_rules():
    one, other = (unflip.sweep(20, trials=99, **seen)[0] for seen in ({}, {"seen": 1}))
    assert one.wrong_pairs_total == other.wrong_pairs_total
    with pytest.raises(ValueError, match="needs all pairs"):
        unflip.sweep(20, seen=0.9)
    with pytest.raises(ValueError, match="needs all pairs"):
        unflip.recover(unflip.sample(20, seen=0.9), "thesis")
    assert unflip.signal_to_noise(100, 2, p=0.25, seen=0.1) == pytest.approx(2.5)


def test_sweeps_resume(tmp_path):
    cell = {"n": 40, "p": 0.2, "seen": ["9/n", 0.7], "method": "genie", "jobs": 1}
    unflip.sweep(**cell, trials=3, out=tmp_path / "r.csv")
    resumed = unflip.sweep(**cell, trials=6, out=tmp_path / "r.csv")
    assert numbers(resumed) == numbers(unflip.sweep(**cell, trials=6))


@pytest.mark.parametrize("target", ["a.csv", "a.txt.gz", "a.mtx", "a.npy", "a.csv --format matrix"])
def test_a_sample_reads_back_the_same(cli, target):
    assert cli(f"sample --n 14 --p 0.2 --seen 0.2 --out {target}")[0] == 0
    expected = states(unflip.sample(14, 0.2, seen=0.2).relation)
    assert np.array_equal(states(unflip.read(target.split()[0]).relation), expected)
    assert "cannot tell" in cli("sample --n 14 --seen 0.2 --out b.npz")[2]


def test_every_form_marks_the_same_pairs_unseen(tmp_path):
    relation = unflip.sample(9, 0.2, seen=0.6).relation
    table, values = states(relation), relation.to_masked().astype(float).filled(np.nan)
    rows, columns = np.indices((9, 9)).reshape(2, -1)
    listed = pandas.DataFrame({"source": rows, "target": columns, "same": values.ravel()})
    whole = [
        relation.to_masked(),
        values,
        pandas.DataFrame(values),
        sparse.csr_array(values),
        listed,
    ]
    for form in [*whole, np.where(np.tri(9), values, np.nan)]:
        assert np.array_equal(states(as_relation(form, Options()).relation), table)
    pandas.DataFrame(values).to_csv(tmp_path / "matrix.csv")
    assert np.array_equal(states(unflip.read(tmp_path / "matrix.csv").relation), table)
    listed.dropna().to_csv(tmp_path / "list.csv", index=False)
    assert np.array_equal(
        states(unflip.read(tmp_path / "list.csv", unlisted="unseen").relation), table
    )
    assert np.array_equal(states(unflip.read(tmp_path / "list.csv").relation), table == 1)
