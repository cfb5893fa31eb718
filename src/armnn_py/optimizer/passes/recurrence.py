"""One step of an LSTM as the sequence for which there is a kernel."""

from __future__ import annotations

from armnn_py.graph import Layer, Network
from armnn_py.graph.rewrite import Replacement
from armnn_py.layers.lstm import LstmDescriptor, UnidirectionalSequenceLstmDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.optimizer.passes.matching import is_float, rule


@rule(LstmDescriptor)
def lstm_step_as_sequence(network: Network, layer: Layer[LstmDescriptor]) -> Replacement:
    """Only if nothing reads the scratch buffer, which a sequence LSTM lacks."""
    (x, h, c, *parameters), (scratch, *results) = layer.inputs, layer.outputs
    if scratch.consumers or not is_float(x) or not x.info.is_static:
        return None
    if [slot.info for slot in results] != [h.info, c.info, h.info]:
        return None
    sequence = UnidirectionalSequenceLstmDescriptor(**layer.descriptor.fields(), time_major=True)
    new_h, new_c, _ = network.add(sequence, network.add(ReshapeDescriptor((1, *x.shape)), x), h, c, *parameters)
    return new_c, new_h, new_c, new_h


RULES = (lstm_step_as_sequence,)
