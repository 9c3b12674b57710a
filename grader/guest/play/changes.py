"""The record of how a table changes, step by step."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .tables import Shape, as_array, entry

MOST_CHANGES_PER_STEP = 48  # the rest are reported with later steps


class Changes:
    """Reads the whole table after each step."""

    missed_some = False

    def __init__(self, held: Callable[[], Any], shape: Shape) -> None:
        self._held, self._shape = held, shape
        self._first = as_array(held(), shape)
        self._reported: Any = self._first.flatten()
        self._counts: list[int] = []
        self._cells: list[int] = []
        self._values: list[float] = []

    def before(self, state: int, action: int) -> None:
        """A step's update is about to be made."""

    def after(self, state: int, action: int, next_state: int) -> None:
        now = as_array(self._held(), self._shape).ravel()
        cells = (now.view(np.int64) != self._reported.view(np.int64)).nonzero()[0]
        if len(cells) > MOST_CHANGES_PER_STEP:
            elsewhere = ~np.isin(cells // self._shape[1], (state, next_state))
            cells = np.sort(cells[np.argsort(elsewhere, kind="stable")[:MOST_CHANGES_PER_STEP]])
        self._counts.append(len(cells))
        for cell in cells.tolist():
            self._report(cell, now[cell])

    def _report(self, cell: int, value: float) -> None:
        self._reported[cell] = value
        self._cells.append(cell)
        self._values.append(value)

    def arrays(self) -> dict[str, Any]:
        return {
            "table": self._first,
            "change_counts": np.array(self._counts, np.uint8),
            "cells": np.array(self._cells, np.int64),
            "values": np.array(self._values, np.float64),
        }


class OwnEntryChanges(Changes):
    """Reads only the entry that a step should change.

    A change to any other shows when that entry's turn comes, or at the end. Then `missed_some` is
    set, and the run must be recorded again in full.
    """

    def __init__(self, held: Callable[[], Any], shape: Shape) -> None:
        super().__init__(held, shape)
        self._reported = self._reported.tolist()
        self._table = held()

    def before(self, state: int, action: int) -> None:
        self.missed_some |= self._read(state, action) != self._reported[self._cell(state, action)]

    def after(self, state: int, action: int, next_state: int) -> None:
        cell, value = self._cell(state, action), self._read(state, action)
        self._counts.append(has_changed := value != self._reported[cell])
        if has_changed:
            self._report(cell, value)

    def arrays(self) -> dict[str, Any]:
        now = as_array(self._held(), self._shape).ravel()
        self.missed_some |= not np.array_equal(now, self._reported)
        return super().arrays()

    def _cell(self, state: int, action: int) -> int:
        return state * self._shape[1] + action

    def _read(self, state: int, action: int) -> float:
        try:
            return entry(self._table, state, action)
        except Exception:
            return np.nan  # which equals nothing, so the full record will meet this error
