"""Why a layer that moves values may have no kernel."""

from __future__ import annotations

from armnn_py.backends.accelerated.elementwise.converting import can_convert
from armnn_py.backends.accelerated.plan.storage import is_flipped
from armnn_py.graph import AnyLayer
from armnn_py.layers.shapes import scale_axis


def changes_storage(layer: AnyLayer) -> str | None:
    """The refusal of layers that copy stored values."""
    source = layer.inputs[0].info
    if any(slot.info.dtype != source.dtype or is_flipped(slot.info) != is_flipped(source) for slot in layer.outputs):
        return "the input and the output are stored differently"
    return None


def unless_convertible(layer: AnyLayer, inputs: int | None = 1) -> str | None:
    """The refusal of layers that move the real values of their first `inputs`, or of all."""
    for source in layer.inputs[:inputs]:
        for target in layer.outputs:
            if not can_convert(source.info, target.info) or scale_axis(source.info) is not None:
                return f"there is no kernel that moves {source.info} into {target.info} with this quantisation"
    return None
