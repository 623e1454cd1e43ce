"""Formulas in n, such as `2*log(n)/n`. They are parsed, never passed to `eval`."""

import ast
import math
import operator

from simpleeval import InvalidExpression, SimpleEval

_LONGEST = 200
_FUNCTIONS = {
    "log": math.log,
    "ln": math.log,
    "log2": math.log2,
    "log10": math.log10,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "min": min,
    "max": max,
}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,  # in floats, so that 9^9^9 overflows at once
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
