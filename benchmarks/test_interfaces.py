"""Every public call and command: small, large, and ten times larger, each beside a baseline.

A case takes a size and a folder, and returns our work and the baseline's.
"""

import functools
import itertools
import timeit
from pathlib import Path

import igraph
import networkx
import numpy as np
import pandas
import pytest
from matplotlib.figure import Figure
from scipy import io, sparse, stats

import baselines
import naive
import unflip
from inputs import small_classes
from unflip.jit.team import Team
from unflip.methods import peers
from unflip.methods.base import Context
from unflip.methods.peers.graphs import Leiden
from unflip.methods.peers.spectra import Spectral
from unflip.theory.law import law_parts

CASES = []
SIZES = [2, 5, 13]


def case(baseline, small, large, *variants):
    def register(make):
        for variant, size in itertools.product(variants or [None], (small, large)):
            name = "-".join(
                str(part) for part in (make.__name__, variant, size) if part is not None
            )
            arguments = () if variant is None else (variant,)
            CASES.append(pytest.param(make, arguments, size, size == large, baseline, id=name))
        return make

    return register


def dense(n, p=0.17):
    return unflip.sample(n, p, sizes=SIZES).relation.to_dense()


def command(text):
    return lambda: baselines.python("-m", "unflip", *text.split())


def script(code):
    paths = [str(Path(module.__file__).parent) for module in (baselines, naive)]
    return lambda: baselines.python("-c", f"import sys; sys.path += {paths}\n{code}")


def leiden(graph):
    return Leiden().find(graph, Context(0, Team(), {})).labels


def graph_of(matrix):
    upper = sparse.triu(sparse.coo_array(matrix), 1)
    return igraph.Graph(matrix.shape[0], zip(upper.row.tolist(), upper.col.tolist(), strict=True))


@case("NumPy", 77, 1531, 1e-6, 0.45)
def sample(n, _, p):
    rng = np.random.default_rng(0)
    return lambda: unflip.sample(n, p, 0.05), lambda: baselines.sample(rng, n, p, 0.05)


@case("float32 A @ A.T", 77, 1531, "bool", "float64")
def scores(n, _, dtype):
    matrix = dense(n).astype(dtype)
    return lambda: unflip.scores(matrix), lambda: baselines.scores(matrix)


@case("SciPy A @ A", 1001, 100_003)
def scores_sparse(n, _):
    matrix = small_classes(n)[1].astype(np.int32)
    return lambda: unflip.scores(matrix), lambda: matrix @ matrix


@case("NumPy", 77, 1531, "bernstein", "thesis")
def recover(n, _, method):
    matrix = dense(n)
    return lambda: unflip.recover(matrix, method, p=0.17, epsilon=0.05), lambda: baselines.recover(
        matrix, 0.17, 0.05
    )


@case("leiden with its graph", 77, 1531, "likelihood", "editing", "pivot")
def recover_array(n, _, method):
    matrix = dense(n)
    return lambda: unflip.recover(matrix, method), lambda: leiden(graph_of(matrix))


@case("leiden with its graph", 1001, 100_003, "likelihood", "editing", "bernstein")
def recover_sparse(n, _, method):
    matrix, told = (
        small_classes(n)[1],
        {"p": 1e-6, "epsilon": 3 / n} if method == "bernstein" else {},
    )
    return lambda: unflip.recover(matrix, method, **told), lambda: leiden(graph_of(matrix))


@case("leiden with its graph", 1001, 30_011, "networkx", "igraph", "pandas")
def recover_object(n, _, library):
    graph = graph_of(small_classes(n)[1])
    if library == "igraph":
        return lambda: unflip.recover(graph), lambda: leiden(graph)
    if library == "networkx":
        theirs = networkx.Graph(graph.get_edgelist())
        return lambda: unflip.recover(theirs), lambda: leiden(igraph.Graph.from_networkx(theirs))
    frame = pandas.DataFrame(graph.get_edgelist(), columns=["source", "target"])
    return lambda: unflip.recover(frame), lambda: leiden(igraph.Graph.DataFrame(frame, False))


