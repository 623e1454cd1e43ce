import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from helpers import public_data  # noqa: F401
from unflip.cli.app import main

gc.set_threshold(100_000)  # Numba's compiler makes many objects and little garbage
os.environ.setdefault("MPLBACKEND", "Agg")
os.environ["UNFLIP_TIME_KERNELS"] = "0"  # timings made beside other tests would be kept, and wrong
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("UNFLIP_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


COMPILE_MOST = (
    "test_versions.py",
    "either_storage",
    "both_storages",
    "any_jobs_and_storage",
    "below_the_floats",
    "test_scores.py",
    "test_cuts.py",
)


def pytest_collection_modifyitems(items):
    """Each of two workers starts on half of the list. One gets the run with bounds checks, and the
    other meanwhile compiles nearly all of the kernels, so that none is compiled twice."""
    compiling = [item for item in items if any(word in item.nodeid for word in COMPILE_MOST)]
    others = [item for item in items if item not in compiling]
    others.sort(key=lambda item: "bounds_checks" not in item.name)
    half = len(items) // 2
    items[:] = others[:half] + compiling + others[half:]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split() if isinstance(command, str) else command)
        return stop.value.code, *capsys.readouterr()

    return run
