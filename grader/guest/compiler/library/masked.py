"""NumPy's masked arrays, as far as finding the best of the unmasked values."""

from typing import Any, NamedTuple

import numpy as np

from .. import guards as g
from ..rules import rule


class Masked(NamedTuple):
    data: Any
    mask: Any

    def compressed(self) -> Any:
        return self.data[~self.mask]

    def filled(self, fill_value: Any) -> Any:
        return np.where(self.mask, fill_value, self.data)

    def max(self) -> Any:
        return self.compressed().max()

    def argmax(self) -> Any:
        return self.filled(-np.inf).argmax()


@rule(np.ma.array, np.ma.masked_array)
def _masked(data: g.Numeric, mask: g.Numeric) -> Any:
    return Masked(np.asarray(data), np.asarray(mask, bool))


@rule(np.ma.masked_where)
def _masked_where(condition: g.Numeric, a: g.Numeric) -> Any:
    return _masked(a, condition)


@rule({np.max: "max", np.ma.max: "max", np.argmax: "argmax", np.ma.argmax: "argmax"})
def _by_method(name: Any, a: g.Named) -> Any:
    return getattr(a, name)()
