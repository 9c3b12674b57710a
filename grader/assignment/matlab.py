"""The variables in a MATLAB file.

SciPy reads versions 4 to 7. Version 7.3 is HDF5, which pyfive reads in pure Python, so that no
install depends on h5py having a wheel.
"""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyfive
import scipy.io
import scipy.sparse

HDF5_VERSION = 2  # SciPy's number for 7.3


class Variable(NamedTuple):
    name: str
    shape: tuple[int, ...]
    kind: str  # MATLAB's class, or "sparse"
    load: Callable[[], Any]  # gives an array, dense or sparse


@contextmanager
def variables_in(path: Path) -> Iterator[list[Variable]]:
    """List the variables of a MATLAB file, without loading them."""
    if scipy.io.matlab.matfile_version(str(path))[0] == HDF5_VERSION:
        # From memory. Given a file on disk, pyfive reads an array's bytes from the wrong place,
        # since it forgets MATLAB's header.
        with pyfive.File(io.BytesIO(path.read_bytes())) as file:
            yield [_in_hdf5(name, file) for name in sorted(file) if not name.startswith("#")]
        return

    def load(name: str) -> Any:
        return scipy.io.loadmat(path, variable_names=[name])[name]

    listed = scipy.io.whosmat(str(path))
    yield [Variable(name, shape, kind, partial(load, name)) for name, shape, kind in listed]


def _in_hdf5(name: str, file: Any) -> Variable:
    """Describe one variable of a version 7.3 file, which stores arrays transposed."""
    entry = file[name]
    kind = entry.attrs.get("MATLAB_class", b"unknown").decode()
    if "MATLAB_sparse" in entry.attrs:
        shape = int(entry.attrs["MATLAB_sparse"]), entry["jc"].shape[0] - 1
        return Variable(name, shape, "sparse", partial(_sparse, entry, shape))
    if isinstance(entry, pyfive.Group):  # a struct
        return Variable(name, (1, 1), kind, dict)
    size = (0, 0) if "MATLAB_empty" in entry.attrs else tuple(entry.shape[::-1])
    return Variable(name, size, kind, lambda: entry[()].T)


def _sparse(group: Any, shape: tuple[int, int]) -> Any:
    if "data" not in group:  # it is all zeros
        return np.zeros(shape)
    values, rows, column_starts = (group[part][()] for part in ("data", "ir", "jc"))
    matrix = scipy.sparse.csc_array((values, rows, column_starts), shape)
    matrix.check_format()  # or a damaged index would be followed out of bounds
    return matrix
