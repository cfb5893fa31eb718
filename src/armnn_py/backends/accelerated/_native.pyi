from collections.abc import Sequence
from typing import Any

import numpy as np

from armnn_py.graph import Array, Shape

MAX_THREADS: int
ARENA_ALIGNMENT: int
FIRST_ARRAY_BASE: int
CODE_ADDRESS: int
"""Of one function. The kernels lie at fixed distances from it."""

def variant_names() -> list[str]:
    """The instruction sets that this CPU can run, slowest first."""

def kernels(variant: str) -> dict[str, tuple[int, str, int]]:
    """By name: each kernel's address, the declaration of its arguments, and their size."""

def shared_layout(name: str) -> str:
    """The declaration of a struct or enum that `plan/layouts.c` lists."""

def address(array: Array) -> int: ...
def shared_constant(name: str) -> int: ...
def vector_bytes(variant: str) -> int: ...
def cache_bytes(level: int) -> int: ...
def ready_arrays(given: object, forms: tuple[tuple[Shape | None, np.dtype[Any]], ...]) -> list[Array] | None:
    """The array or arrays, if they have these forms, which may be open, and kernels can read them in place."""

class Tape:
    """The instructions of `plan/plan.h`."""

    variable_count: int

    def __init__(self, code: bytes, variable_count: int) -> None: ...
    def admits(self, variables: tuple[int, ...]) -> bool:
        """Whether every guard holds, and nothing overflows."""

    def values(self, variables: tuple[int, ...]) -> list[int] | None: ...

class Template:
    """A plan's image, and the patches that fit it to sizes. Ranks and types are of the inputs and then the outputs.

    If a kernel can reject its data, a subclass has `complaint(step, variables)`.
    """

    image: bytes
    tape: Tape
    patches: bytes
    ranks: tuple[int, ...]
    dtypes: tuple[np.dtype[Any], ...]
    input_count: int

    def __init__(
        self,
        image: bytes,
        tape: Tape | None = None,
        patches: bytes = b"",
        ranks: tuple[int, ...] = (),
        dtypes: tuple[np.dtype[Any], ...] = (),
        input_count: int = 0,
    ) -> None: ...

class BoundImage:
    """A template bound to sizes. It never changes."""

    template: Any
    variables: tuple[int, ...]

    def __init__(self, template: Template, variables: tuple[int, ...] = ()) -> None: ...
    def shapes(self) -> list[Shape]: ...
    @property
    def arena_bytes(self) -> int: ...
    def try_run(self, inputs: object, out: object) -> list[Array] | None: ...
    def try_extend(self, inputs: list[Array], out: list[Array | None]) -> list[Array] | None:
        """As `try_run`, but an output may be None, or may begin with the input to which the plan appends."""

    def __call__(self, inputs: list[Array], out: Sequence[Array] | None = None) -> list[Array]: ...
    def repeat(
        self,
        inputs: list[Array],
        outputs: list[Array],
        turn: Array,
        end: int,
        condition: Array,
        appends: list[tuple[Array, Array]],
        copies: list[tuple[Array, Array]],
    ) -> bool:
        """Runs until `condition` is false, which it returns, or until `turn`, which it counts up, reaches `end`.

        After each run the first array of each pair is copied to the second: to its next row, for `appends`.
        """

    def time_steps(
        self, inputs: list[Array], extended: list[Array | None] | None = None
    ) -> tuple[list[Array], list[float]]: ...
