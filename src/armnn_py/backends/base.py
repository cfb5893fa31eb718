"""What a backend is, and what it answers when it is offered a subgraph."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

from armnn_py.graph import AnyLayer, Array, Workload
from armnn_py.graph.subgraph import SubgraphView
from armnn_py.options import OptimizerOptions


class SubstitutionPair(NamedTuple):
    """Layers of the network, and the layers to put in their place. Slots match by position."""

    substitutable_subgraph: SubgraphView
    replacement_subgraph: SubgraphView


class OptimizationViews(NamedTuple):
    """What becomes of each layer that a backend was offered. Failed ones go to the next backend."""

    substitutions: Sequence[SubstitutionPair] = ()
    failed: Sequence[SubgraphView] = ()
    untouched: Sequence[SubgraphView] = ()


class Backend(ABC):
    """Something that runs layers. It is only ever shown layers whose input shapes are all known.

    `known_options` gives the name and type of each model option that it reads; any other is then an
    error. Left at None, the backend's options reach it unchecked.
    """

    id: str
    known_options: Mapping[str, type] | None = None
    takes_traced_sizes = False  # only the built-in ones do; with any other, each shape is planned on its own

    def absence(self) -> str | None:
        """Why this backend can run nothing in this process, and the remedy; None if it is ready."""
        return None

    def wants_fp16(self) -> bool:
        """False if float16 tensors would only slow it down. `reduce_fp32_to_fp16` asks the preferred backend."""
        return True

    @abstractmethod
    def refusal(self, layer: AnyLayer) -> str | None:
        """Why this backend cannot run the layer, or None if it can."""

    @abstractmethod
    def create_workload(self, layer: AnyLayer) -> Workload:
        """A callable that runs a layer which this backend did not refuse."""

    def optimize_subgraph(self, view: SubgraphView, options: OptimizerOptions) -> OptimizationViews:
        """Fuses or compiles layers that were assigned to this backend."""
        return OptimizationViews(untouched=(view,))


class Fallback(NamedTuple):
    """A layer that does not run on the preferred backend, with the reason of each backend that declined it."""

    name: str
    type: str
    backend: str
    reasons: Mapping[str, str]
    sources: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.type} layer {self.name!r} runs on {self.backend} ({list_reasons(self.reasons)})"


def list_reasons(reasons: Mapping[str, str]) -> str:
    return "; ".join(f"{backend}: {reason}" for backend, reason in reasons.items())


class StepProfile(NamedTuple):
    """One step of one run: its kernel, the source layers that it stands for, and what it cost."""

    kernel: str
    backend: str
    layers: tuple[str, ...]
    seconds: float
    macs: int = 0


@runtime_checkable
class CompiledWorkload(Protocol):
    """A workload of many steps that can time them and can work in the caller's arrays."""

    @property
    def arena_bytes(self) -> int:
        """The working memory that one call borrows."""

    @property
    def packed_bytes(self) -> int:
        """The size of the weights as the kernels hold them."""

    def __call__(self, inputs: list[Array], out: Sequence[Array] | None = None) -> list[Array]:
        """Runs on aligned C-contiguous arrays, in place. Outputs are `out`, or else new arrays."""

    def try_run(self, inputs: object, out: object) -> list[Array] | None:
        """Runs if the arguments are exactly as the kernels need them, and else gives None."""

    def profile(self, inputs: list[Array]) -> tuple[list[Array], list[StepProfile]]:
        """Runs, and times each step."""
