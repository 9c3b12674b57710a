"""Schedules written as formulas in k. They are parsed and walked, never run through `eval`."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

LONGEST_FORMULA = 200

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[str, np.ufunc] = {
    "exp": np.exp,
    "log": np.log,
    "ln": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "min": np.minimum,
    "max": np.maximum,
}
_ALLOWED = (
    f"Use numbers, k, + - * / ^, brackets and {', '.join(_FUNCTIONS)}, "
    'as in "100/(100+k)" or "(1+5*log(k))/k"'
)


def rates_of(formula: str, threshold: float, longest: int) -> NDArray[np.float64]:
    """The rate at each step of the longest trial. Raises ValueError for a bad formula."""
    if len(formula) > LONGEST_FORMULA:
        raise ValueError(f"a formula has at most {LONGEST_FORMULA} characters")
    try:
        tree = ast.parse(formula.strip().lower().replace("^", "**"), mode="eval")
    except (SyntaxError, ValueError):
        raise ValueError(f"{formula!r} is not a formula. {_ALLOWED}") from None
    k = np.arange(1.0, longest + 1)
    with np.errstate(all="ignore"):
        rates = np.array(np.broadcast_to(_value(tree.body, k), k.shape), np.float64)
    below = np.flatnonzero(rates < threshold)
    rates = rates[: below[0]] if len(below) else rates
    if not len(rates):
        raise ValueError(f"{formula!r} is below the threshold {threshold} at k = 1")
    if len(broken := np.flatnonzero(~np.isfinite(rates))):
        raise ValueError(f"{formula!r} has no finite value at k = {broken[0] + 1}")
    return rates


def _value(node: ast.expr, k: NDArray[np.float64]) -> Any:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.Name(id="k"):
            return k
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(operand, k))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, k), _value(right, k))
        case ast.Call(ast.Name(id=name), arguments, []) if (
            name in _FUNCTIONS and len(arguments) == _FUNCTIONS[name].nin
        ):
            return _FUNCTIONS[name](*(_value(argument, k) for argument in arguments))
    raise ValueError(f"{ast.unparse(node)!r} is not allowed in a formula. {_ALLOWED}")
