"""Formulas in n and t, such as `2*log(n)/n`. They are parsed, never passed to `eval`.

Instances depend on every bit of p, and the C library's last bit depends on the processor. So powers
and logarithms are worked out in decimal, and rounded once.
"""

import ast
import decimal
import functools
import math
import operator
import re
from collections.abc import Callable
from typing import Any

_LONGEST = 200
_DIGITS = decimal.Context(prec=40)


def _portable(
    rough: Callable[..., float], exact: Callable[..., decimal.Decimal]
) -> Callable[..., float]:
    """`rough` decides what is an error, and the answers 0, 1 and infinity."""

    @functools.lru_cache(maxsize=4096)
    def function(*values: float) -> float:
        if (value := rough(*values)) in (0, 1) or not math.isfinite(value):
            return value
        return float(exact(*map(decimal.Decimal, values)))

    return function


_ln = _portable(math.log, _DIGITS.ln)


def _log(value: float, base: float | None = None) -> float:
    return _ln(value) if base is None else _ln(value) / _ln(base)


def _log10(value: float) -> float:
    """From the binary exponent and log10(2) in two parts, with the roundings usual in C."""
    power = math.frexp(value)[1] - 1
    power += power < 0
    rest = power * 3.694239077158931e-13 + 0.4342944819032518 * _ln(math.ldexp(value, -power))
    return rest + power * 0.30102999566361177


_FUNCTIONS = {
    "log": _log,
    "ln": _log,
    "log2": _portable(math.log2, lambda value: _DIGITS.divide(_DIGITS.ln(value), _DIGITS.ln(2))),
    "log10": _log10,
    "sqrt": math.sqrt,
    "exp": _portable(math.exp, _DIGITS.exp),
    "min": min,
    "max": max,
}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _portable(math.pow, _DIGITS.power),  # in floats, so that 9^9^9 overflows at once
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_SYNTAX = (ast.Expression, ast.BinOp, ast.UnaryOp, ast.Call, ast.Name, ast.Load, *_OPERATORS)


def _is_arithmetic(node: ast.AST) -> bool:
    if isinstance(node, ast.Constant):
        return type(node.value) in (int, float)
    return isinstance(node, _SYNTAX)


@functools.lru_cache(maxsize=1024)
def _parse(formula: str) -> ast.expr | None:
    try:
        tree = ast.parse(formula.strip().lower().replace("^", "**"), mode="eval")
    except (SyntaxError, ValueError):
        return None
    return tree.body if all(map(_is_arithmetic, ast.walk(tree))) else None


@functools.lru_cache(maxsize=1024)
def _names(formula: str) -> frozenset[str]:
    nodes = ast.walk(tree) if (tree := _parse(formula)) else ()
    return frozenset(node.id for node in nodes if isinstance(node, ast.Name))


def uses(formula: Any, variable: str) -> bool:
    """Whether this is a formula, or a matrix of them, in which the variable appears."""
    return isinstance(formula, str) and bool(re.search(rf"\b{variable}\b", formula, re.IGNORECASE))


def is_formula(text: str) -> bool:
    """Whether this is arithmetic on numbers, n and t alone."""
    if len(text) > _LONGEST or not _parse(text) or text.lower() in _FUNCTIONS:
        return False
    return _names(text) <= {"n", "t", *_FUNCTIONS}


def varies(value: Any) -> bool:
    """Whether this is a formula in n or t."""
    return uses(value, "n") or uses(value, "t")


def evaluate(formula: str, n: int, t: float | None = None, name: str = "p") -> float:
    """The value of a formula for the parameter `name`."""
    from simpleeval import InvalidExpression, SimpleEval  # --help does without it

    advice = f"use numbers, n, t, + - * / ^ and {', '.join(_FUNCTIONS)}, as in 2*log(n)/n"
    if len(formula) > _LONGEST:
        raise ValueError(f"the formula for {name} is longer than {_LONGEST} characters")
    if t is None and uses(formula, "t"):
        raise ValueError(f"the formula {formula!r} for {name} needs a value of t (--t)")
    try:
        if (tree := _parse(formula)) is None:
            raise SyntaxError
        names = {"n": float(n), "t": t, "nan": math.nan, "inf": math.inf}
        return float(SimpleEval(_OPERATORS, _FUNCTIONS, names).eval(formula, tree))
    except (SyntaxError, InvalidExpression, TypeError):
        raise ValueError(f"cannot parse the formula {formula!r} for {name}: {advice}") from None
    except (ArithmeticError, ValueError) as error:
        where = describe_point(n, t)
        raise ValueError(f"the formula {formula!r} for {name} fails at {where}: {error}") from None


def describe_point(n: int, t: float | None) -> str:
    return f"n = {n}" if t is None else f"n = {n}, t = {t:g}"
