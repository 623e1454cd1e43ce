"""Saved trials of users' code are reused exactly when that code is unchanged."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import unflip

RIGHT, WRONG = "relation.to_dense()[0]", "[0] * relation.n"
CLEAN = {"n": 20, "p": 0, "classes": 2, "trials": 4, "jobs": 1, "out": "r.csv"}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Write these files, and sweep `mine:f` as a new process would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [
            x for x in sys.modules if x.split(".")[0] in ("mine", "helper", "core", "pkg")
        ]:
            del sys.modules[name]

    def run(files, **options):
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(text)
        forget()
        importlib.invalidate_caches()
        return unflip.sweep(**CLEAN | {"method": "mine:f"} | options)[0]

    yield run
    forget()


@pytest.mark.parametrize(
    ("files", "core"),
    [
        (
            {
                "mine.py": "import helper\ndef f(r): return helper.g(r)",
                "helper.py": "from core import g",
            },
            "core.py",
        ),
        ({"mine.py": "import pkg.core\ndef f(r): return pkg.core.g(r)"}, "pkg/core.py"),
        (
            {
                "mine.py": "from pkg import g as f",
                "pkg/__init__.py": "from .a import g",
                "pkg/a.py": "def g(r):\n from . import core\n return core.g(r)",
            },
            "pkg/core.py",
        ),
        ({"mine.py": "def f(r):\n import core\n return core.g(r)"}, "core.py"),
    ],
)
def test_an_edit_of_any_imported_file_changes_the_version(run, files, core):
    first = run(files | {core: f"def g(relation): return {WRONG}"})
    assert run({}) == first
    second = run({core: f"def g(relation): return {RIGHT}"})
    assert (first.failures, second.failures) == (4, 0) and "." not in second.method_version


def test_what_no_source_shows_is_found_by_replay(run, capsys):
    source = f"args = open('args').read()\ndef f(relation): return {RIGHT} if args else {WRONG}"
    first = run({"mine.py": source, "args": ""}, records="t.csv")
    second = run({"args": "x"}, records="t.csv")
    assert (first.failures, second.failures) == (4, 0)
    assert "no longer gives its saved answers" in capsys.readouterr().err
    assert run({}) == second and run({"args": ""}) == first
    assert unflip.load_results("r.csv") == [first, second]
    assert unflip.compare("t.csv")[0].losses == 4


def test_a_change_that_only_a_later_failed_trial_shows(run):
    source = "limit = float(open('args').read())\n"
    source += f"def f(relation, rng): return {RIGHT} if rng.random() > limit else {WRONG}"
    first = run({"mine.py": source, "args": "0.02"}, trials=300)
    assert first.failed_trials[0] > 10
    assert run({"args": "0"}, trials=300).failures == 0


def test_an_edited_generator_starts_afresh(run):
    source = "import numpy\nk = int(open('args').read())\n"
    source += "def f(n, rng): return numpy.eye(n), numpy.arange(n) % k"
    cell = {"model": "mine:f", "method": "pivot", "p": None, "classes": None}
    assert run({"mine.py": source, "args": "20"}, **cell).failures == 0
    assert run({"args": "2"}, **cell).failures == 4


def test_a_stated_version_overrides_both(run):
    source = "def f(relation): return {}\nf.unflip_version = 1"
    assert run({"mine.py": source.format(WRONG)}) == run({"mine.py": source.format(RIGHT)})


def test_the_version_is_the_same_in_every_process(tmp_path):
    (tmp_path / "library.py").write_text(
        "import threading\nLOCK = threading.Lock()\ndef g(r): return [0] * r.n"
    )
    script = tmp_path / "script.py"
    script.write_text(
        "import functools, library, unflip\n"
        "def f(r, words): return library.g(r) if 'a' in {'a', 'b', 'c', 'd'} else 0\n"
        "method = functools.partial(f, words={'a', 'b', 'c', 'd'})\n"
        "print(unflip.sweep(20, method=method, trials=2, jobs=1, out='r.csv')[0].method_version)"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, script], cwd=tmp_path, env=environment, check=True)
    assert len(unflip.load_results(tmp_path / "r.csv")) == 1


GENERATOR = """import numpy
def model(n, rng):
    return numpy.eye(n), numpy.arange(n) % int(open('args').read())
def f(relation):
    return range(relation.n)
"""


def test_a_changed_model_changes_all_its_cells_so_that_they_still_pair(run):
    cell = {"model": "mine:model", "p": None, "classes": None, "records": "t.csv"}
    run({"mine.py": GENERATOR, "args": "20"}, **cell, method=["mine:f", "pivot"])
    run({"args": "2"}, **cell, method="components")
    run({}, **cell, method=["mine:f", "pivot"])
    compared = unflip.compare("t.csv", "pivot")
    assert len(compared) == 3 and all(row.ties == 4 for row in compared)


def test_a_setting_made_after_import_reaches_the_workers(run):
    source = f"import core\ndef f(relation): return {RIGHT} if core.GOOD else {WRONG}"
    assert run({"mine.py": source, "core.py": "GOOD = False"}).failures == 4
    sys.modules["core"].GOOD = True
    assert unflip.sweep(**CLEAN | {"jobs": 2}, method="mine:f")[0].failures == 0