@case("the library called directly", 37, 101, "leiden", "louvain", "modularity", "spectral")
def recover_peer(n, _, method):
    matrix = dense(n)

    told = {"classes": 3} if method == "spectral" else {}

    def direct():
        if method == "spectral":
            return (
                Spectral()
                .find(matrix.astype(np.float32), Context(0, Team(), {"classes": 3}))
                .labels
            )
        return getattr(peers, method)(graph_of(matrix), 0)

    return lambda: unflip.recover(matrix, method, **told), direct


@case("NumPy", 77, 301, 1e-6, 0.07, 0.45)
def sweep(n, _, p):
    count = max(2, 10**6 // n**2) if n < 1000 else 2
    return lambda: unflip.sweep(n, p, 0.05, trials=count, jobs=1), lambda: baselines.trials(
        count, n, p, 0.05
    )


@case("NumPy", 25, 199)
def explain(n, _):
    rng = np.random.default_rng(0)

    def by_hand():
        labels, relation = baselines.sample(rng, n, 0.07, 0.1)
        naive.recover(relation, "bernstein", 0.07, 0.1), naive.scores(naive.same_class(labels))

    return lambda: str(unflip.explain(n, 0.07, 0.1, matrices=False)), by_hand


@case("NumPy over every d", 301, 3001)
def failure_bound(n, _):
    rates = (1 / (n + index) for index in itertools.count())  # new each time, to miss the cache
    return lambda: unflip.failure_bound(n, next(rates), 0.05), lambda: naive.largest_safe_degree(
        n, 1 / n, 0.05
    )


@case("SciPy's binomial law", 301, 3001)
def genie_error(n, _):
    def by_hand(a, b):
        votes = 2 * np.arange(a) - (a - 1)
        rival = stats.binom(b, 0.45)
        loses = rival.sf((votes + b) // 2) + rival.pmf((votes + b) / 2) / 2
        return stats.binom.pmf(np.arange(a), a - 1, 0.55) @ loses * a / (a + b)

    a, b = n // 3, n - n // 3
    return lambda: unflip.genie_error([a, b], 0.45), lambda: by_hand(a, b) + by_hand(b, a)


@case(
    "one sample",
    3,
    31,
    "critical_p",
    "signal_to_noise",
    "exact_recovery_ratio",
    "least_misclassification",
)
def limit(k, _, name):
    """They have no peer, and are only to be quick beside the least that a sweep does."""
    told = {"n": 10**4, "classes": k, "p": 0.3}
    told = {"sizes": [1] * k, "epsilon": 0.5 / k} if name == "critical_p" else told
    return lambda: getattr(unflip, name)(**told), lambda: unflip.sample(10**4, classes=k)


@case("pandas.read_csv", 7, 101, "load_results", "summarize")
def results(cells, folder, call):
    unflip.sweep(range(21, 21 + cells), trials=20, out=(path := folder / f"{cells}.csv"))
    given = path if call == "load_results" else unflip.load_results(path)
    return lambda: getattr(unflip, call)(given), lambda: pandas.read_csv(path)


def _errorbars(rows, out):
    figure = Figure((8.6, 4.8), layout="constrained")
    ax = figure.add_subplot(xscale="log", yscale="log")
    ax.errorbar([row.n for row in rows], [row.failure_rate_high for row in rows], 1e-3, label="a")
    ax.legend()
    figure.savefig(out, dpi=150)


@case("bare matplotlib", 7, 101)
def plot(cells, folder):
    rows = unflip.sweep(range(61, 61 + cells), epsilon=0.05, trials=20)
    return lambda: unflip.plot(rows, out=folder / "a.png"), lambda: _errorbars(
        rows, folder / "b.png"
    )


def edge_list(links, folder, style="numbers"):
    ends = np.random.default_rng(0).integers(links // 10, size=(links, 2))
    frame = pandas.DataFrame(ends, columns=["source", "target"])
    frame = "rec" + frame.astype(str) if style == "names" else frame
    frame.to_csv(path := folder / "edges.csv", index=False)
    return path


@case("pandas.read_csv and factorize", 1001, 1_000_003, "numbers", "names")
def read_edges(links, folder, style):
    path = edge_list(links, folder, style)

    def with_pandas():
        frame = pandas.read_csv(path)
        pandas.factorize(pandas.concat([frame.source, frame.target]))

    return lambda: unflip.read(path), with_pandas


@case("the library's own reader", 37, 301, "csv", "mtx", "npy", "npz")
def read_matrix(n, folder, kind):
    matrix, path = dense(n).astype(np.int8), folder / f"matrix.{kind}"
    save, load = {
        "csv": (lambda: pandas.DataFrame(matrix).to_csv(path), pandas.read_csv),
        "mtx": (lambda: io.mmwrite(path, sparse.coo_array(matrix)), io.mmread),
        "npy": (lambda: np.save(path, matrix), np.load),
        "npz": (lambda: sparse.save_npz(path, sparse.csr_array(matrix)), sparse.load_npz),
    }[kind]
    save()
    return lambda: unflip.read(path), lambda: load(path)


@case("a NumPy script", 101, 2001)
def command_sweep(trials, _):
    ours = command(f"sweep --n 151 --p 0.45 --epsilon 0.05 --trials {trials}")
    return ours, script(f"import baselines; baselines.trials({trials}, 151, 0.45, 0.05)")


@case("pandas and leiden", 1001, 100_003)
def command_recover(n, folder):
    upper, path = sparse.triu(small_classes(n)[1], 1), folder / "edges.csv"
    pandas.DataFrame({"source": upper.row, "target": upper.col}).to_csv(path, index=False)
    return command(f"recover {path} --out {folder}/a.csv"), script(
        f"import igraph, pandas; graph = igraph.Graph.DataFrame(pandas.read_csv('{path}'), False)\n"
        "found = graph.community_leiden('CPM', resolution=0.5).membership\n"
        f"pandas.Series(found).to_csv('{folder}/b.csv')"
    )


@case("NumPy and pandas", 77, 501)
def command_sample(n, folder):
    return command(f"sample --n {n} --p 0.17 --out {folder}/a.csv"), script(
        "import baselines, pandas, numpy as np\n"
        f"_, a = baselines.sample(np.random.default_rng(), {n}, 0.17)\n"
        f"pandas.DataFrame(np.argwhere(np.triu(a, 1))).to_csv('{folder}/b.csv', index=False)"
    )


@case("the faster of spectral and bethe", 301, 3001, "belief", "likelihood")
def recover_blocks(n, _, method):
    matrix = unflip.sample(n, p_in="23/n", p_out="3/n", sizes=[3, 4, 6]).relation.to_sparse()
    peers_ = [
        functools.partial(unflip.recover, matrix, x, classes=3) for x in ("spectral", "bethe")
    ]
    told = {"classes": 3} if method == "belief" else {}
    return lambda: unflip.recover(matrix, method, **told), min(
        peers_, key=lambda peer: min(timeit.repeat(peer, number=1, repeat=2))
    )


@case("recover alone", 1001, 10_003)
def confidence(n, _):
    matrix = small_classes(n)[1]
    return lambda: unflip.recover(matrix).confidence, lambda: unflip.recover(matrix)


def records(trials, folder):
    path = folder / f"{trials}.csv"
    unflip.sweep(23, method=["bernstein", "thesis"], trials=trials, records=path)
    return path


@case("pandas.to_csv of as many rows", 301, 10_007)
def sweep_records(trials, folder):
    frame = pandas.read_csv(path := records(trials, folder))
    return lambda: (path.unlink(), records(trials, folder)), lambda: frame.to_csv(folder / "b.csv")


PAIRED = (
    "import pandas; from scipy.special import betainc\n"
    "t = pandas.read_csv('{}').pivot(index='trial', columns='method', values='misclassification')\n"
    "d = t.thesis - t.bernstein; betainc((d > 0).sum(), (d < 0).sum() + 1, 0.5), d.mean(), d.sem()"
)


@case("pandas", 301, 30_011, "call", "command")
def compare(trials, folder, way):
    code = PAIRED.format(path := records(trials, folder))
    if way == "command":
        return command(f"compare {path}"), script(code)
    return lambda: unflip.compare(path), lambda: exec(code, {})


BISECTION = (
    "import unflip; low, high = 0, 0.5\n"
    "while high - low > 0.004:\n"
    "    p = (low + high) / 2; (row,) = unflip.sweep({}, p, sizes=[2, 3], trials=400)\n"
    "    low, high = (p, high) if row.failure_rate < 0.5 else (low, p)"
)


@case("a bisection with 400 trials a step", 53, 151, "call", "command")
def threshold(n, _, way):
    if way == "command":
        return command(f"threshold --n {n} --sizes 2,3"), script(BISECTION.format(n))
    return lambda: unflip.threshold(n=n, sizes=[2, 3]), lambda: exec(BISECTION.format(n), {})


@case("the library's own reader", 1001, 30_011, "parquet", "graphml")
def read_standard(links, folder, kind):
    frame, path = pandas.read_csv(edge_list(links, folder, "names")), folder / f"edges.{kind}"
    if kind == "parquet":
        frame.to_parquet(path)
        return lambda: unflip.read(path), lambda: pandas.factorize(
            pandas.read_parquet(path).stack()
        )
    igraph.Graph.DataFrame(frame, False, use_vids=False).write_graphml(str(path))
    return lambda: unflip.read(path), lambda: igraph.Graph.Read_GraphML(str(path))


@case("import numba", 25, 151)
def command_explain(n, _):
    return command(f"explain --n {n}"), script("import numba")


@case("import numba and matplotlib", 7, 101)
def command_plot(cells, folder):
    unflip.sweep(range(61, 61 + cells), trials=20, out=folder / f"{cells}.csv")
    return command(f"plot {folder}/{cells}.csv --out {folder}/a.png"), script(
        "import numba, matplotlib.figure"
    )


MODELS = {
    "lfr": {"model": "lfr(mu=0.37, degree=13, max_degree=41)"},
    "blocks": {"model": "blocks(rates='41/n 3/n; 3/n 23/n', sizes=2:5, degree_exponent=2.7)"},
    "power": {"sizes": "power(2.2, 1, 90)", "p_in": 0.7, "p_out": "0.3/n"},
}


@case("sample, and Infomap", 701, 7001, *itertools.product(MODELS, ("call", "command")))
def model_sweep(n, _, variant):
    """Two trials of `likelihood`, with the measure `ami`."""
    model, way = MODELS[variant[0]], variant[1]

    def theirs():
        for trial in range(2):
            graph_of(unflip.sample(n, **model, trial=trial).relation.to_sparse()).community_infomap(
                trials=1
            )

    asked = {"n": n, **model, "method": "likelihood", "measures": "ami", "trials": 2, "jobs": 1}
    words = [f"--{name.replace('_', '-')}={value}" for name, value in asked.items()]
    if way == "command":
        return lambda: baselines.python("-m", "unflip", "sweep", *words), theirs
    return lambda: unflip.sweep(**asked), theirs


def leaky(n, rng, leak=0.1):
    labels = rng.integers(3, size=n)
    across = np.triu(rng.random((n, n)) < leak)
    return np.equal.outer(labels, labels) | across | across.T, labels


def first_link(relation):
    return relation.to_dense().argmax(axis=1)


@case("a loop with scikit-learn's ARI", 41, 401)
def own_code(n, _):
    from sklearn.metrics import adjusted_rand_score

    def theirs():
        for trial in range(50):
            links, labels = leaky(n, np.random.default_rng(trial))
            adjusted_rand_score(labels, links.argmax(axis=1))

    return lambda: unflip.sweep(n, model=leaky, method=first_link, trials=50, jobs=1), theirs


@case("a sweep for each", 11, 101)
def parameter_grid(cells, _):
    methods = [f"bernstein(p={p:.4f})" for p in np.linspace(0.05, 0.3, cells)]
    return lambda: unflip.sweep(61, 0.1, method=methods, trials=100, jobs=1), lambda: [
        unflip.sweep(61, 0.1, method=each, trials=100, jobs=1) for each in methods
    ]


@case("pandas' own table", 7, 101, "call", "command")
def table(cells, folder, way):
    rows = unflip.sweep(range(21, 21 + cells), trials=20, out=(path := folder / f"{cells}.csv"))
    if way == "command":
        theirs = f"import pandas; pandas.read_csv({str(path)!r}).to_html()"
        return command(f"table {path} --out {folder}/table.tex"), script(theirs)
    return lambda: unflip.table(rows, format="tex"), lambda: pandas.DataFrame(rows).to_html()


@case("a sample of 10,000", 301, 10_000_019, "bernstein", "thesis")
def predicted_failure(n, _, method):
    def ours():
        law_parts.cache_clear()
        return unflip.predicted_failure(n, method=method, sizes=SIZES)

    return ours, lambda: unflip.sample(10**4)


@case("200 plain trials", 307, 3001, "call", "command")
def thesis_importance(n, _, way):
    asked = {"method": "thesis", "sizes": "2:5", "jobs": 1}
    theirs = functools.partial(unflip.sweep, n, trials=200, **asked)
    if way == "command":
        words = "--method thesis --sizes 2:5 --jobs 1 --estimator importance --trials 2"
        return command(f"sweep --n {n} {words}"), theirs
    return lambda: unflip.sweep(n, estimator="importance", trials=2, **asked), theirs


@case("igraph's own reader", 1001, 30_011, "gml", "net")
def read_graph(links, folder, kind):
    frame, path = pandas.read_csv(edge_list(links, folder, "names")), folder / f"edges.{kind}"
    graph = igraph.Graph.DataFrame(frame, False, use_vids=False)
    graph.vs["label"] = graph.vs["name"]
    graph.write(str(path))
    return lambda: unflip.read(path), lambda: igraph.read(str(path))


@pytest.mark.parametrize(("make", "arguments", "size", "grow", "baseline"), CASES)
def test_interfaces(race, tmp_path, make, arguments, size, grow, baseline):
    race.name = race.name.removeprefix("interfaces[").removesuffix("]")
    ours = race(*make(size, tmp_path, *arguments), baseline)
    if grow:
        larger, theirs = make(10 * size, tmp_path, *arguments)
        race.name += " × 10"
        larger, theirs = race.seconds(larger), race.seconds(theirs, runs=1)
        race.note(
            f"{race.show(larger):>9} | {baseline} {race.show(theirs)} | "
            f"{theirs / larger:.2f}× | grew {larger / ours:.1f}-fold"
        )


@pytest.mark.parametrize("n", [53, 131])
@pytest.mark.parametrize("way", ["call", "command"])
def test_importance(race, n, way):
    def run(estimator):
        if way == "command":
            return command(f"sweep --n {n} --sizes 2,3 --estimator {estimator} --trials 2")
        return lambda: unflip.sweep(n, sizes=[2, 3], estimator=estimator, trials=2)

    race(run("importance"), run("splitting"), "as many runs of splitting")


@pytest.mark.parametrize("n", [41, 53])
def test_rare_failure(race, n):
    def plain():
        return unflip.sweep(n, failures=5, trials=10**9, jobs=1)

    race(lambda: unflip.rare_failure(n), plain, "plain trials until one fails", baseline_count=5)


def test_help(race):
    race(command("--help"), script("import numba"), "import numba")
