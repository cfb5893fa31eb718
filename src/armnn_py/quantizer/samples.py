"""The calibration samples. They are read once, and kept on disk for the passes that follow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any, TypeAlias

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array, Shape
from armnn_py.runtime.arguments import Binding, input_arrays

Progress: TypeAlias = Callable[[str, int, int], None]
"""Is told the stage, the steps that are done in it, and how many it has."""


class Samples:
    def __init__(self, given: Iterable[Any], inputs: Sequence[Binding], spool: IO[bytes], progress: Progress) -> None:
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            raise InvalidArgumentError(
                f"samples must be a list or another iterable of what `run` takes, not {type(given).__name__}"
            )
        self._inputs, self._spool, self._progress = inputs, spool, progress
        self._offsets: list[int] = []
        self.first_shapes: list[Shape] = []
        for sample in given:
            try:
                arrays = checked_sample(sample, inputs)
            except InvalidArgumentError as error:
                raise InvalidArgumentError(f"sample {len(self)}: {error}") from None
            self.first_shapes = self.first_shapes or [array.shape for array in arrays]
            self._offsets.append(spool.tell())
            for array in arrays:
                np.save(spool, array)
        if not self._offsets:
            raise InvalidArgumentError("there are no samples: give some inputs like those that the model will get")

    def __len__(self) -> int:
        return len(self._offsets)

    def each(self, stage: str | None = None, at_most: int | None = None) -> Iterator[list[Array]]:
        """All of them, or a seeded choice, in order. Progress is reported under the name of the stage."""
        # Every n-th sample might be of one kind, where the kinds take turns.
        chosen = np.sort(np.random.default_rng(0).permutation(self._offsets)[:at_most])
        for done, offset in enumerate(chosen):
            if stage:
                self._progress(stage, done, len(chosen))
            self._spool.seek(offset)
            yield [np.load(self._spool) for _ in self._inputs]


def checked_sample(sample: Any, inputs: Sequence[Binding]) -> list[Array]:
    arrays = input_arrays(sample, inputs, in_place=False)
    for binding, array in zip(inputs, arrays, strict=True):
        if not np.isfinite(array).all():
            flaw = "NaN" if np.isnan(array).any() else "infinity"
            raise InvalidArgumentError(f"input {binding.name!r} holds {flaw}, and samples must be finite")
    return arrays
