"""Class probabilities from those of pairs of classes, as support vector machines give them."""

from __future__ import annotations

from collections.abc import Sequence

from armnn_py.graph import OPEN, Descriptor, Shape
from armnn_py.layers.shapes import require, same_shape


class PairwiseCouplingDescriptor(Descriptor):
    """Takes [n, pairs], the chance that a pair's first class beats its second, and gives [n, classes].

    Pairs are in the order (0, 1), (0, 2), ... (1, 2), ... This is the second method of Wu, Lin and Weng (2004),
    stopped where LIBSVM stops it, so that the results are scikit-learn's.
    """

    classes: int = 2

    def output_shapes(self, inputs: Sequence[Shape]) -> Sequence[Shape]:
        require(self.classes > 1, "there must be two classes or more")
        rows, _ = same_shape(inputs[0], (OPEN, self.classes * (self.classes - 1) // 2), "the pairs")
        return [(rows, self.classes)]
