"""Greedy suppression of overlapping boxes."""

from __future__ import annotations

import heapq

import numpy as np

from armnn_py.backends.reference.registry import Node, implements
from armnn_py.backends.reference.search import best_first
from armnn_py.backends.reference.values import floating, real
from armnn_py.graph import OPEN, Array
from armnn_py.layers.detection import (
    DetectionPostProcessDescriptor,
    NonMaxSuppressionDescriptor,
    PaddedSuppressionDescriptor,
)


def _suppress(boxes: Array, scores: Array, eligible: Array, limit: int, iou_threshold: float) -> list[int]:
    """The best eligible boxes, as (low corner, high corner), that overlap no better one by more than the threshold."""
    candidates, kept = np.flatnonzero(eligible), list[int]()
    candidates = candidates[best_first(scores[candidates])]
    while candidates.size and len(kept) < limit:
        kept.append(int(candidates[0]))
        candidates = candidates[1:][~(_overlaps(boxes[candidates[0]], boxes[candidates[1:]]) > iou_threshold)]
    return kept


def _suppress_softly(
    boxes: Array, scores: Array, eligible: Array, limit: int, iou_threshold: float, least: float, sigma: float
) -> list[tuple[int, float]]:
    """Boxes with their lowered scores. A box meets those chosen since its last turn when it is the best again."""
    order = np.flatnonzero(eligible).tolist()
    waiting = [(-np.inf if np.isnan(scores[box]) else -scores[box], box, scores[box], 0) for box in order]
    heapq.heapify(waiting)
    kept: list[tuple[int, float]] = []
    while waiting and len(kept) < limit:
        _, box, score, met = heapq.heappop(waiting)
        ratios, lowered = _overlaps(boxes[box], boxes[[each for each, _ in kept[met:]]]), score
        if (ratios > iou_threshold).any():
            continue
        for ratio in ratios[ratios > 0][::-1]:
            lowered = lowered * np.exp(np.float32(-0.5) / np.float32(sigma) * ratio * ratio)
        if lowered == score or np.isnan(score):
            kept.append((box, score))
        elif lowered > least or least == -np.inf:
            heapq.heappush(waiting, (-np.inf if np.isnan(lowered) else -lowered, box, lowered, len(kept)))
    return kept


def _overlaps(box: Array, others: Array) -> Array:
    """Intersection over union, which is 0 beside a box that is empty or holds NaN."""
    shared = _area(np.maximum(box[:2], others[:, :2]), np.minimum(box[2:], others[:, 2:]))
    return np.asarray(np.fmax(shared / (_area(box[:2], box[2:]) + _area(others[:, :2], others[:, 2:]) - shared), 0))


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
def non_max_suppression(node: Node[NonMaxSuppressionDescriptor], *inputs: Array) -> Array:
    chosen, _ = _padded(PaddedSuppressionDescriptor(OPEN, node.descriptor.center_point_box), *inputs)
    return np.column_stack([np.argwhere(chosen >= 0)[:, :2], chosen[chosen >= 0]])


@implements(PaddedSuppressionDescriptor, reads=real)
def padded_suppression(node: Node[PaddedSuppressionDescriptor], *inputs: Array) -> tuple[Array, Array]:
    return _padded(node.descriptor, *inputs)


def _padded(
    descriptor: PaddedSuppressionDescriptor, boxes: Array, scores: Array, limit: Array, iou: Array, threshold: Array
) -> tuple[Array, Array]:
    first, second = boxes[..., :2], boxes[..., 2:]
    if descriptor.center_point_box:
        boxes = _corners(first, second)
    else:
        boxes = np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)
    capacity = scores.shape[2] if descriptor.capacity == OPEN else descriptor.capacity
    most, least, most_overlap = min(limit.item(), capacity), threshold.item(), iou.item()
    if descriptor.drops_at_threshold:
        most_overlap = float(np.nextafter(np.float32(most_overlap), np.float32(-np.inf)))
    eligible = (scores > least) | (least == -np.inf)
    chosen = np.full((*scores.shape[:2], capacity), -1, np.int32)
    chosen_scores = np.zeros(chosen.shape, np.float32)
    for image, label in np.argwhere(eligible.any(axis=2)):
        contest = boxes[image], scores[image, label], eligible[image, label], most, most_overlap
        if descriptor.sigma:
            kept = _suppress_softly(*contest, least, descriptor.sigma)
        else:
            kept = [(box, scores[image, label, box]) for box in _suppress(*contest)]
        for place, (box, score) in enumerate(kept):
            chosen[image, label, place], chosen_scores[image, label, place] = box, score
    return chosen, chosen_scores
