"""Strategies and builders for the one-layer networks that test kernels."""

import numpy as np
from hypothesis import strategies as st

from armnn_py.graph import Network, Quantization, TensorInfo

FLOATS = ["float32", "float16"]
BYTES = ["int8", "uint8"]
# Around every variant's vector width.
widths = st.sampled_from([1, 2, 3, 4, 7, 8, 15, 16, 17, 31, 33, 64, 67, 130])


def shapes(min_rank=1, max_rank=4):
    leading = st.lists(st.integers(1, 5), min_size=min_rank - 1, max_size=max_rank - 1)
    return st.tuples(leading, widths).map(lambda parts: (*parts[0], parts[1]))


@st.composite
def types(draw, names=(*FLOATS, *BYTES, "int16")):
    """A TensorInfo without a shape. 8- and 16-bit integers are quantised."""
    name = draw(st.sampled_from(names))
    if name not in (*BYTES, "int16"):
        return TensorInfo(None, name)
    scale = draw(st.sampled_from([0.011, 0.02, 0.03125, 0.07]))
    if name == "int16":
        return TensorInfo(None, name, Quantization(scale / 128))
    limits = np.iinfo(name)
    return TensorInfo(None, name, Quantization(scale, draw(st.integers(limits.min, limits.max))))


def like(info):
    """The same dtype, with the same or another quantisation."""
    return st.just(info.with_shape(None)) | types([info.dtype.name])


def one_layer(descriptor, *operands, output=None):
    """Each TensorInfo among the operands is an input, and each array a constant."""
    network = Network()
    inputs = [network.add_input(each) if isinstance(each, TensorInfo) else each for each in operands]
    results = network.add(descriptor, *inputs, output_info=output)
    for result in results if isinstance(results, tuple) else [results]:
        network.add_output(result)
    return network
