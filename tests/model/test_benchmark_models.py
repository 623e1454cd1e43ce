"""`lfr` and `network`."""

import itertools
import sys
from pathlib import Path

import networkit
import numpy as np
import pytest

import unflip
from helpers import numbers


def test_lfr_keeps_its_realised_mu_and_ignores_jobs_and_threads():
    grid = {
        "n": 1000,
        "model": "lfr(mu=[0.1,0.8])",
        "method": ["infomap", "components"],
        "trials": 3,
    }
    rows = unflip.sweep(**grid, jobs=1)
    threads = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(3)
    assert numbers(unflip.sweep(**grid, jobs=2)) == numbers(rows)
    assert networkit.getMaxNumberOfThreads() == 3
    networkit.setNumberOfThreads(threads)
    assert all(0 < abs(row.realised_mu - row.mu) < 0.04 for row in rows)
    assert rows[0].ari > 0.99 and rows[1].ari == 0 and "networkit" in rows[0].made_by
    instance = unflip.sample(1000, model="lfr(mu=0.3, min_size=30)")
    assert 17 < instance.relation.degrees.mean() < 23 and np.bincount(instance.labels).min() >= 30


def test_a_draw_that_is_not_realizable_is_drawn_again(monkeypatch):
    seeds, set_seed = [], networkit.setSeed
    monkeypatch.setattr(networkit, "setSeed", lambda *x: (seeds.append(x), set_seed(*x)))
    model = "lfr(mu=0.1, min_size=10, max_size=50)"
    (row,) = unflip.sweep(300, model=model, method="pivot", trials=20, jobs=1)
    assert row.trials == 20 < len(set(seeds))


@pytest.mark.parametrize(
    ("inside", "cause"),
    [
        ("mu=0.1, min_size=10, max_size=20", "no graph was realizable"),
        ("mu=0.1, degree=60", "at most max_degree"),
        ("mu=0.1, max_size=600", "at most n"),
        ("mu=1.5", "between 0 and 1"),
        ("degree=10", "needs a value of mu"),
    ],
)
def test_lfr_refuses_before_work(inside, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        unflip.sweep(500, model=f"lfr({inside})", out=tmp_path / "r.csv")
    assert not list(tmp_path.iterdir())


def test_lfr_names_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "networkit", None)
    with pytest.raises(ValueError, match='needs the extra "peers"'):
        unflip.sweep(500, model="lfr(mu=0.3)")


@pytest.fixture
def network(tmp_path, monkeypatch):
    """Two cliques of 20, and an item with no link, which the truth lists first."""
    monkeypatch.chdir(tmp_path)
    pairs = [(a, b) for a, b in itertools.combinations(range(40), 2) if a % 2 == b % 2]
    Path("links.csv").write_text("from,to\n" + "".join(f"x{a},x{b}\n" for a, b in pairs))
    Path("truth.csv").write_text(
        "alone,odd\n" + "".join(f"x{a},{('even', 'odd')[a % 2]}\n" for a in range(40))
    )
    return "network(links=links.csv, truth=truth.csv{})".format


def test_a_network_is_shuffled_and_made_noisy(network):
    first, second = (unflip.sample(model=network(""), trial=trial) for trial in (0, 1))
    assert (first.n, first.relation.links) == (41, 380) and (first.labels != second.labels).any()
    counts = np.zeros(2)
    for trial in range(200):
        instance = unflip.sample(model=network(", missed=0.3, false=0.2"), trial=trial)
        counts += np.bincount(np.equal(*(instance.labels[x] for x in instance.relation.pairs())))
    assert counts / 200 == pytest.approx([0.2 * 420, 0.7 * 380 + 0.2 * 20], abs=2.5)


def test_the_files_content_is_part_of_the_cell(network, capsys):
    cell = {"model": network(", missed=[0,0.5]"), "method": "pivot", "trials": 4, "out": "r.csv"}
    rows = unflip.sweep(**cell)
    assert unflip.sweep(**cell) == rows and "1 of its items have no link" in capsys.readouterr().err
    Path("truth.csv").write_text("".join(f"x{a},{a % 2}\n" for a in range(40)))
    assert unflip.sweep(**cell)[0].failures == 0 < rows[0].failures


@pytest.mark.parametrize(
    ("truth", "n", "cause"),
    [
        ("x0,a\nx1,b\n", None, "38 items have no class"),
        (None, 50, "leave out n"),
        ("", None, "truth.csv"),
    ],
)
def test_files_that_disagree_are_refused(network, truth, n, cause):
    if truth is not None:
        Path("truth.csv").write_text(truth)
    with pytest.raises(ValueError, match=cause):
        unflip.sweep(n, model=network(""))


def test_lfr_keeps_to_its_class_sizes():
    sizes = [
        np.bincount(unflip.sample(128, model="lfr(mu=0.5)", trial=i).labels) for i in range(30)
    ]
    assert max(map(max, sizes)) <= 100


def test_another_networks_truth_is_refused(network):
    Path("truth.csv").write_text("".join(f"x{a},{a % 2}\n" for a in range(100)))
    with pytest.raises(ValueError, match="does not go with"):
        unflip.sample(model=network(""))


def test_a_table_keeps_both_versions_of_a_network(network):
    cell = {"model": network(""), "method": "pivot", "trials": 4, "out": "r.csv"}
    unflip.sweep(**cell)
    Path("truth.csv").write_text(Path("truth.csv").read_text().replace("x0,even", "x0,odd"))
    unflip.sweep(**cell)
    assert len(unflip.table("r.csv", format="csv").splitlines()) == 3
