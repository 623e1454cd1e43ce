"""No file is lost and no traceback shown, whatever the paths and the streams."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import unflip


def shell(line):
    command = f"unflip() {{ '{sys.executable}' -m unflip \"$@\"; }}; {line}"
    done = subprocess.run(["sh", "-c", command], capture_output=True, text=True, timeout=200)
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr
    return done


def test_sample_replaces_only_the_truth_that_it_wrote_for_that_file(cli):
    Path("mine.labels.csv").write_text("precious")
    assert cli("sample --n 20 --out mine.csv")[0] == 2 and not Path("mine.csv").exists()
    assert Path("mine.labels.csv").read_text() == "precious"
    assert cli("sample --n 20 --out links.csv")[0] == cli("sample --n 30 --out links.csv")[0] == 0
    truth = Path("links.labels.csv").read_text()
    status, _, message = cli("sample --n 40 --out links.gr")
    assert status == 2 and "--labels" in message and Path("links.labels.csv").read_text() == truth
    assert cli("sample --n 40 --out links.gr --labels other.csv")[0] == 0


def test_a_tilde_is_the_home_folder_everywhere(cli, tmp_path, monkeypatch):
    (home := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(home))
    assert "named twice" in cli(f"sweep --n 20 --out=~/a.svg --plot {home}/a.svg")[2]
    for command in (
        "sample --n 20 --out ~/a.csv",
        "recover ~/a.csv --truth ~/a.labels.csv --out ~/b.csv --plot ~/b.svg",
        "sweep --n 20 --trials 9 --method thesis,pivot --out ~/r.csv --records ~/t.csv",
        "plot ~/r.csv --out ~/r.svg",
        "compare ~/t.csv --out ~/c.csv",
    ):
        assert cli(command)[0] == 0
    assert len(list(home.glob("[!.]*"))) == 8 and list(tmp_path.iterdir()) == [home]


def test_a_dash_is_standard_output(cli):
    cli("sample --n 20 --out a.csv")
    for command in ("sample --n 20", "recover a.csv", "sweep --n 20 --trials 3"):
        status, out, _ = cli(f"{command} --out -")
        assert status == 0 and "," in out and not Path("-").exists()


def test_results_and_inputs_are_never_written_over(cli):
    cli("sample --n 20 --out a.csv")
    cli("sweep --n 20 --trials 3 --out r.csv --records t.csv")
    before = {path: path.read_bytes() for path in Path().glob("*.csv")}
    for command in ("recover a.csv --out r.csv", "sample --n 20 --out t.csv"):
        assert cli(command)[0] == 2
    assert shell("unflip recover - --out a.csv < a.csv").returncode == 2
    assert {path: path.read_bytes() for path in Path().glob("*.csv")} == before


def test_a_methods_print_stays_out_of_the_data(cli):
    Path("loud.py").write_text("def f(r):\n    print('hello')\n    return [0] * r.n\n")
    done = shell(
        "unflip sweep --n 20 --trials 2 --method loud:f &&"
        "unflip sample --n 20 | unflip recover - --method loud:f"
    )
    assert done.returncode == 0 and "hello" not in done.stdout and done.stderr.count("hello") == 3


def test_a_method_that_ends_its_process_is_reported_and_the_rest_saved(cli):
    Path("fatal.py").write_text("import os\ndef f(r):\n    os._exit(0)\n")
    status, _, message = cli("sweep --n 20 --trials 2 --method fatal:f,thesis --jobs 1 --out r.csv")
    assert status == 2 and "worker died" in message
    assert [row.method for row in unflip.load_results("r.csv")] == ["thesis"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_streams_that_fail(cli):
    done = shell("unflip sample --n 20 > /dev/full")
    assert done.returncode == 2 and "No space left" in done.stderr
    shell("PYTHONIOENCODING=cp1252 unflip sweep --n 20 --trials 3 --plot a.png | true")
    assert Path("a.png").stat().st_size
    assert shell("PYTHONIOENCODING=cp1252 unflip explain > out.txt").returncode == 0


def test_the_memory_check_sees_ulimit(cli):
    done = shell("ulimit -v 4000000; unflip sample --n 150000 --p 0.3 --out a.npy")
    assert done.returncode == 2 and "of memory" in done.stderr


def test_a_symlink_loop_is_named(cli):
    Path("loop.csv").symlink_to("loop.csv")
    for command in (
        "sweep --n 20 --out loop.csv",
        "recover loop.csv",
        "sample --n 20 --out loop.csv",
    ):
        status, _, message = cli(command)
        assert status == 2 and "loop.csv" in message


def test_a_sweep_runs_where_it_cannot_lock(cli):
    Path(".r.csv.lock").mkdir()
    status, _, message = cli("sweep --n 20 --trials 3 --out r.csv")
    assert status == 0 and "cannot be locked" in message and unflip.load_results("r.csv")


def test_a_file_that_is_open_elsewhere_costs_no_trial(cli, monkeypatch):
    replace, refusals = os.replace, iter(range(12))

    def refusing(source, target):
        if Path(target).name == "r.csv" and next(refusals, None) is not None:
            raise PermissionError(13, "The file is being used by another process")
        replace(source, target)

    monkeypatch.setattr("os.replace", refusing)
    monkeypatch.setattr("unflip.sweeps.runner.SAVE_SECONDS", 0)
    monkeypatch.setattr("unflip.saving._RETRY_SECONDS", (0.01,) * 4)
    assert cli("sweep --n 20 --trials 3e5 --out r.csv")[0] == 0
    assert unflip.load_results("r.csv")[0].trials == 300_000 and next(refusals, None) is None


def test_an_early_stop_claims_no_file(cli, monkeypatch):
    monkeypatch.setattr("unflip.sweeps.runner.warm_up", lambda _: os.kill(os.getpid(), 15))
    status, _, message = cli("sweep --n 20 --out r.csv")
    assert status == 143 and "nothing was saved" in message and not Path("r.csv").exists()


def test_help_shows_no_types_for_flags(cli):
    assert not any("<bool" in cli(f"{name} --help")[1] for name in ("", "plot", "recover"))
