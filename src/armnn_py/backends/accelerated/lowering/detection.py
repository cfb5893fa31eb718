"""An SSD's post-processing."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, converted, format_of, holds_reals
from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import dense_as
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.backends.accelerated.reduction.columns import reduce_into
from armnn_py.graph import AnyLayer, Layer, OutputSlot
from armnn_py.layers.detection import DetectionPostProcessDescriptor
from armnn_py.layers.reduction import ReduceOperation

_SCRATCH_BYTES_PER_ITEM = 64  # as in selection/detect.c


def _refusal(layer: AnyLayer) -> str | None:
    if not all(holds_reals(slot.info) for slot in layer.inputs):
        return "its inputs are neither floats nor quantised per tensor"
    if max(layer.inputs[1].shape) >= 2**31:
        return "it has too many boxes or classes"
    return None if all(is_plain(slot.info, "float32") for slot in layer.outputs) else "its outputs are not float32"


def _dense_floats(plan: Planner, slot: OutputSlot) -> View:
    if (value := slot.value) is None:
        return dense_as(plan, converted(plan, plan.tensor(slot), slot.info, FLOAT32), slot.shape)
    floats = derived(slot, ("floats", slot.info), lambda: np.array(slot.info.dequantize(value), np.float32, order="C"))
    return View.of_constant(floats)


@lowers(DetectionPostProcessDescriptor, refusal=_refusal)
def detection_post_process(plan: Planner, layer: Layer[DetectionPostProcessDescriptor]) -> None:
    descriptor, (encodings, scores, anchors) = layer.descriptor, layer.inputs
    (_, count, columns), classes = scores.shape, descriptor.num_classes
    stored = _dense_floats(plan, scores) if descriptor.use_regular_nms else plan.dense(scores)
    foreground, best_scores = stored.box((0, 0, columns - classes), (1, count, classes)), None
    if not descriptor.use_regular_nms:
        best_scores = plan.temporary((count,), np.float32)
        reduce_into(plan, ReduceOperation.MAX, foreground, scores.info, (2,), best_scores, FLOAT32)
    boxes, labels, confidences, found = (plan.output(slot, dense=True) for slot in layer.outputs)
    plan.step(
        "detect_any",
        1,
        count * (2 * classes if descriptor.use_regular_nms else 20),
        scratch=_SCRATCH_BYTES_PER_ITEM * (count + classes + descriptor.max_detections),
        encodings=plan.dense(encodings),
        scores=foreground,
        best_scores=best_scores,
        anchors=_dense_floats(plan, anchors),
        boxes=boxes,
        labels=labels,
        confidences=confidences,
        count=found,
        encoding_format=format_of(encodings.info),
        score_format=format_of(scores.info),
        box_count=count,
        class_count=classes,
        encoding_stride=encodings.shape[2] * encodings.info.dtype.itemsize,
        score_stride=columns * stored.dtype.itemsize,
        max_detections=descriptor.max_detections,
        labels_per_box=descriptor.max_classes_per_detection,
        boxes_per_class=descriptor.detections_per_class,
        score_threshold=descriptor.nms_score_threshold,
        iou_threshold=descriptor.nms_iou_threshold,
        scales=(descriptor.scale_y, descriptor.scale_x, descriptor.scale_h, descriptor.scale_w),
    )
