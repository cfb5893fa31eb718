from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.layers.signal import ComplexPart, ComplexPartDescriptor, RealFft2dDescriptor
from tests.support.accelerated import check_against_reference


@given(st.integers(1, 40), st.integers(1, 10), st.sampled_from([-1, 0, 0, 3]), st.sampled_from([1, 1, 3]))
def test_real_fft_and_its_parts(frames, bits, extra, shortening):
    network, width = ann.Network(), 2**bits
    x = network.add_input(ann.TensorInfo((frames, 1, max(width // shortening + extra, 2))))
    bins = network.add(RealFft2dDescriptor(1, width), x)
    for part in ComplexPart:
        network.add_output(network.add(ComplexPartDescriptor(part), bins))
    assert "real_fft" in " ".join(check_against_reference(network, tolerance=1e-5))
