"""Every case runs beside its baseline, and one table of ratios is printed at the end."""

import time

import pytest

from helpers import public_data  # noqa: F401

LINES = []


def seconds(work, runs=2):
    """The best of at least this many runs."""
    times = []
    while len(times) < runs or (sum(times) < 1 and len(times) < 30):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show(value):
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * scale:.3g} {unit}"


class Race:
    def __init__(self, benchmark, name):
        self.benchmark, self.name = benchmark, name.removeprefix("test_")

    seconds = staticmethod(seconds)
    show = staticmethod(show)

    def time(self, work, count=1):
        """Time our side with pytest-benchmark; `work` does `count` units."""
        start = time.perf_counter()
        work()
        rounds = int(min(max(1 / (time.perf_counter() - start), 2), 30))
        self.benchmark.pedantic(work, rounds=rounds)
        return self.benchmark.stats["min"] / count

    def note(self, text):
        self.benchmark.extra_info.setdefault("notes", []).append(text)
        LINES.append(f"{self.name:58} {text}")

    def __call__(self, work, baseline, name, count=1, baseline_count=None):
        ours, theirs = self.time(work, count), seconds(baseline) / (baseline_count or count)
        self.note(f"{show(ours):>9} | {name} {show(theirs)} | {theirs / ours:.2f}×")
        return ours


@pytest.fixture
def race(benchmark, request):
    return Race(benchmark, request.node.name)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("unflip | baseline | how many times faster unflip is")
    for line in LINES:
        terminalreporter.write_line(line)
