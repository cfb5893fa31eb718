from collections.abc import Sequence

from numpy.typing import DTypeLike

from armnn_py.graph import Array, Shape

MAX_THREADS: int

def variant_names() -> list[str]:
    """The instruction sets that this CPU can run, slowest first."""

def kernels(variant: str) -> dict[str, tuple[int, str, int]]:
    """By name: each kernel's address, the declaration of its arguments, and their size."""

def shared_layout(name: str) -> str:
    """The declaration of a struct that other arguments contain."""

def address(array: Array) -> int: ...
def cache_bytes(level: int) -> int: ...

class Plan:
    """Steps are (kernel address, packed arguments, units, tasks, checkpoint, message for bad data)."""

    def __init__(
        self,
        steps: Sequence[tuple[int, bytes, int, int, bool, str]],
        constants: object,
        inputs: Sequence[tuple[Shape, DTypeLike]],
        outputs: Sequence[tuple[Shape, DTypeLike]],
        threads: int,
        tensor_bytes: int,
        scratch_bytes: int,
    ) -> None: ...
    @property
    def arena_bytes(self) -> int: ...
    def try_run(self, inputs: object, out: object) -> list[Array] | None: ...
    def __call__(self, inputs: list[Array], out: Sequence[Array] | None = None) -> list[Array]: ...
    def time_steps(self, inputs: list[Array]) -> tuple[list[Array], list[float]]: ...
