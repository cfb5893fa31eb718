"""Operators that choose among a detector's boxes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.formats.tables import reserve_table
from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot, TensorInfo
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.detection import DetectionPostProcessDescriptor, NonMaxSuppressionDescriptor
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.movement import ConcatDescriptor, ReshapeDescriptor, ShapeDescriptor
from armnn_py.layers.shapes import require
from armnn_py.layers.slicing import SliceDescriptor

_REQUIRED_OPTIONS = {
    **dict.fromkeys(("max_detections", "max_classes_per_detection", "num_classes"), int),
    **dict.fromkeys(("nms_score_threshold", "nms_iou_threshold", "x_scale", "y_scale", "w_scale", "h_scale"), float),
}


@translates("custom 'TFLite_Detection_PostProcess'")
def _detection_post_process(node: Node) -> Sequence[OutputSlot]:
    options = node.custom_options(_REQUIRED_OPTIONS, {"detections_per_class": 100, "use_regular_nms": 0})
    fields = {name: options[name] for name in DetectionPostProcessDescriptor().fields() if name in options}
    scales = {f"scale_{axis}": options[f"{axis}_scale"] for axis in "xywh"}
    return node.emit_all(DetectionPostProcessDescriptor(**fields, **scales), *node.all_inputs())


@translates("NON_MAX_SUPPRESSION_V5", shape_operands=(2, 3, 5))
@translates("NON_MAX_SUPPRESSION_V4", shape_operands=(2, 3))
def _non_max_suppression(node: Node) -> Sequence[OutputSlot]:
    """Gives the chosen indices and (in V5) scores, padded with zeros, and their count."""
    has_scores, most = node.optional(5) is not None, node.integer(2)
    if has_scores and node.scalar(5):
        raise UnsupportedError("soft suppression")
    require(most >= 0, "the number of boxes to keep is negative")
    reserve_table(node.network, [most], "the padding of the chosen boxes")
    boxes, scores = node.step(ReshapeDescriptor((1, -1, 4)), node[0]), node.step(ReshapeDescriptor((1, 1, -1)), node[1])
    # TFLite also drops a box whose overlap equals the threshold.
    overlap = np.nextafter(np.float32(node.scalar(3)), np.float32(-1))
    rows = node.step(NonMaxSuppressionDescriptor(), boxes, scores, np.int64(most), overlap, node[4])
    chosen = node.step(GatherDescriptor(axis=1), rows, np.int32(2))
    chosen = node.step(CastDescriptor(saturate=False), chosen, info=TensorInfo(None, "int32"))

    def padded(values: OutputSlot) -> OutputSlot:
        longer = node.step(ConcatDescriptor(0), values, np.zeros(most, values.info.dtype))
        return node.step(SliceDescriptor((0,), (most,)), longer)

    columns = [chosen, node.step(GatherDescriptor(), node[1], chosen)] if has_scores else [chosen]
    return [*map(padded, columns), node.step(ReshapeDescriptor(()), node.step(ShapeDescriptor(), chosen))]
