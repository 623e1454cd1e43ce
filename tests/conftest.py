import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from helpers import public_data  # noqa: F401
from unflip.cli.app import main

gc.set_threshold(100_000)  # Numba's compiler makes many objects and little garbage
os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("UNFLIP_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that the others run beside it."""
    items.sort(key=lambda item: "bounds_checks" not in item.name)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder. Returns its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def run(command):
        with pytest.raises(SystemExit) as stop:
            main(command.split() if isinstance(command, str) else command)
        return stop.value.code, *capsys.readouterr()

    return run
