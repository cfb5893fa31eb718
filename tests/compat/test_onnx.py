"""ONNX's backend interface, and through it a part of ONNX's own node tests."""

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.compat import onnx as backend
from tests.support.onnx import Fed, floats, node_cases, onnx, single

# Generating the cases of every family would take ten seconds.
FAMILIES = """
    argmax batch_normalization clip concat constantofshape conv cumsum depthtospace dequantizelinear dft einsum expand
    gather gelu gemm gridsample groupnormalization gru if_ layernormalization logsoftmax lstm mod nonmaxsuppression
    onehot pad pow qlinearconv quantizelinear reduce_log_sum_exp reshape resize roialign rotaryembedding scatternd
    slice split topk trilu col2im convtranspose deformconv negativeloglikelihoodloss unique
"""


def test_results_come_by_position_and_by_name():
    proto, inputs = single("TopK", Fed(np.float32([1, 3, 2])), np.int64([1]), outputs="best where")
    results = backend.run_model(proto, inputs)
    assert [each.tolist() for each in results] == [[3], [1]]
    assert results["where"] is results[1]
    with pytest.raises(KeyError, match="best"):
        results["other"]


def test_devices_and_compatibility():
    proto, _ = single("Relu", Fed(floats(2)))
    assert backend.supports_device("CPU")
    assert backend.is_compatible(proto)
    assert not backend.is_compatible(single("Unheard", Fed(floats(2)))[0])
    with pytest.raises(ann.InvalidArgumentError, match="CUDA"):
        backend.prepare(proto, "CUDA")


def arrays(values):
    return [
        onnx.numpy_helper.to_array(each) if isinstance(each, onnx.TensorProto) else np.asarray(each) for each in values
    ]


def test_node_cases_pass_or_are_refused():
    pytest.importorskip("onnx", minversion="1.24")  # earlier releases expect other results of align_corners
    passed = 0
    for case in [case for family in FAMILIES.split() for case in node_cases(family)]:
        try:
            prepared = backend.prepare(case.model, threads=1)
        except ann.UnsupportedError:
            continue
        for inputs, outputs in case.data_sets:
            for got, want in zip(prepared.run(arrays(inputs)), arrays(outputs), strict=True):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), case.name
                np.testing.assert_allclose(got, want, case.rtol, case.atol, err_msg=case.name)
        passed += 1
    assert passed > 300
