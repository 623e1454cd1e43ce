"""A generator of your own."""

import dataclasses
import inspect
import os
import re
from pathlib import Path

import networkx
import numba
import numpy as np
import pandas
import pytest
from scipy import sparse, stats

import unflip
from helpers import numbers


def cliques(n, rng, leak=0.1, classes=2):
    labels = rng.integers(classes, size=n)
    across = np.triu(rng.random((n, n)) < leak)
    return np.equal.outer(labels, labels) | across | across.T, labels


def test_any_jobs_resuming_and_replay_give_the_same_trials(tmp_path):
    methods = ["likelihood", "belief", "pivot", "bernstein(p=0.2, epsilon=0.2)"]
    grid = {"n": 30, "model": unflip.vary(cliques, leak=[0.3, "6/n"]), "method": methods, "seed": 4}
    files = {"out": tmp_path / "r.csv", "records": tmp_path / "t.csv"}
    unflip.sweep(**grid, trials=12, jobs=2, **files)
    rows = unflip.sweep(**grid, trials=20, jobs=1, **files)
    assert numbers(rows) == numbers(unflip.sweep(**grid, trials=20, jobs=1, storage="sparse"))
    assert len(unflip.load_results(files["out"])) == 8 and (rows[4].leak, rows[4].classes) == (
        0.2,
        2,
    )
    for record in pandas.read_csv(files["records"]).sample(40, random_state=0).itertuples():
        instance = unflip.sample(30, model=cliques, leak=record.leak, seed=4, trial=record.trial)
        found = unflip.recover(instance, next(x for x in methods if x.startswith(record.method)))
        assert found.errors(instance.labels)["pair_error"] == pytest.approx(record.pair_error)


def as_graph(n, rng):
    graph = networkx.planted_partition_graph(2, n // 2, 0.9, 0.05)  # on the global generator
    return graph, dict(graph.nodes(data="block"))


def as_frame(n, rng):
    matrix, labels = cliques(n, rng, 0)
    return pandas.DataFrame(rng.permutation(np.argwhere(np.triu(matrix, 1)))), labels


def as_sparse(n, rng):
    matrix, labels = cliques(n, rng, 0)
    return sparse.csr_array(matrix), np.array(["a", "b"])[labels]


@pytest.mark.parametrize("model", [as_graph, as_frame, as_sparse])
def test_any_form_of_relation(model):
    assert unflip.sweep(40, model=model, trials=3, jobs=1)[0].failures == 0
    first, second = (unflip.sample(40, model=model).relation.to_dense() for _ in range(2))
    assert (first == second).all()


def test_a_method_asks_for_the_models_parameters_and_has_its_own():
    told = []

    def method(relation, leak, n, classes, steps):
        told.append((leak, n, classes, steps))
        return [0] * n

    own = unflip.vary(method, steps=[1, 5])
    rows = unflip.sweep(30, model=unflip.vary(cliques, classes=3), method=own, trials=1, jobs=1)
    assert told == [(0.1, 30, 3, 1), (0.1, 30, 3, 5)] and [row.steps for row in rows] == [1, 5]
    unflip.sweep(
        30,
        p_in=0.9,
        p_out=0.2,
        method=lambda relation, p_out: told.append(p_out) or [0] * 30,
        trials=1,
        jobs=1,
    )
    assert told[-1] == 0.2


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda n: 1 / 0, "ZeroDivisionError"),
        (lambda n: np.eye(n), "a relation and its labels"),
        (lambda n: (np.eye(n - 1), [0] * n), "19 items"),
        (lambda n: (np.eye(n), [0] * 3), "one label for each"),
        (lambda n: (np.tri(n), [0] * n), "symmetric"),
        (lambda n: (networkx.path_graph(range(n)[::-1]), [0] * n), "as a mapping"),
    ],
)
def test_a_bad_answer_names_its_trial(answer, cause):
    def model(n, rng):
        return answer(n) if rng.random() < 0.2 else cliques(n, rng)

    with pytest.raises(unflip.MethodError, match=cause) as caught:
        unflip.sweep(20, model=model, trials=50, jobs=1)
    trial = int(re.match(r"the model went wrong in trial (\d+)", str(caught.value))[1])
    assert [row.trials for row in caught.value.rows] == [trial] * (trial > 0)
    with pytest.raises(ValueError, match=f"trial {trial} .*{cause}"):
        unflip.sample(20, model=model, trial=trial)


def test_a_generator_that_ends_its_process_is_reported():
    with pytest.raises(unflip.MethodError, match="worker died"):
        unflip.sweep(20, model=lambda n, rng: os._exit(1), trials=2, isolate=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "genie"}, "planted model"),
        ({"method": "thesis"}, r"thesis\(p=..., epsilon=...\)"),
        ({"estimator": "importance"}, "only with the planted"),
        ({"p": 0.1}, "it has n, t, leak, classes"),
        ({"n": None}, "number of items"),
        ({"model": lambda n, rng, mu: 0}, "needs a value of mu"),
        ({"method": unflip.vary(lambda relation, leak: 0, leak=1)}, "clashes with that of"),
        ({"method": unflip.vary(lambda relation, trials: 0, trials=1)}, "clashes with a column"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        unflip.sweep(**{"n": 20, "model": cliques} | options)


def test_from_the_command_line(cli):
    Path("my_models.py").write_text(f"import numpy as np\n{inspect.getsource(cliques)}")
    command = (
        "sweep --n 30 --model my_models:cliques(leak=0..0.6:3) --trials 5 --out r.csv --plot a.svg"
    )
    assert cli(command)[0] == 0 and "leak" in Path("a.svg").read_text()
    status, _, said = cli(command)
    assert status == 0 and "afresh" not in said
    assert cli("sample --n 30 --model my_models:cliques(leak=0) --out a.csv")[0] == 0
    assert "misclassification 0," in cli("recover a.csv --truth a.labels.csv")[2]


@dataclasses.dataclass(slots=True)
class Leak:
    share: float


def test_objects_as_parameters_are_told_apart_by_their_content():
    def model(n, rng, leak, law):
        return cliques(n, rng, leak.share)

    def sweep():
        np.random.random()
        varied = unflip.vary(model, leak=[Leak(0.1), Leak(0.6)], law=stats.norm())
        return unflip.sweep(20, model=varied, method="pivot", trials=3, jobs=1)

    assert len(rows := sweep()) == 2 and numbers(sweep()) == numbers(rows)


def test_compiled_code_is_seeded_and_any_default_can_be_asked_for():
    draw = numba.njit(lambda n: np.random.randint(0, 3, n))

    def model(n, rng, shape=(1, 2)):
        return np.eye(n), draw(n)

    cell = {"model": model, "method": lambda relation, shape: np.arange(20) % shape[1], "trials": 5}
    assert numbers(unflip.sweep(20, **cell, jobs=1)) == numbers(unflip.sweep(20, **cell, jobs=1))


def test_each_model_has_its_own_default_method():
    rows = unflip.sweep(30, model=["planted", cliques], trials=1, jobs=1)
    assert [row.method for row in rows] == ["bernstein", "likelihood"]
