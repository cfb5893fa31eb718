"""Operators whose codes LiteRT copies, in files that give the input and the output different scales."""

import numpy as np
import pytest

from armnn_py import Quantization
from tests.support.tflite_case import Case

IMAGE, OTHER = "image", "another image"
MASK = np.arange(16).reshape(1, 2, 2, 4) % 3 == 0
WINDOW = {"stride_w": 1, "stride_h": 1, "filter_w": 2, "filter_h": 1, "padding": 1}
OPERATORS = {
    "PAD": ([IMAGE, [[0, 0], [1, 0], [0, 0], [0, 0]]], {}),
    "SPLIT": ([1, IMAGE], {"num_splits": 2}),
    "SPLIT_V": ([IMAGE, [1, 3], 3], {"num_splits": 2}),
    "SPACE_TO_DEPTH": ([IMAGE], {"block_size": 2}),
    "DEPTH_TO_SPACE": ([IMAGE], {"block_size": 2}),
    "RESIZE_BILINEAR": ([IMAGE, [2, 4]], {}),
    "RESIZE_NEAREST_NEIGHBOR": ([IMAGE, [2, 4]], {}),
    "GATHER": ([IMAGE, [1, 0]], {"axis": 1}),
    "GATHER_ND": ([IMAGE, [[0, 1]]], {}),
    "EMBEDDING_LOOKUP": ([[0], IMAGE], {}),
    "REVERSE_V2": ([IMAGE, [1]], {}),
    "TILE": ([IMAGE, [1, 1, 1, 2]], {}),
    "BROADCAST_TO": ([IMAGE, [2, 2, 2, 4]], {"version": 2}),
    "SCATTER_ND": ([[[1]], IMAGE, [2, 2, 2, 4]], {}),
    "DYNAMIC_UPDATE_SLICE": ([IMAGE, OTHER, [0, 0, 0, 0]], {}),
    "MAXIMUM": ([IMAGE, OTHER], {}),
    "MINIMUM": ([IMAGE, OTHER], {}),
    "SELECT": ([MASK, IMAGE, OTHER], {}),
    "SELECT_V2": ([MASK, IMAGE, OTHER], {}),
    "MAX_POOL_2D": ([IMAGE], WINDOW),
    "AVERAGE_POOL_2D": ([IMAGE], WINDOW),
    "TOPK_V2": ([IMAGE, 2], {}),
}


@pytest.mark.parametrize("name", OPERATORS)
@pytest.mark.parametrize("label", [Quantization(0.1, 3), None], ids=["another scale", "no scale"])
def test_codes_are_not_rescaled(name, label):
    case, (operands, options) = Case("int8", seed=0), OPERATORS[name]
    case.steps = int(name in ("RESIZE_BILINEAR", "AVERAGE_POOL_2D"))
    inputs = [case.data((1, 2, 2, 4), -1, 9) if isinstance(each, str) else case.constant(each) for each in operands]
    outputs = [case.tensor(dtype="int8", quantization=label)]
    if "num_splits" in options:
        outputs.append(case.tensor(dtype="int8", quantization=Quantization(0.3, -7)))
    elif name == "TOPK_V2":
        outputs.append(case.tensor(dtype="int32"))
    case.operator(name, inputs, outputs, **options)
    case.check()
