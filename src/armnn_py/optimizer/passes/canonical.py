"""The order of the passes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable

from armnn_py.graph import Network
from armnn_py.optimizer.passes.propagation import propagate


def resolve_shapes(network: Network) -> Counter[str]:
    """Carries the inputs' shapes through the network. Layers that wait for computed data stay as they are."""
    return propagate(network).changes


CANONICAL_PASSES: tuple[tuple[str, Callable[[Network], Counter[str]]], ...] = (("resolve_shapes", resolve_shapes),)
