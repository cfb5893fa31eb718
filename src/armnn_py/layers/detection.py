"""Choosing among the overlapping boxes of an object detector."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape, TensorInfo
from armnn_py.layers.shapes import product, require, require_indices, require_rank, same_shape


class DetectionPostProcessDescriptor(Descriptor):
    """Takes box encodings [1, n, 4 or more], scores [1, n, classes] and anchors [n, 4], all as (y, x, h, w).

    The scores may have one more column, the first, which is background. Gives boxes [1, d, 4] as (ymin, xmin,
    ymax, xmax), classes [1, d], scores [1, d] and the count [1], where d is `max_detections` times
    `max_classes_per_detection`. They are float32, and zero beyond the count.
    """

    max_detections: int = 0
    max_classes_per_detection: int = 1
    detections_per_class: int = 1
    nms_score_threshold: float = 0.0
    nms_iou_threshold: float = 0.0
    num_classes: int = 0
    use_regular_nms: bool = False
    scale_x: float = 0.0
    scale_y: float = 0.0
    scale_w: float = 0.0
    scale_h: float = 0.0

    @property
    def input_count(self) -> int:
        return 3

    @property
    def output_count(self) -> int:
        return 4

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        boxes, scores, anchors = inputs
        count = same_shape(anchors, (OPEN, 4), "the anchors")[0]
        _, count, length = same_shape(boxes, (1, count, OPEN), "the box encodings")
        columns = same_shape(scores, (1, count, OPEN), "the scores")[2]
        require(length == OPEN or length >= 4, f"a box encoding needs 4 values, not {length}")
        require(self.num_classes > 0, "num_classes must be positive")
        fits = columns in (OPEN, self.num_classes, self.num_classes + 1)
        require(fits, f"{columns} scores per box do not fit {self.num_classes} classes")
        require(self.max_classes_per_detection > 0, "max_classes_per_detection must be positive")
        require(min(self.max_detections, self.detections_per_class) >= 0, "numbers of detections must not be negative")
        require(0 < self.nms_iou_threshold <= 1, "nms_iou_threshold must be above 0 and at most 1")
        require(all((self.scale_x, self.scale_y, self.scale_w, self.scale_h)), "the four scales must not be zero")
        rows = self.max_detections * self.max_classes_per_detection
        return [(1, rows, 4), (1, rows), (1, rows), (1,)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        return [TensorInfo(None, "float32")] * 4


class NonMaxSuppressionDescriptor(Descriptor):
    """ONNX's operator. Gives int64 rows of (batch, class, box), each class's best first.

    Takes boxes [batch, n, 4], scores [batch, classes, n], and three single values: the most boxes per class, the
    IoU above which a box is dropped, and the score that a box must exceed (-inf for any). A box is two opposite
    corners, or with `center_point_box` a centre and a size.
    """

    center_point_box: bool = False

    @property
    def input_count(self) -> int:
        return 5

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        _check_suppression(*inputs)
        return [(OPEN, 3)]

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[2], "the most boxes per class")
        return [TensorInfo(None, "int64")]


class PaddedSuppressionDescriptor(Descriptor):
    """Takes what NonMaxSuppression takes. Gives each class's boxes, best first, and their scores.

    They are int32 and float32 [batch, classes, capacity], padded with -1 and with 0. A `capacity` of -1 is the number
    of boxes. With `drops_at_threshold`, an IoU that equals the threshold drops a box too. With a positive `sigma`
    suppression is soft: each chosen box also multiplies the others' scores by exp(-IoU^2 / (2 sigma)).
    """

    capacity: int = OPEN
    center_point_box: bool = False
    drops_at_threshold: bool = False
    sigma: float = 0.0

    @property
    def input_count(self) -> int:
        return 5

    @property
    def output_count(self) -> int:
        return 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        _check_suppression(*inputs)
        require(self.capacity >= OPEN, f"the capacity cannot be {self.capacity}")
        require(self.sigma >= 0, f"sigma cannot be {self.sigma}")
        batch, classes, boxes = inputs[1]
        return [(batch, classes, boxes if self.capacity == OPEN else self.capacity)] * 2

    def output_types(self, inputs: Sequence[TensorInfo]) -> Sequence[TensorInfo]:
        require_indices(inputs[2], "the most boxes per class")
        return [TensorInfo(None, "int32"), TensorInfo(None, "float32")]


def _check_suppression(boxes: Shape, scores: Shape, *limits: Shape) -> None:
    require_rank(scores, 3, "the scores")
    same_shape(boxes, (scores[0], scores[2], 4), "the boxes")
    require(all(product(limit) in (1, OPEN) for limit in limits), "the limit and thresholds must be single values")
