"""Sweeps on a busy machine, with no streams, in a notebook, and under a parent that is killed."""

import contextlib
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

import unflip


def sleeper(relation):
    time.sleep(0.05)
    return [0] * relation.n


def spinner(relation):
    end = time.thread_time() + 0.05
    while time.thread_time() < end:
        pass
    return [0] * relation.n


@pytest.mark.parametrize("jobs", [1, 2])
def test_seconds_count_work_and_not_waiting(jobs):
    asleep, busy = unflip.sweep(20, method=[sleeper, spinner], trials=6, jobs=jobs, isolate=False)
    assert asleep.seconds < 0.3 <= busy.seconds


def test_a_sweep_needs_no_streams_and_no_handler_of_pythons(monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    set_handler = signal.signal
    monkeypatch.setattr(signal, "signal", lambda *parts: set_handler(*parts) and None)
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        assert unflip.sweep(20, trials=5, jobs=1)[0].trials == 5
    finally:
        for number, handler in before.items():
            set_handler(number, handler)


def test_a_notebook_shows_progress_without_widgets(monkeypatch, recwarn):
    shown = []
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    line = SimpleNamespace(update=lambda text: shown.append(text.data))
    monkeypatch.setattr("IPython.display.display", lambda *_, **options: line)
    unflip.sweep(20, time=0.7)
    assert "left" in str(shown) and not recwarn


def test_workers_end_though_their_killed_parent_is_a_zombie():
    code = """
import os, time, unflip
def slow(relation):
    print(os.getpid(), flush=True)
    time.sleep(60)
unflip.sweep(20, method=slow, trials=1, isolate=True)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()  # and not waited for
        end = time.monotonic() + 20
        with contextlib.suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < end, worker.kill()
                time.sleep(0.1)
