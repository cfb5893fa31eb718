"""Operators that choose among a detector's boxes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from armnn_py.formats.tflite.node import Node, translates
from armnn_py.graph import OutputSlot, TensorInfo
from armnn_py.layers.conversion import CastDescriptor
from armnn_py.layers.detection import DetectionPostProcessDescriptor, PaddedSuppressionDescriptor
from armnn_py.layers.elementwise import ComparisonDescriptor, ComparisonOperation, MaximumDescriptor
from armnn_py.layers.movement import ReshapeDescriptor
from armnn_py.layers.search import CountNonZeroDescriptor
from armnn_py.layers.shapes import require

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


@translates("NON_MAX_SUPPRESSION_V5", shape_operands=(2, 5))
@translates("NON_MAX_SUPPRESSION_V4", shape_operands=(2,))
def _non_max_suppression(node: Node) -> Sequence[OutputSlot]:
    """Gives the chosen indices and (in V5) scores, padded with zeros, and their count."""
    has_scores, most = node.optional(5) is not None, node.integer(2)
    require(most >= 0, "the number of boxes to keep is negative")
    descriptor = PaddedSuppressionDescriptor(most, drops_at_threshold=True, sigma=node.scalar(5) if has_scores else 0.0)
    boxes, scores = node.step(ReshapeDescriptor((1, -1, 4)), node[0]), node.step(ReshapeDescriptor((1, 1, -1)), node[1])
    padded = node.network.add(descriptor, boxes, scores, node[2], node[3], node[4], name=node.name)
    chosen, chosen_scores = (node.step(ReshapeDescriptor((most,)), each) for each in padded)
    is_box = node.step(ComparisonDescriptor(ComparisonOperation.GREATER_OR_EQUAL), chosen, np.int32(0))
    count = node.step(CastDescriptor(), node.step(CountNonZeroDescriptor(), is_box), info=TensorInfo(None, "int32"))
    indices = node.step(MaximumDescriptor(), chosen, np.int32(0))
    return [indices, chosen_scores, count] if has_scores else [indices, count]
