"""With no device, or no pyopencl. These tests need neither."""

from unittest import mock

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.compat import litert
from tests.support.gpu import run_python
from tests.support.small_networks import noise, one_layer
from tests.support.tflite import mobilenet


@pytest.fixture(autouse=True)
def _no_device(monkeypatch):
    monkeypatch.setenv("ARMNN_PY_OPENCL_DEVICE", "no such device")


def test_in_a_list_it_is_skipped_with_the_reason():
    model, x = ann.load(one_layer(), backends=("GpuAcc", "CpuAcc")), noise(2, 3)
    np.testing.assert_array_equal(model.run(x)[0], np.maximum(x, 0))
    (fallback,) = model.fallbacks
    assert fallback.reasons == {"GpuAcc": ann.get_backend("GpuAcc").absence()}
    assert "GpuAcc" not in ann.available_backends()


def test_alone_it_gives_the_remedy():
    with pytest.raises(ann.UnsupportedError, match=r"GpuAcc is absent: .*install"):
        ann.load(one_layer(), backends="GpuAcc")


def test_the_delegate_skips_it():
    delegate = litert.load_delegate("libarmnnDelegate.so", {"backends": "GpuAcc"})
    interpreter = litert.Interpreter(model_content=mobilenet(), experimental_delegates=[delegate])
    interpreter.allocate_tensors()
    interpreter.invoke()
    assert interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).sum() == pytest.approx(1)


def test_it_is_not_imported_unless_it_is_named_and_then_names_its_extra():
    printed = run_python("""
        import sys
        import armnn_py as ann
        from tests.support.small_networks import noise, one_layer

        ann.load(one_layer()).run(noise(2, 3))
        assert "armnn_py.gpu" not in sys.modules
        sys.modules["pyopencl"] = None
        print(ann.load(one_layer(), backends=("GpuAcc", "CpuAcc")).fallbacks[0].reasons)
    """)
    assert 'pip install ".[gpu]"' in printed


def test_one_plan_still_serves_many_shapes():
    model = ann.load(one_layer(shape=(2, -1)), backends=("GpuAcc", "CpuAcc"))
    model.run(noise(2, 100))
    with mock.patch.object(ann.get_backend("CpuAcc"), "optimize_subgraph", side_effect=AssertionError):
        assert model.run(noise(2, 101))[0].shape == (2, 101)
