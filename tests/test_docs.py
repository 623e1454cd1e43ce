"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LONG_RUNS = ("experiments.md", "comparison.md")
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_examples_run(page, cli):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program in ("unflip", "scripts/run"):
            if page.name in LONG_RUNS and arguments[0] == "sweep":
                arguments += ["--trials", "1", *["--population", "40"] * ("splitting" in arguments)]
            status, _, messages = cli(arguments)
            assert status == 0, messages
    for code in blocks(page, "python"):
        exec(code, {"__name__": "example"})


@every_page
def test_links(page):
    for target in re.findall(r"\]\(([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
