"""Comparing with LiteRT, the runtime that defines what a TFLite file means."""

import warnings

import numpy as np
import pytest


def litert_interpreter(model, kernels="BUILTIN_REF"):
    """The real Interpreter, with its tensors allocated. Skips the test if LiteRT is not installed."""
    module = pytest.importorskip("ai_edge_litert.interpreter")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        resolver = module.OpResolverType[kernels]
        interpreter = module.Interpreter(model_content=model, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter, inputs):
    """Runs LiteRT's Interpreter or ours, resizing the inputs if need be."""
    details = interpreter.get_input_details()
    if any(tuple(each["shape"]) != array.shape for each, array in zip(details, inputs, strict=True)):
        for each, array in zip(details, inputs, strict=True):
            interpreter.resize_tensor_input(each["index"], array.shape)
        interpreter.allocate_tensors()
    for each, array in zip(details, inputs, strict=True):
        interpreter.set_tensor(each["index"], array)
    interpreter.invoke()
    return [
        # LiteRT may refuse to give an empty tensor.
        np.empty(each["shape"], each["dtype"])
        if 0 in each["shape"]
        else np.asarray(interpreter.get_tensor(each["index"]))
        for each in interpreter.get_output_details()
    ]


def assert_agree(results, expected, *, steps=0, tolerance=1e-4):
    """Floats agree within `tolerance` of the largest value, and integers within `steps`."""
    assert [(each.dtype, each.shape) for each in results] == [(each.dtype, each.shape) for each in expected]
    for result, wanted in zip(results, expected, strict=True):
        if wanted.dtype.kind in "fc":
            largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=1e-2)
            np.testing.assert_allclose(result, wanted, rtol=0, atol=tolerance * largest)
        else:
            np.testing.assert_allclose(result.astype(np.float64), wanted.astype(np.float64), rtol=0, atol=steps)
