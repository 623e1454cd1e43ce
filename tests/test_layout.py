"""The folders show the design: imports go one way, and private names stay at home."""

import ast
import graphlib
import re
from collections import defaultdict
from pathlib import Path

import pytest

import unflip

PACKAGE = Path(unflip.__file__).parent
TREES = {
    path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
    if path.name != "__init__.py"
}


def imports(tree):
    """The module and the name of each, including those inside functions."""
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("unflip."):
            module = tuple(node.module.split(".")[1:])
            for name in (each.name for each in node.names):
                yield (*module, name) if (*module, name) in TREES else module, name


@pytest.mark.parametrize("depth", [1, 3], ids=["folders", "modules"])
def test_no_circle_of_imports(depth):
    graph = defaultdict(set)
    for module, tree in TREES.items():
        graph[module[:depth]] |= {other[:depth] for other, _ in imports(tree)} - {module[:depth]}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) > 20


def test_no_private_name_is_used_in_another_module():
    public = {"_replace", "_make", "_asdict", "_fields", "_exit"}  # named tuples', and os's
    for module, tree in TREES.items():
        assert not [name for _, name in imports(tree) if name.startswith("_")], module
        used = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
        foreign = {x.attr for x in used if ast.unparse(x.value) not in ("self", "cls")} - public
        defined = {getattr(node, "name", getattr(node, "id", "")) for node in ast.walk(tree)}
        private = {name for name in foreign - defined if re.match(r"_[a-z]", name)}
        assert not private or module[0] == "jit", module  # which reaches into Numba


def test_only_the_upgrader_knows_of_older_formats():
    knowing = [
        p.name for p in PACKAGE.rglob("*.py") if re.search(r"[fF]ormats? [12]", p.read_text())
    ]
    assert knowing == ["upgrade.py"]
