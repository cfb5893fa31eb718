"""Every kernel on Oclgrind, a simulator that reports overruns and races."""

from importlib.resources import files
from pathlib import Path

import pytest

import armnn_py as ann
from tests.support.convolutions import Builder
from tests.support.gpu import check, run_python

LIBRARY = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"
pytestmark = pytest.mark.skipif(not Path(LIBRARY).exists(), reason="Oclgrind is not installed")


def awkward_network(dtype):
    """No size is a multiple of a vector or a tile."""
    build = Builder(dtype)
    add, x = build.network.add, build.input(1, 5, 3, 5)
    strided = {"stride_x": 2, "stride_y": 2, "padding": "same_upper"}
    matrices = add(ann.ReshapeDescriptor((3, 5, 5)), x)
    return build.finish(
        build.add(build.convolution(x, 5, (3, 3), padding="same_upper"), x),
        build.convolution(x, 3, (3, 3), transposed=True, **strided),
        build.depthwise(x, multiplier=2, **strided),
        add(ann.BatchMatMulDescriptor(), matrices, matrices, output_info=build.info()),
        add(ann.Pooling2dDescriptor("average", pool_width=3, pool_height=3, data_layout="NHWC", **strided), x),
        add(ann.AdditionDescriptor(), x, build.input(3, 1)),
        add(ann.ActivationDescriptor("relu"), x),
        add(ann.MeanDescriptor((1, 3)), x),
        add(ann.SoftmaxDescriptor(), x),
        add(ann.ResizeDescriptor(4, 7, "bilinear", "NHWC"), x),
        add(ann.PadDescriptor(((0, 0), (1, 2), (0, 0), (2, 1)), 0, "reflect"), x),
        add(ann.ConcatDescriptor(3), x, x),
    )


def on_oclgrind(program):
    pytest.importorskip("pyopencl")
    return run_python(program, OCL_ICD_VENDORS=LIBRARY, ARMNN_PY_OPENCL_DEVICE="oclgrind", OCLGRIND_DATA_RACES="1")


def print_kernels(dtype):
    print(*sorted(set(check(awkward_network(dtype), steps=2))))


@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_no_kernel_overruns_or_races(dtype):
    sources = files("armnn_py.gpu").joinpath("kernels").iterdir()
    kernels = sorted(path.name.removesuffix(".cl") for path in sources if "__kernel" in path.read_text("utf-8"))
    printed = on_oclgrind(f"from tests.gpu.test_oclgrind import print_kernels; print_kernels({dtype!r})")
    assert printed.split() == kernels


def test_an_overrun_would_be_reported():
    assert "Invalid read" in on_oclgrind("""
        import armnn_py as ann
        from armnn_py.gpu import device
        from tests.support.small_networks import noise, one_layer

        device._OVERHANG = 0
        ann.load(one_layer(), backends="GpuAcc").run(noise(2, 3))
    """)
