"""Greedy suppression of overlapping boxes."""

from __future__ import annotations

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.search import best_first
from armnn_py.backends.reference.values import floating, real
from armnn_py.graph import Array
from armnn_py.layers.detection import DetectionPostProcessDescriptor, NonMaxSuppressionDescriptor


def _suppress(boxes: Array, scores: Array, eligible: Array, limit: int, iou_threshold: float) -> list[int]:
    """The best eligible boxes, as (low corner, high corner), that overlap no better one by more than the threshold."""
    candidates, kept = np.flatnonzero(eligible), list[int]()
    candidates = candidates[best_first(scores[candidates])]
    while candidates.size and len(kept) < limit:
        kept.append(int(candidates[0]))
        best, others = boxes[candidates[0]], boxes[candidates[1:]]
        shared = _area(np.maximum(best[:2], others[:, :2]), np.minimum(best[2:], others[:, 2:]))
        union = _area(best[:2], best[2:]) + _area(others[:, :2], others[:, 2:]) - shared
        candidates = candidates[1:][~(shared / union > iou_threshold)]  # empty boxes give NaN, and stay
    return kept


def _area(low: Array, high: Array) -> Array:
    sides = np.maximum(high - low, 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def _corners(centres: Array, sizes: Array) -> Array:
    return np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1)


@implements(DetectionPostProcessDescriptor, reads=floating)
def detection_post_process(
    node: Node[DetectionPostProcessDescriptor], encodings: Array, scores: Array, anchors: Array
) -> list[Array]:
    descriptor = node.descriptor
    scales = np.array([descriptor.scale_y, descriptor.scale_x, descriptor.scale_h, descriptor.scale_w], np.float32)
    offsets, scores = encodings[0, :, :4] / scales, scores[0, :, -descriptor.num_classes :]
    boxes = _corners(offsets[:, :2] * anchors[:, 2:] + anchors[:, :2], np.exp(offsets[:, 2:]) * anchors[:, 2:])

    per_box = descriptor.max_classes_per_detection
    found = (_per_class if descriptor.use_regular_nms else _per_box)(descriptor, boxes, scores)
    rows = np.zeros((1, descriptor.max_detections * per_box, 6), np.float32)
    for position, (box, labels) in enumerate(found):
        for row, label in enumerate(labels, start=position if descriptor.use_regular_nms else position * per_box):
            rows[0, row] = *boxes[box], label, scores[box, label]
    return [rows[..., :4], rows[..., 4], rows[..., 5], np.array([len(found)], np.float32)]


def _select(descriptor: DetectionPostProcessDescriptor, boxes: Array, scores: Array, limit: int) -> list[int]:
    return _suppress(boxes, scores, scores >= descriptor.nms_score_threshold, limit, descriptor.nms_iou_threshold)


def _per_class(descriptor: DetectionPostProcessDescriptor, boxes: Array, scores: Array) -> list[tuple[int, list[int]]]:
    """Regular suppression: within each class, and then the best of all."""
    limit = min(descriptor.detections_per_class, descriptor.max_detections)
    found = [(box, [label]) for label, each in enumerate(scores.T) for box in _select(descriptor, boxes, each, limit)]
    return sorted(found, key=lambda each: -scores[each[0], each[1][0]])[: descriptor.max_detections]


def _per_box(descriptor: DetectionPostProcessDescriptor, boxes: Array, scores: Array) -> list[tuple[int, list[int]]]:
    """Fast suppression: once, by each box's best score. A kept box reports its best classes."""
    kept = _select(descriptor, boxes, scores.max(axis=1), descriptor.max_detections)
    return [(box, best_first(scores[box])[: descriptor.max_classes_per_detection].tolist()) for box in kept]


@implements(NonMaxSuppressionDescriptor, reads=real)
def non_max_suppression(
    node: Node[NonMaxSuppressionDescriptor], boxes: Array, scores: Array, limit: Array, iou: Array, threshold: Array
) -> Array:
    first, second = boxes[..., :2], boxes[..., 2:]
    if node.descriptor.center_point_box:
        boxes = _corners(first, second)
    else:
        boxes = np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)
    eligible = (scores > threshold.item()) | (threshold.item() == -np.inf)
    rows = [
        (image, label, box)
        for image, label in np.argwhere(eligible.any(axis=2))
        for box in _suppress(boxes[image], scores[image, label], eligible[image, label], limit.item(), iou.item())
    ]
    return np.array(rows, np.int64).reshape(-1, 3)
