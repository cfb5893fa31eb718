"""Looking at the tensors inside a network."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from armnn_py.graph import Array, Network, OutputSlot
from armnn_py.optimizer.staging import copy_layer
from armnn_py.runtime.model import Model


def copy_without_outputs(network: Network) -> tuple[Network, dict[OutputSlot, OutputSlot]]:
    """The copy, and its tensor for each of the original's."""
    copy, copies = Network(), dict[OutputSlot, OutputSlot]()
    results = set(network.outputs)
    for layer in dict.fromkeys([*network.inputs, *network.state_inputs, *network]):
        if layer not in results:
            copy_layer(layer, copy, copies)
    return copy, copies


def watch(network: Network, tensors: Sequence[OutputSlot], samples: Iterable[list[Array]]) -> Iterator[list[Array]]:
    """The values of some tensors for each sample. State carries over from one sample to the next."""
    probe, copies = copy_without_outputs(network)
    for tensor in tensors:
        probe.add_output(copies[tensor])
    return map(Model(probe).run, samples)
