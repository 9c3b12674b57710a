"""Reads reward matrices from an instructor's .mat, .csv and .npy files."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from grader.assignment.matrix_text import parse_table
from grader.errors import UserError

MAX_BYTES = 50_000_000  # room for a whole saved workspace
MAX_TEXT_BYTES = 5_000_000
MOST_VARIABLES = 10  # of the right shape, to compare
_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_NUMBER_CLASSES = ("double", "single", "int", "uint", "sparse")

Shape = tuple[int, int]


def read_matrix(path: Path, shape: Shape) -> NDArray[np.float64]:
    """Read a matrix with a row for each state and a column for each action.

    It may hold Inf, and holds NaN for an empty cell.
    """
    try:
        return _checked(_read(path, shape), shape)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None


def _read(path: Path, shape: Shape) -> NDArray[Any]:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise UserError("there is no such file.")
    if suffix not in (".mat", ".npy", *_TEXT_SUFFIXES):
        raise UserError("a matrix must be saved as .mat, .csv or .npy.")
    limit = MAX_TEXT_BYTES if suffix in _TEXT_SUFFIXES else MAX_BYTES
    if path.stat().st_size > limit:
        raise UserError(f"the file is larger than the limit of {limit // 1_000_000} MB.")
    if suffix in _TEXT_SUFFIXES:
        return parse_table(path.read_text(encoding="utf-8-sig", errors="replace"), shape)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _read_mat(path, shape) if suffix == ".mat" else _read_npy(path, shape)
    except (UserError, PermissionError, ImportError):
        raise
    except Exception:  # these readers fail in any way on a damaged file
        saving = "MATLAB's save" if suffix == ".mat" else "numpy.save, from an array of numbers"
        raise UserError(f"the file is damaged, or was not written by {saving}.") from None


def _read_npy(path: Path, shape: Shape) -> NDArray[Any]:
    # Mapping never unpickles, and allocates nothing for a header that claims a huge array.
    mapped = np.lib.format.open_memmap(path, mode="r")
    _check_shape(mapped.shape, shape, "the array")
    return np.array(mapped)


def _read_mat(path: Path, shape: Shape) -> NDArray[Any]:
    from grader.assignment.matlab import variables_in  # SciPy is slow to import

    # Only variables of the right shape are loaded, so nothing else in a workspace costs memory.
    with variables_in(path) as variables:
        numeric = [each for each in variables if each.kind.startswith(_NUMBER_CLASSES)]
        fitting = [each for each in numeric if each.shape == shape]
        matrices = [_dense(each.load()) for each in fitting[:MOST_VARIABLES]]
    if not fitting:
        for each in numeric:
            if len(numeric) == 1 or each.shape == shape[::-1]:
                _check_shape(each.shape, shape, f"the variable {each.name}")
        held = ", ".join(f"{v.name} ({_size(v.shape)} {v.kind})" for v in variables[:10])
        raise UserError(
            f"no variable is a {_size(shape)} matrix of numbers. The file holds {held or 'none'}."
        )
    first, *others = matrices
    are_copies = all(np.array_equal(first, other, equal_nan=True) for other in others)
    if len(fitting) > MOST_VARIABLES or not are_copies:
        raise UserError(
            f"several variables are different {_size(shape)} matrices: "
            f"{', '.join(each.name for each in fitting[:MOST_VARIABLES])}. "
            f"Save the rewards alone, as in save('rewards.mat', '{fitting[0].name}')."
        )
    return first


def _dense(matrix: Any) -> NDArray[Any]:
    return np.asarray(matrix.toarray() if hasattr(matrix, "toarray") else matrix)


def _checked(matrix: NDArray[Any], shape: Shape) -> NDArray[np.float64]:
    """Return the matrix as floats, after checking its shape and its type."""
    _check_shape(matrix.shape, shape, "the table")
    if matrix.dtype.kind not in "iuf":
        raise UserError(f"the matrix holds {matrix.dtype.name} values, not real numbers.")
    return np.array(matrix, dtype=np.float64, order="C")


def _check_shape(found: tuple[int, ...], shape: Shape, subject: str) -> None:
    if found != shape:
        remark = " It seems to be transposed." if found == shape[::-1] else ""
        raise UserError(
            f"{subject} is {_size(found)}, but {_size(shape)} is needed: a row for each state "
            f"and a column for each action.{remark}"
        )


def _size(shape: tuple[int, ...]) -> str:
    """Format a shape for a message."""
    if len(shape) < 2:
        return f"a flat list of {math.prod(shape)}"
    return "x".join(map(str, shape))
