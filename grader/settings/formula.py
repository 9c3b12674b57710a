"""Formulas in k or in episode. They are parsed and walked, never run through `eval`."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from reference.mdp import Floats
from reference.schedules import Rates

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
    f"Use numbers, k or episode, + - * / ^, brackets and {', '.join(_FUNCTIONS)}, "
    'as in "100/(100+k)" or "max(0.05, 0.999^episode)"'
)


def rates_of(formula: str, threshold: float, longest: int, episodes: int) -> Rates:
    """Evaluate a formula for each episode, or for each step until it falls below `threshold`.

    Raises ValueError for a bad formula.

    >>> rates_of("max(0.3, 0.5^episode)", 0, 100, 3).values.tolist()
    [0.5, 0.3, 0.3]
    """
    tree = _parsed(formula)
    by_episode = goes_by_episode(formula)
    variable = "episode" if by_episode else "k"
    if by_episode and "k" in _names(tree):
        raise ValueError(f"{formula!r} has both k and episode. A rate follows one or the other")
    count = np.arange(1.0, (episodes if by_episode else longest) + 1)
    with np.errstate(all="ignore"):
        rates = np.array(np.broadcast_to(_value(tree, count), count.shape), np.float64)
    if not by_episode and len(below := np.flatnonzero(rates < threshold)):
        rates = rates[: below[0]]
    if not len(rates):
        raise ValueError(f"{formula!r} is below the threshold {threshold} at k = 1")
    if len(broken := np.flatnonzero(~np.isfinite(rates))):
        raise ValueError(f"{formula!r} has no finite value at {variable} = {broken[0] + 1}")
    if len(negative := np.flatnonzero(rates < 0)):
        raise ValueError(
            f"{formula!r} is below 0 at {variable} = {negative[0] + 1}. Put it in max(0, ...)"
        )
    return Rates(rates, by_episode)


def goes_by_episode(formula: str) -> bool:
    """Return whether a formula uses the variable `episode`."""
    return "episode" in _names(_parsed(formula))


def _parsed(formula: str) -> ast.expr:
    if len(formula) > LONGEST_FORMULA:
        raise ValueError(f"a formula has at most {LONGEST_FORMULA} characters")
    try:
        return ast.parse(formula.strip().lower().replace("^", "**"), mode="eval").body
    except (SyntaxError, ValueError):
        raise ValueError(f"{formula!r} is not a formula. {_ALLOWED}") from None


def _names(tree: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _value(node: ast.expr, count: Floats) -> Any:
    """Evaluate a parsed formula for each number in `count`."""
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.Name(id="k" | "episode"):
            return count
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(operand, count))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_value(left, count), _value(right, count))
        case ast.Call(ast.Name(id=name), arguments, []) if (
            name in _FUNCTIONS and len(arguments) == _FUNCTIONS[name].nin
        ):
            return _FUNCTIONS[name](*(_value(argument, count) for argument in arguments))
    raise ValueError(f"{ast.unparse(node)!r} is not allowed in a formula. {_ALLOWED}")
