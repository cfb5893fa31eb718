"""Suppression of overlapping boxes, alone or in an SSD's post-processing."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.accelerated._native import shared_constant
from armnn_py.backends.accelerated.elementwise.converting import FLOAT32, converted, format_of, holds_reals
from armnn_py.backends.accelerated.elementwise.exact import is_plain
from armnn_py.backends.accelerated.lowering import lowers
from armnn_py.backends.accelerated.movement.rearranging import dense_as
from armnn_py.backends.accelerated.plan.constants import derived
from armnn_py.backends.accelerated.plan.planner import Planner
from armnn_py.backends.accelerated.plan.views import View
from armnn_py.backends.accelerated.reduction.columns import reduce_into
from armnn_py.graph import AnyLayer, Layer, OutputSlot
from armnn_py.layers.detection import DetectionPostProcessDescriptor, PaddedSuppressionDescriptor
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.sizes import larger

_SCRATCH_BYTES_PER_ITEM = shared_constant("DETECTION_SCRATCH_BYTES")


def _refusal(layer: AnyLayer) -> str | None:
    if not all(holds_reals(slot.info) for slot in layer.inputs):
        return "its inputs are neither floats nor quantised per tensor"
    if larger(*layer.inputs[1].shape) >= 2**31:
        return "it has too many boxes or classes"
    return None if all(is_plain(slot.info, "float32") for slot in layer.outputs) else "its outputs are not float32"


def _dense_floats(planner: Planner, slot: OutputSlot) -> View:
    if not slot.is_constant:
        return dense_as(planner, converted(planner, planner.tensor(slot), slot.info, FLOAT32), slot.shape)
    floats = derived(
        slot, ("floats", slot.info), lambda: np.array(slot.info.dequantize(slot.read()), np.float32, order="C")
    )
    return View.of_constant(floats)


@lowers(DetectionPostProcessDescriptor, refusal=_refusal)
def detection_post_process(planner: Planner, layer: Layer[DetectionPostProcessDescriptor]) -> None:
    descriptor, (encodings, scores, anchors) = layer.descriptor, layer.inputs
    (_, count, columns), classes = scores.shape, descriptor.num_classes
    stored = _dense_floats(planner, scores) if descriptor.use_regular_nms else planner.dense(scores)
    foreground, best_scores = stored.box((0, 0, columns - classes), (1, count, classes)), None
    if not descriptor.use_regular_nms:
        best_scores = planner.temporary((count,), np.float32)
        reduce_into(planner, ReduceOperation.MAX, foreground, scores.info, (2,), best_scores, FLOAT32)
    boxes, labels, confidences, found = (planner.output(slot, dense=True) for slot in layer.outputs)
    planner.step(
        "detect_any",
        1,
        count * (2 * classes if descriptor.use_regular_nms else 20),
        scratch=_SCRATCH_BYTES_PER_ITEM * (count + classes + descriptor.max_detections),
        encodings=planner.dense(encodings),
        scores=foreground,
        best_scores=best_scores,
        anchors=_dense_floats(planner, anchors),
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


def _suppression_refusal(layer: AnyLayer) -> str | None:
    (boxes, scores, limit, *thresholds), (chosen, chosen_scores) = layer.inputs, layer.outputs
    if not all(holds_reals(slot.info) for slot in (boxes, scores, *thresholds, chosen_scores)):
        return "its boxes, scores and thresholds are neither floats nor quantised per tensor"
    if scores.shape[2] >= 2**31:
        return "it has too many boxes"
    fits = is_plain(limit.info, "int32", "int64") and is_plain(chosen.info, "int32")
    return None if fits else "its limit or its indices are of an unusual type"


@lowers(PaddedSuppressionDescriptor, refusal=_suppression_refusal)
def padded_suppression(planner: Planner, layer: Layer[PaddedSuppressionDescriptor]) -> None:
    descriptor, (boxes, scores, limit, iou_threshold, score_threshold) = layer.descriptor, layer.inputs
    (batch, classes, count), (chosen, chosen_scores) = scores.shape, layer.outputs
    capacity, floats = chosen.shape[2], planner.temporary(chosen.shape, np.float32)
    planner.step(
        "suppress_any",
        batch * classes,
        batch * classes * (4 * count + 30 * capacity),
        scratch=12 * count + 20 * capacity,
        boxes=_dense_floats(planner, boxes),
        scores=_dense_floats(planner, scores),
        limit=planner.tensor(limit),
        iou_threshold=_dense_floats(planner, iou_threshold),
        score_threshold=_dense_floats(planner, score_threshold),
        chosen=planner.output(chosen, dense=True),
        chosen_scores=floats,
        box_count=count,
        class_count=classes,
        capacity=capacity,
        limit_bytes=limit.info.dtype.itemsize,
        sigma=descriptor.sigma,
        has_centres=descriptor.center_point_box,
        drops_at_threshold=descriptor.drops_at_threshold,
    )
    planner.bind(chosen_scores, converted(planner, floats, FLOAT32, chosen_scores.info))
