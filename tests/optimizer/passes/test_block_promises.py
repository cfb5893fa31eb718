"""Holds the blocks that become one layer or one step to docs/numbers.md. Each treats its sequences separately."""

import os
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py import layers
from armnn_py.backends.accelerated import available_instruction_sets
from armnn_py.backends.accelerated.plan import steps
from armnn_py.layers.trees import Forest
from tests.support.accelerated import most_tasks
from tests.support.planting import assert_same_bits, planted, plants
from tests.support.rewriting import Graph, evaluate

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SEQUENCES, WIDTH = 5, 40


def dense(g, x, columns):
    return g.add(layers.BatchMatMulDescriptor(), x, g.weights(x.shape[-1], columns) / 4)


def reduced(g, operation, x):
    return g.add(layers.ReduceDescriptor((-1,), True, operation), x)


def rms_norm(g, x):
    root = g.unary("sqrt", g.binary("add", reduced(g, "mean", g.binary("mul", x, x)), 1e-5))
    return g.binary("mul", g.binary("div", x, root), g.weights(WIDTH))


def layer_norm(g, x):
    return g.binary("add", rms_norm(g, g.binary("sub", x, reduced(g, "mean", x))), g.weights(WIDTH))


def log_softmax(g, x):
    shifted = g.binary("sub", x, reduced(g, "max", x))
    return g.binary("sub", shifted, g.unary("log", reduced(g, "sum", g.unary("exp", shifted))))


def gated_mlp(g, x):
    gate = dense(g, x, 70)
    return dense(g, g.binary("mul", g.binary("mul", gate, g.activation("sigmoid", gate)), dense(g, x, 70)), WIDTH)


def rotary(g, x):
    first, second = g.add(layers.SplitterDescriptor.along(2, [WIDTH // 2] * 2, 3), x)
    turned, (cosines, sines) = (
        g.add(layers.ConcatDescriptor(2), g.unary("neg", second), first),
        g.weights(2, *x.shape[1:]),
    )
    return g.binary("add", g.binary("mul", x, cosines), g.binary("mul", turned, sines))


def attention(g, x):
    scores = g.binary("mul", g.add(layers.BatchMatMulDescriptor(), dense(g, x, WIDTH), g.transpose(x, 0, 2, 1)), 0.1)
    bias = g.weights(*scores.shape)
    return g.add(layers.BatchMatMulDescriptor(), g.add(layers.SoftmaxDescriptor(), g.binary("add", scores, bias)), x)


def block_weights(g, x):
    codes, scales = g.random.integers(0, 256, (24, WIDTH // 2), np.uint8), g.weights(24, 2)
    return g.add(layers.BlockFullyConnectedDescriptor(WIDTH, 32, 4), x, codes, scales, np.array(8, np.uint8))


def gru(g, x):
    operands = g.weights(30, 10), g.weights(SEQUENCES, 10), g.weights(10)
    return g.transpose(
        g.add(layers.RecurrentDescriptor("gru"), g.transpose(dense(g, x, 30), 1, 0, 2), *operands)[0], 1, 0, 2
    )


def forest(g, x):
    count, leaves = 30, 12
    children = g.random.integers(np.arange(1, count + 1), count + leaves, (2, count))
    nodes = np.stack([g.random.integers(0, WIDTH, count), *children, g.random.integers(0, 2, count)], 1)
    tables = g.random.standard_normal(count), np.zeros(leaves, np.int32), g.random.standard_normal((leaves, 3))
    trees = Forest(np.arange(9, dtype=np.int32), nodes.astype(np.int32), *tables, np.zeros(3))
    return g.reshape(g.add(layers.TreeEnsembleDescriptor(), g.reshape(x, -1, WIDTH), *trees), SEQUENCES, -1)


def running_sum(g, x):
    return g.add(layers.CumSumDescriptor(1, exclusive=True), x)


def peaks(g, x):
    maps = g.reshape(x, 1, *x.shape)
    pooled = g.add(layers.Pooling2dDescriptor("max", 1, 1, 1, 1, 3, 3, 1, 1, data_layout="NCHW"), maps)
    kept = g.add(
        layers.SelectDescriptor(), g.add(layers.ComparisonDescriptor("equal"), pooled, maps), maps, np.float32(0)
    )
    return g.add(layers.TopKDescriptor(7, 1), g.reshape(kept, SEQUENCES, -1))[0]


KERNELS = {
    rms_norm: "rms_normalize",
    layer_norm: "standardize",
    log_softmax: "softmax",
    gated_mlp: "convolution",
    rotary: "rotary",
    attention: "attention",
    block_weights: "compact_product",
    gru: "recurrent",
    forest: "forest",
    running_sum: "running_sum",
    peaks: "top_k",
}


def accelerated(network, isa, threads):
    with mock.patch.dict(os.environ, ARMNN_PY_ISA=isa), mock.patch.object(steps.StepList, "tasks_for", most_tasks):
        return ann.load(network, backends=("CpuAcc",), threads=threads)


@pytest.mark.parametrize("block", KERNELS)
@given(st.sampled_from([1, 3, 21]), st.sampled_from(available_instruction_sets()), plants, st.integers(0, 2**16))
def test_a_block_keeps_its_sequences_apart_and_its_own_results(block, length, isa, plant, seed):
    g = Graph(seed)
    g.returning(block(g, g.input(SEQUENCES, length, WIDTH)))
    clean = g.random.standard_normal((SEQUENCES, length, WIDTH), np.float32)
    dirty, alone = planted(clean, plant, g.random), accelerated(g, isa, 1)
    (before,), (after,) = alone.run(clean), alone.run(dirty)
    assert any(step.kernel.startswith(KERNELS[block]) for step in alone.profile(clean))

    untouched = (dirty == clean).all((1, 2))
    assert_same_bits(after[untouched], before[untouched])
    assert_same_bits(accelerated(g, isa, 3).run(dirty)[0], after)
    for got, want in zip(after, evaluate(g, [dirty])[0], strict=True):
        is_finite = np.isfinite(want)
        assert np.isfinite(got[is_finite]).all()
        if plant != "no data":  # which overflows the spelled-out forms
            np.testing.assert_array_equal(np.isfinite(got), is_finite)
            largest = np.abs(want[is_finite]).max(initial=0)
            np.testing.assert_allclose(got[is_finite], want[is_finite], rtol=0, atol=1e-4 * largest)
