import csv
import errno
import io
import random
import signal
import subprocess
import sys
import time

import pandas
import pytest

import unflip
from helpers import numbers
from unflip.sweeps import workers

# The command line, saving ten times a second so that kills land inside saves too.
COMMAND = (
    "import unflip.sweeps.runner as w; w.SAVE_SECONDS = 0; from unflip.cli.app import main; main()"
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results.csv"


def start(arguments, out):
    """A sweep in another process, once it has saved something new."""
    before = out.read_bytes() if out.exists() else None
    command = [sys.executable, "-c", COMMAND, "sweep", *arguments.split(), "--out", out]
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    while process.poll() is None and (out.read_bytes() if out.exists() else None) == before:
        time.sleep(0.01)
    return process


def test_resuming_extends_keeps_other_cells_and_repeats_nothing(out, monkeypatch):
    kept = unflip.sweep(15, sizes=[1, 2], trials=50, out=out)
    unflip.sweep(20, trials=700, out=out)
    done, run_batch = [], workers.run_batch

    def counting(batch, *stop):
        done.append(batch.work.trials * len(batch.work.methods))
        return run_batch(batch, *stop)

    monkeypatch.setattr(workers, "run_batch", counting)
    grid = {"n": [20, 25], "method": ["bernstein", "thesis"], "trials": 1000}
    rows = unflip.sweep(**grid, out=out)
    assert unflip.sweep(**grid, out=out) == rows and sum(done) == 3300
    assert numbers(rows) == numbers(unflip.sweep(**grid))
    assert unflip.load_results(out) == kept + rows


def test_a_run_killed_again_and_again_ends_with_the_same_numbers(out):
    rng, kills = random.Random(0), 0
    while (
        process := start(
            "--n 22,35 --method bernstein,thesis --failures 100000 --trials 2.5e5 --jobs 2", out
        )
    ).poll() is None and kills < 3:
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        process.communicate()
        kills += 1
    assert process.wait() == 0 and kills >= 2
    unbroken = unflip.sweep(
        [22, 35], method=["bernstein", "thesis"], failures=100_000, trials=2.5e5
    )
    assert numbers(unflip.load_results(out)) == numbers(unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_signal_saves_and_says_how_to_resume(out, number, jobs):
    process = start(f"--n 30 --trials 1e12 --jobs {jobs}", out)
    with pytest.raises(ValueError, match="another sweep is writing"):
        unflip.sweep(20, out=out)
    process.send_signal(number)
    message = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + number
    assert "again to resume" in message and "Traceback" not in message
    (row,) = unflip.load_results(out)
    assert numbers([row]) == numbers(unflip.sweep(30, trials=row.trials))


def test_a_full_disk_stops_the_sweep_and_leaves_the_file_whole(out, monkeypatch):
    rows = unflip.sweep(20, trials=10, out=out)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(ValueError, match="No space left"):
        unflip.sweep(20, trials=10**12, out=out)
    assert unflip.load_results(out) == rows and not list(out.parent.glob("*draft"))


@pytest.mark.parametrize("content", [b"name,age\nAda,36\n", b"\x89PNG\xff", b"method,n,p\nx,1,2\n"])
def test_a_file_that_is_not_ours_is_never_overwritten(out, content):
    out.write_bytes(content)
    with pytest.raises(ValueError, match="not an unflip results file"):
        unflip.sweep(20, trials=5, out=out)
    assert out.read_bytes() == content


def resave(out, cell=str, delimiter=",", above="", extra=()):
    text = io.StringIO()
    rows = csv.reader(out.read_text().splitlines())
    csv.writer(text, delimiter=delimiter).writerows([*map(cell, row), *extra] for row in rows)
    out.write_text(above + text.getvalue(), "utf-8-sig")


def to_digits(digits, point="."):
    def cell(text):
        try:
            return f"{float(text):.{digits}G}".replace(".", point)
        except ValueError:
            return text

    return cell


def test_a_spreadsheet_that_rounded_only_the_setting_resumes(out):
    cell = {"n": 30, "classes": 3}  # p and epsilon have more digits than it keeps
    unflip.sweep(**cell, trials=300, out=out)
    resave(out, to_digits(15, ","), ";")
    resumed = unflip.sweep(**cell, trials=600, out=out)
    assert numbers(resumed) == numbers(unflip.sweep(**cell, trials=600))
    assert unflip.load_results(out) == resumed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cell": to_digits(3)}, "spreadsheet rounds"),
        ({"above": "My results\n"}, "title or a column"),
        ({"extra": ["notes"]}, "title or a column"),
    ],
)
def test_a_spreadsheet_that_changed_the_file_is_refused_but_still_plots(out, change, cause):
    (row,) = unflip.sweep(30, trials=300, out=out)
    resave(out, **change)
    before = out.read_bytes()
    with pytest.raises(ValueError, match=cause):
        unflip.sweep(30, trials=600, out=out)
    assert out.read_bytes() == before
    assert unflip.load_results(out)[0].failure_rate == row.failure_rate


def test_a_later_format_is_refused(out):
    unflip.sweep(20, trials=5, out=out)
    out.write_text(out.read_text().replace(",3,x", ",9,x"))
    with pytest.raises(ValueError, match="format '9'"):
        unflip.load_results(out)


def test_formulas_stay_text(out):
    unflip.sweep(20, "+1/n", trials=5, out=out)
    assert ",'+1/n," in out.read_text() and unflip.load_results(out)[0].p_formula == "+1/n"


def test_records_match_the_results_after_kills(out, tmp_path):
    rng, kills, records = random.Random(0), 0, tmp_path / "trials.csv"
    arguments = "--n 22,120 --p 0.1 --method bernstein,thesis --trials 12000 --jobs 2"
    arguments += f" --records {records}"
    while (process := start(arguments, out)).poll() is None and kills < 3:
        time.sleep(rng.uniform(0, 0.03))
        process.kill()
        process.communicate()
        kills += 1
    assert process.wait() == 0 and kills >= 2
    whole = tmp_path / "whole.csv"
    rows = unflip.sweep([22, 120], 0.1, method=["bernstein", "thesis"], trials=12000, records=whole)
    assert records.read_bytes() == whole.read_bytes()
    assert numbers(unflip.load_results(out)) == numbers(rows)


def test_a_file_that_pandas_saved_again_resumes(out):
    rows = unflip.sweep([20, 60], 0.05, classes=2, trials=5, out=out)
    pandas.read_csv(out).to_csv(out, index=False)
    assert unflip.sweep([20, 60], 0.05, classes=2, trials=5, out=out) == rows
