"""Sets up a loop's body, whose shapes no longer change, to turn without coming back to Python."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from collections.abc import Sequence

    from armnn_py.graph import Array
    from armnn_py.runtime.program import Wiring


class Repetition:
    """Every tensor has one array for all turns. After each, results are copied to where the next one reads them."""

    def __init__(self, wiring: Wiring, inputs: list[Array], results: Sequence[Array], carried: Sequence[int]) -> None:
        """Takes the next turn's inputs and the last one's results. It overwrites the number and what is `carried`."""
        self._repeat, reads, writes, ending = wiring
        values, self._turn_number = dict(enumerate(inputs)), inputs[0]
        for tensor, result in zip(ending, results, strict=True):
            if tensor not in values:  # made by the workload, or a constant
                values[tensor] = np.empty_like(result) if tensor in writes else result.copy()
        self._reads, self._writes = ([values[tensor] for tensor in each] for each in (reads, writes))
        self._condition, *ends = (values[tensor] for tensor in ending)
        self._items = ends[len(carried) :]
        self.item_bytes = sum(item.nbytes for item in self._items)
        # One carried input may become another, so those are set aside before any is overwritten.
        early, late = [], []
        for at, tensor, result in zip(carried, ending[1:], ends, strict=False):
            if tensor in carried:
                early.append((result, aside := np.empty_like(result)))
                late.append((aside, inputs[at]))
            else:
                late.append((result, inputs[at]))
        self._copies = early + late

    def run(self, first: int, most: int) -> tuple[int, bool, list[Array]]:
        """Makes from one to `most` turns. Gives how many, whether the body would go on, and each item's stack."""
        stacks = [np.empty((most, *item.shape), item.dtype) for item in self._items]
        self._turn_number[()] = first
        appends = list(zip(self._items, stacks, strict=True))
        goes_on = self._repeat(
            self._reads, self._writes, self._turn_number, first + most, self._condition, appends, self._copies
        )
        made = self._turn_number.item() - first
        return made, goes_on, [stack[:made] for stack in stacks]
