"""Builds small ONNX models, and compares our results for them with ONNX Runtime's."""

import functools
import importlib
import pkgutil
import warnings

import numpy as np
import pytest

import armnn_py as ann

onnx = pytest.importorskip("onnx")
helper = onnx.helper

BACKEND_CHOICES = (("CpuRef",), ("CpuAcc", "CpuRef"))
_NODE_TESTS = "onnx.backend.test.case.node"


class Fed:
    """An operand that is an input of the model, where a bare array is a constant. `open_axes` get no size."""

    def __init__(self, array, open_axes=()):
        self.array, self.open_axes = np.asarray(array), open_axes

    def declared(self, name):
        shape = [None if axis in self.open_axes else size for axis, size in enumerate(self.array.shape)]
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(self.array.dtype), shape)


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def codes(dtype, *shape, seed=0, limit=255):
    info = np.iinfo(dtype)
    values = np.random.default_rng([seed, *shape]).integers(max(info.min, -limit), min(info.max, limit) + 1, shape)
    return np.asarray(values, dtype)


def ints(*values):
    return np.array(values, np.int64)


def node(operator, inputs, outputs, **attributes):
    """`inputs` and `outputs` are names with spaces between them; "_" omits one."""
    domain, _, name = operator.rpartition(".")
    inputs, outputs = (["" if each == "_" else each for each in names.split()] for names in (inputs, outputs))
    given = {key: value for key, value in attributes.items() if value is not None}
    return helper.make_node(name, inputs, outputs, domain=domain, **given)


def graph(nodes, operands, outputs):
    inputs = [value.declared(name) for name, value in operands.items() if isinstance(value, Fed)]
    constants = [
        onnx.numpy_helper.from_array(np.asarray(value), name)
        for name, value in operands.items()
        if not isinstance(value, Fed)
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs.split()]
    return helper.make_graph(nodes, "test", inputs, results, constants)


def model(nodes, operands, outputs="y", opset=21, functions=()):
    versions = {"": opset, "com.microsoft": 1, "local": 1}
    if any(each.domain == "ai.onnx.ml" for each in nodes):
        versions["ai.onnx.ml"] = 5 if any(each.op_type == "TreeEnsemble" for each in nodes) else 4
    opsets = [helper.make_opsetid(*each) for each in versions.items()]
    return helper.make_model(graph(nodes, operands, outputs), opset_imports=opsets, ir_version=10, functions=functions)


def parse(text, opset=18, **constants):
    """A model from a graph in ONNX's own syntax."""
    proto = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}]>{text}')
    proto.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items())
    return proto


def feeds(operands):
    return {name: value.array for name, value in operands.items() if isinstance(value, Fed)}


def load(proto, **options):
    return ann.load(proto.SerializeToString(), **options)


def peer_results(proto, inputs):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return runtime.InferenceSession(proto.SerializeToString(), options).run(None, inputs)


def assert_agrees(proto, *calls, steps=0, tolerance=1e-4):
    """Floats agree to a share of the largest value, and integers within `steps`."""
    models = [load(proto, backends=backends, threads=1) for backends in BACKEND_CHOICES]
    for inputs in calls:
        expected = peer_results(proto, inputs)
        for ours in models:
            for got, want, stated in zip(ours.run(inputs), expected, ours.outputs, strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape)
                if stated.shape is not None:
                    assert all(size in (-1, real) for size, real in zip(stated.shape, got.shape, strict=True))
                largest = np.abs(want[np.isfinite(want)].astype(np.float64)).max(initial=0.1)
                allowed = tolerance * largest if want.dtype.kind == "f" else steps
                np.testing.assert_allclose(got.astype(np.float64), want.astype(np.float64), rtol=0, atol=allowed)


def single(operator, *operands, outputs="y", opset=21, **attributes):
    """A model of one operator, and its inputs. None omits an operand."""
    named = {f"x{position}": value for position, value in enumerate(operands) if value is not None}
    names = " ".join("_" if value is None else f"x{position}" for position, value in enumerate(operands))
    results = outputs.replace("_", "")
    return model([node(operator, names, outputs, **attributes)], named, results, opset), feeds(named)


def check(operator, *operands, steps=0, tolerance=1e-4, **options):
    assert_agrees(*single(operator, *operands, **options), steps=steps, tolerance=tolerance)


@functools.cache
def node_families():
    return sorted(each.name for each in pkgutil.iter_modules(importlib.import_module(_NODE_TESTS).__path__))


@functools.cache
def node_cases(family):
    """ONNX's own tests of one operator, which their module generates when it is imported."""
    cases = importlib.import_module(_NODE_TESTS)._NodeTestCases
    known = len(cases)
    with warnings.catch_warnings(action="ignore"):
        importlib.import_module(f"{_NODE_TESTS}.{family}")
    return cases[known:]
