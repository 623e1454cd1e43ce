"""Formulas in n, such as `2*log(n)/n`. They are parsed, never passed to `eval`.

Instances depend on every bit of p, and the C library's last bit depends on the processor. So powers
and logarithms are worked out in decimal, and rounded once.
"""

import ast
import decimal
import functools
import math
import operator
from collections.abc import Callable

from simpleeval import InvalidExpression, SimpleEval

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


def evaluate(formula: str, n: int) -> float:
    """The value of a formula for p at this n."""
    text = formula.strip().lower().replace("^", "**")
    advice = f"use numbers, n, + - * / ^ and {', '.join(_FUNCTIONS)}, as in 2*log(n)/n"
    if len(text) > _LONGEST:
        raise ValueError(f"the formula for p is longer than {_LONGEST} characters")
    try:
        tree = ast.parse(text, mode="eval")
        if not all(map(_is_arithmetic, ast.walk(tree))):
            raise SyntaxError
        names = {"n": float(n), "nan": math.nan, "inf": math.inf}
        return float(SimpleEval(_OPERATORS, _FUNCTIONS, names).eval(text, tree.body))
    except (SyntaxError, InvalidExpression, TypeError):
        raise ValueError(f"cannot parse the formula {formula!r} for p: {advice}") from None
    except (ArithmeticError, ValueError) as error:
        raise ValueError(f"the formula {formula!r} for p fails at n = {n}: {error}") from None
