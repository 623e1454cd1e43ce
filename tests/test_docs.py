"""The manual's and the docstrings' examples run, and the manual agrees with the package."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest

import unflip

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CALLS = [name for name in unflip.__all__ if name.islower()]
LONG_RUNS = ("experiments.md", "comparison.md", "benchmarks.md")


def shortened(arguments):
    """A long run, with few items and trials."""
    if arguments[0] not in ("sweep", "threshold"):
        return arguments
    line = " ".join(arguments)
    if "--n" in arguments:
        del arguments[arguments.index("--n") : arguments.index("--n") + 2]
    sizes = [] if "network(" in line else ["--n", "200" if "--model" in line else "60,64"]
    return (
        arguments
        + sizes
        + (["--trials", "1"] if arguments[0] == "sweep" else ["--tolerance", "0.02"])
    )


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_examples_run(page, cli):
    cli("sample --n 60 --p 0.05 --out football.edges.csv --labels football.labels.csv")
    for line in "".join(blocks(page, "sh")).splitlines():
        line = re.sub(r" --population \d+", "", line) if page.name in LONG_RUNS else line
        program, *arguments = shlex.split(line, comments=True)
        if program in ("unflip", "scripts/run"):
            if page.name in LONG_RUNS or program == "scripts/run":  # check-wheel runs that whole
                arguments = shortened(arguments)
                arguments += ["--estimator", "plain"] * (arguments[0] == "sweep")
            status, _, messages = cli(arguments)
            assert status == 0, messages
    for code in blocks(page, "python"):
        exec(code, {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("name", CALLS)
def test_a_call_documents_its_parameters_and_its_example_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(call := getattr(unflip, name))
    listed = re.findall(r"(?m)^[*\w].*", text.split("----------")[1].split("Returns")[0])
    assert set(re.findall(r"\w+", " ".join(listed))) == set(inspect.signature(call).parameters)
    example = doctest.DocTestParser().get_doctest(text, {"unflip": unflip}, name, None, 0)
    failed, tried = doctest.DocTestRunner().run(example)
    assert tried and not failed


def test_the_api_page_lists_every_public_name_and_only_real_parameters():
    text = (ROOT / "docs/api.md").read_text()
    assert all(re.search(rf"`{name}[`(]", text) for name in unflip.__all__)
    for name, parameters in re.findall(r"(?m)^\| `(\w+)\((.*?)\)`", text):
        real = inspect.signature(getattr(unflip, name)).parameters
        assert set(re.findall(r"\w+", parameters)) <= set(real), name
