"""A compact, read-only form of a network."""

from __future__ import annotations

from typing import Any

from armnn_py.graph import Network


class Blueprint:
    """A network in its flat, unchanging form, from which any thread can build a copy. It has no cycles to collect."""

    def __init__(self, network: Network) -> None:
        self._state: dict[str, Any] = network.__getstate__()

    def build(self) -> Network:
        network = Network()
        network.__setstate__({**self._state, "metadata": dict(self._state["metadata"])})
        return network
