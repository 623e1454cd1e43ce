import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import unflip
from unflip.jit.cache import cache_folder

TESTS = Path(__file__).parent
KERNEL_TESTS = [
    "model/test_sampling.py",
    "model/test_blocks.py",
    "model/test_power.py",
    "rare/test_quiet.py::test_quiet_draws_weigh_what_plain_draws_find",
    "theory/test_law.py::test_a_multiplier_is_chernoffs",
    "analysis/test_measures.py::test_ami_is_scikit_learns_and_the_pairs_are_counted",
    "model/test_two_rates.py::test_the_storages_agree",
    "model/test_seen.py::test_both_storages_give_the_same_instances_and_answers",
    "methods/test_belief.py::test_products_are_the_matrixs",
    "methods/test_belief.py::test_messages_are_exact_on_a_tree",
    "methods/test_evidence.py::test_moves_and_merges_at_own_rates_only_gain",
    "methods/test_belief.py::test_trials_in_one_kernel_are_those_of_the_whole_method",
    "rare/test_importance.py::test_runs_resume_to_the_same_digits_in_either_storage",
    "relations/test_scores.py",
    "methods/test_cuts.py",
    "methods/test_search.py",
    "analysis/test_errors.py",
    "rare/test_margins.py",
    "sweeps/test_sweep.py::test_sharing_one_trials_rows_changes_nothing",
]


def python(*arguments, **environment):
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def test_kernels_with_bounds_checks_on_a_plain_processor():
    """The plain processor also takes the popcount path that machines without AVX-512 use.

    Tests of a law's frequencies are left out: they only repeat calls that the others make.
    """
    chosen = [str(TESTS / name) for name in KERNEL_TESTS]
    python(
        "-m",
        "pytest",
        "-qx",
        "-n0",
        "-k",
        "not pace and not equally_likely and not uniform and not near_the_genie",
        *chosen,
        UNFLIP_EXAMPLES="50",
        NUMBA_BOUNDSCHECK="1",
        NUMBA_CPU_NAME="generic",
        NUMBA_OPT="1",  # nearly all of the time is compiling
    )


def test_a_change_to_any_kernel_file_changes_the_cache(tmp_path):
    copy = shutil.copytree(Path(unflip.__file__).parent, tmp_path / "unflip")
    script = "from unflip.jit.cache import cache_folder; print(cache_folder())"
    environment = {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    before = python("-c", script, **environment)
    with open(copy / "jit/intrinsics.py", "a") as file:
        file.write("# changed\n")
    assert python("-c", script, **environment) != before


def test_kernels_run_with_no_folder_to_cache_in(tmp_path):
    (tmp_path / "file").touch()
    script = "import unflip; print(unflip.failure_bound(100))"
    printed = python("-c", script, NUMBA_CACHE_DIR=str(tmp_path / "file/cache"))
    assert float(printed) == unflip.failure_bound(100)


@pytest.mark.parametrize("damage", ["empty", "cut", "flipped", "folder"])
def test_a_damaged_cache_is_passed_over(tmp_path, damage):
    script, expected = "import unflip; print(unflip.failure_bound(100))", unflip.failure_bound(100)
    copy = tmp_path / cache_folder().name
    copy.mkdir()
    files = [Path(shutil.copy(each, copy)) for each in cache_folder().glob("*.bound.*")]
    assert files
    for path in files:
        data, half = path.read_bytes(), path.stat().st_size // 2
        flipped = data[:half] + bytes(byte ^ 255 for byte in data[half : half + 64])
        path.write_bytes(
            {"cut": data[:half], "flipped": flipped + data[half + 64 :]}.get(damage, b"")
        )
        if damage == "folder":  # neither readable nor replaceable
            path.unlink()
            path.mkdir()
    assert float(python("-c", script, NUMBA_CACHE_DIR=str(tmp_path))) == expected
    assert list(tmp_path.iterdir()) == [copy]


def test_kernels_need_neither_room_on_the_disk_nor_locks(tmp_path):
    script = (
        "import fcntl, resource as r; del fcntl.flock; r.setrlimit(r.RLIMIT_FSIZE, (9, 9));"
        "import unflip; print(unflip.failure_bound(100))"
    )
    printed = python("-B", "-c", script, NUMBA_CACHE_DIR=str(tmp_path))
    assert float(printed) == unflip.failure_bound(100) and not list(tmp_path.glob("*/*"))


def test_no_cell_is_charged_for_loading_a_kernel():
    script = """
import unflip
from unflip.jit.cache import KernelCache
from unflip.sweeps import batches, runner

def warm_up(batch):
    batches.warm_up(batch)
    KernelCache.load_overload = lambda self, *x: print(self._name) or load(self, *x)

load, runner.warm_up = KernelCache.load_overload, warm_up
unflip.sweep(700, 0.1, classes=2, method=["bernstein", "genie"], trials=1, jobs=1)
"""
    assert all(name.startswith("unflip.theory.") for name in python("-c", script).split())
