"""Loading grows in step with the number of a layer's inputs, outputs and readers. Lines are counted, not timed."""

import sys

import numpy as np
import pytest

import armnn_py as ann

RELU = ann.ActivationDescriptor(ann.ActivationFunction.RELU)
JOIN = ann.ConcatDescriptor(axis=1)


def inputs(network, count):
    return [network.add_input(ann.TensorInfo((2, 4))) for _ in range(count)]


def concat_of_computed_parts(network, count):
    return [network.add(JOIN, *[network.add(RELU, x) for x in inputs(network, count)])]


def stack_of_computed_parts(network, count):
    return [network.add(ann.StackDescriptor(), *[network.add(RELU, x) for x in inputs(network, count)])]


def split_and_join_backwards(network, count):
    x = network.add_input(ann.TensorInfo((2, 3 * count)))
    return [network.add(JOIN, *network.add(ann.SplitterDescriptor.along(1, [3] * count, 2), x)[::-1])]


def concat_of_halves(network, count):
    halve = ann.SplitterDescriptor.along(1, [2, 2], 2)
    return [network.add(JOIN, *[half for x in inputs(network, count) for half in network.add(halve, x)])]


def one_tensor_with_many_transposed_readers(network, count):
    (x,) = inputs(network, 1)
    products = [network.add(ann.MultiplicationDescriptor(), x, y) for y in inputs(network, count)]
    return [network.add(ann.TransposeDescriptor((1, 0)), each) for each in products]


def lines_to_load(build, count):
    network, lines = ann.Network(), 0
    for result in build(network, count):
        network.add_output(result)

    def count_line(*_):
        nonlocal lines
        lines += 1
        return count_line

    before = sys.gettrace()
    sys.settrace(count_line)
    try:
        model = ann.load(network, threads=1)
    finally:
        sys.settrace(before)
    arrays = [np.random.default_rng(index).random(each.shape, np.float32) for index, each in enumerate(model.inputs)]
    np.testing.assert_array_equal(model.run(arrays), ann.load(network, backends="CpuRef").run(arrays))
    return lines


@pytest.mark.parametrize(
    "build",
    [
        concat_of_computed_parts,
        stack_of_computed_parts,
        split_and_join_backwards,
        concat_of_halves,
        one_tensor_with_many_transposed_readers,
    ],
)
def test_four_times_the_width_is_four_times_the_work(build):
    lines_to_load(build, 2)  # imports what loading needs
    assert lines_to_load(build, 200) < 4.2 * lines_to_load(build, 50)
