import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.accelerated import check_against_reference

BATCH, HEADS = 2, 3


class Builder:
    """Attention as exporters write it, with every operand made as late as it can be."""

    def __init__(self, queries=9, keys=21, depth=8, dtype="float32"):
        self.network, self.dtype, self.depth = ann.Network(), np.dtype(dtype), depth
        self.shape = (BATCH, HEADS, queries, keys)
        self.x = self.add(ann.BatchMatMulDescriptor(), self.heads(queries), self.heads(keys, (0, 2, 3, 1)))

    def add(self, descriptor, *inputs):
        return self.network.add(descriptor, *inputs)

    def input(self, shape, dtype=None):
        return self.network.add_input(ann.TensorInfo(shape, dtype or self.dtype))

    def heads(self, length, axes=(0, 2, 1, 3)):
        return self.add(ann.TransposeDescriptor(axes), self.input((BATCH, length, HEADS, self.depth)))

    def number(self, value):
        return np.array(value, self.dtype)

    def apply(self, operation, operand):
        self.x = self.add(ann.ElementwiseBinaryDescriptor(operation), self.x, operand)

    def edit(self, name, mask_shape):
        if name in ("add", "sub", "mul"):
            self.apply(name, self.input(mask_shape))
        elif name == "scale":
            self.apply("div", self.number(self.depth**0.5))
        else:
            choices = (self.x, self.number(-3))[:: 1 if name == "keep" else -1]
            self.x = self.add(ann.SelectDescriptor(), self.input(mask_shape, "bool"), *choices)

    def softmax(self, axis=-1):
        self.x = self.add(ann.SoftmaxDescriptor(axis=axis), self.x)

    def finish(self):
        mixed = self.add(ann.BatchMatMulDescriptor(), self.x, self.heads(self.shape[3]))
        self.network.add_output(self.add(ann.TransposeDescriptor((0, 2, 1, 3)), mixed))
        return self.network


def kernels_of(network):
    return [kernel for kernel in check_against_reference(network) if kernel != "copy_any"]


lengths = st.sampled_from([1, 2, 7, 16, 25, 67, 130])
edits = st.tuples(st.sampled_from(["scale", "add", "sub", "mul", "keep", "drop"]), st.tuples(*[st.booleans()] * 4))


@pytest.mark.parametrize(("dtype", "precision"), [("float32", "f32"), ("float16", "f16")])
@given(
    queries=lengths.map(lambda length: length + 1),
    keys=lengths,
    depth=st.sampled_from([1, 8, 17, 32]),
    steps=st.lists(edits, max_size=4),
)
def test_scales_and_masks_in_any_order(dtype, precision, queries, keys, depth, steps):
    builder = Builder(queries, keys, depth, dtype)
    for name, varies in steps:
        builder.edit(name, tuple(size if flag else 1 for size, flag in zip(builder.shape, varies, strict=True)))
    builder.softmax()
    assert kernels_of(builder.finish()) == [f"attention_{precision}"]


def test_heads_may_be_flattened_around_the_mask():
    builder = Builder()
    builder.x = builder.add(ann.ReshapeDescriptor((BATCH * HEADS, 9, 21)), builder.x)
    builder.edit("add", (BATCH * HEADS, 1, 21))
    builder.softmax()
    builder.x = builder.add(ann.ReshapeDescriptor(builder.shape), builder.x)
    assert kernels_of(builder.finish()) == ["attention_f32"]


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("barrier", [-np.inf, np.finfo(np.float32).min])
def test_a_query_that_sees_no_key(guarded, barrier):
    builder = Builder()
    builder.apply("add", np.where(np.tri(9, 21, -1), 0, barrier).astype(np.float32))
    builder.softmax()
    if guarded:
        is_nan = builder.add(ann.ComparisonDescriptor("not_equal"), builder.x, builder.x)
        builder.x = builder.add(ann.SelectDescriptor(), is_nan, builder.number(0), builder.x)
    assert kernels_of(builder.finish()) == ["attention_f32"]


@pytest.mark.parametrize(
    "obstacle", ["weights are an output", "another axis", "negative scale", "five masks", "one query"]
)
def test_near_misses_run_layer_by_layer(obstacle):
    builder = Builder(1 if obstacle == "one query" else 9)
    if obstacle == "negative scale":
        builder.apply("mul", builder.number(-1))
    for _ in range(5 * (obstacle == "five masks")):
        builder.edit("add", (21,))
    builder.softmax(2 if obstacle == "another axis" else -1)
    if obstacle == "weights are an output":
        builder.network.add_output(builder.x)
    assert kernels_of(builder.finish()).count("matvec_f32" if obstacle == "one query" else "matmul_f32") == 2
