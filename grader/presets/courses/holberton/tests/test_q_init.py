import numpy as np


def test_zeros(load, runs):
    """The table is a NumPy array of float zeros, with a row for each state of the lake."""
    for size in 3, 8:
        rows = ["S".ljust(size, "F"), *["F" * size] * (size - 2), "G".rjust(size, "F")]
        table = load("1-q_init").q_init(runs.Lake(rows))
        assert isinstance(table, np.ndarray)
        assert (table.shape, table.dtype.kind) == ((size * size, 4), "f")
        assert not table.any()
