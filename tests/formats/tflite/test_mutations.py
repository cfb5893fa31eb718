"""Whatever one field of a file says, the outcome is a result or an ArmnnError."""

import copy
import os

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.formats.flatbuffer_reader import read_flatbuffer
from armnn_py.formats.flatbuffer_writer import write_flatbuffer
from armnn_py.formats.tflite import schema
from tests.formats.tflite import (
    test_constants,
    test_control_flow,
    test_convolution_operators,
    test_detection_operators,
    test_elementwise_operators,
    test_indexing_operators,
    test_movement_operators,
    test_recurrent_operators,
    test_reduction_operators,
)
from tests.support.tflite_case import Case

ROUNDS = max(int(os.environ.get("ARMNN_PY_TEST_EXAMPLES", "25")) // 5, 1)
VALUES = [0, 1, 2, 3, 4, 6, 9, 13, -1, -2, 100, 2**31 - 1, -(2**31)]


def one_operator_models(module):
    for test in vars(module).values():
        for build, arguments, dtypes in getattr(test, "variants", ()):
            build(case := Case(dtypes[len(arguments) % len(dtypes)], 0), *arguments)
            yield case.finish(*case.graph["operators"][-1]["outputs"])


def other_models():
    yield from (test_constants.sparse([0, 2, 1]), test_control_flow.branching("NEG"), test_control_flow.loop(9.0, True))
    yield from (test_control_flow.composite(1), test_control_flow.accumulator([1.0, 2.0])[0].finish())


def places(value):
    """Every (container, key) that holds a number or an array."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(item, dict | list | tuple):
            yield from places(item)
        elif isinstance(item, int | float | np.ndarray) and not isinstance(value, tuple):
            yield value, key


def mutate(root, random):
    container, key = (found := list(places(root)))[random.integers(len(found))]
    old, new = container[key], VALUES[random.integers(len(VALUES))]
    if not isinstance(old, np.ndarray):
        container[key] = random.choice([np.nan, np.inf, new]) if isinstance(old, float) else new
    elif old.size and random.integers(3):
        old[random.integers(old.size)] = np.array(new).astype(old.dtype)
    else:
        container[key] = old[:-1] if old.size and random.integers(2) else np.append(old, old.dtype.type(1))


def outcome(root):
    try:
        content = write_flatbuffer(root, schema.MODEL, schema.IDENTIFIER)
    except ann.InvalidArgumentError:
        return "does not fit its field"
    try:
        model = ann.load(content, threads=1)
        model.run([np.ones(np.abs(each.shape).astype(int), each.dtype) for each in model.inputs])
    except ann.ArmnnError:
        return "refused"
    return "ran"


@pytest.mark.parametrize(
    "module",
    [
        test_convolution_operators,
        test_detection_operators,
        test_elementwise_operators,
        test_indexing_operators,
        test_movement_operators,
        test_recurrent_operators,
        test_reduction_operators,
        None,
    ],
    ids=lambda module: module.__name__.split("_")[-2] if module else "other",
)
def test_mutated_files_run_or_are_refused(module, monkeypatch):
    monkeypatch.setattr(ann.limits, "tensor_bytes", 1 << 20)
    monkeypatch.setattr(ann.limits, "layers", 2000)
    random, outcomes = np.random.default_rng(0), set()
    for model in one_operator_models(module) if module else other_models():
        for _ in range(ROUNDS):
            mutate(root := copy.deepcopy(read_flatbuffer(model, schema.MODEL)), random)
            outcomes.add(outcome(root))
    assert outcomes >= {"ran", "refused"}
