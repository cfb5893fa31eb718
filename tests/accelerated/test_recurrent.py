import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import CpuAcc
from tests.support.accelerated import check_against_reference, compile_network, released_values, run_reference
from tests.support.tensors import FLOATS, one_layer

sizes = st.sampled_from([1, 3, 16, 20, 37])
batches = st.sampled_from([1, 2, 7, 29])
widths = st.sampled_from([1, 5, 90])
flags = st.booleans()


def onnx_cell(descriptor, steps, batch, units, dtype="float32", *, shared_state=False, constant=True):
    """A network and its inputs."""
    rng, columns = np.random.default_rng(0), descriptor.cell.gate_count * units

    def values(*shape):
        return rng.uniform(-1, 1, shape).astype(dtype)

    states = [values(1 if shared_state else batch, units) for _ in range(descriptor.output_count - 1)]
    extra = [values(units)] * (descriptor.cell == "gru") + [values(3, units)] * descriptor.peephole_enabled
    weights = [(values(columns, units) / units**0.5).astype(dtype), *extra]
    lengths = [rng.integers(0, steps + 1, batch).astype(["i4", "i8"][units % 2])] * descriptor.lengths_enabled
    arrays = [values(steps, batch, columns), weights[0], *states, *weights[1:], *lengths]
    is_input = [not constant or all(array is not each for each in weights) for array in arrays]
    operands = [ann.TensorInfo(a.shape, a.dtype) if flag else a for a, flag in zip(arrays, is_input, strict=True)]
    return one_layer(descriptor, *operands), [array for array, flag in zip(arrays, is_input, strict=True) if flag]


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
@given(data=st.data(), batch=batches, units=sizes, dtype=st.sampled_from(FLOATS), shared_state=flags, constant=flags)
def test_onnx_cells(cell, data, batch, units, dtype, shared_state, constant):
    unusual = (("hard_sigmoid", 0.2, 0.5), ("relu",), ("tanh", 0.5, 2.0))[: {"rnn": 1, "gru": 2, "lstm": 3}[cell]]
    descriptor = ann.RecurrentDescriptor(
        cell,
        reverse=data.draw(flags),
        activations=data.draw(st.sampled_from([(), tuple(ann.ActivationDescriptor(*each) for each in unusual)])),
        clip=data.draw(st.sampled_from([0.0, 0.6])),
        linear_before_reset=data.draw(flags),
        input_forget=data.draw(flags),
        peephole_enabled=cell == "lstm" and data.draw(flags),
        lengths_enabled=data.draw(flags),
    )
    steps = data.draw(st.sampled_from([1, 4]))
    check_against_reference(
        *onnx_cell(descriptor, steps, batch, units, dtype, shared_state=shared_state, constant=constant)
    )


@pytest.mark.parametrize("cell", ["rnn", "gru", "lstm"])
def test_threads_share_one_sequence_without_changing_a_bit(cell):
    network, inputs = onnx_cell(ann.RecurrentDescriptor(cell), 9, 1, 203)
    check_against_reference(network, inputs)
    alone, shared = (compile_network(network, threads=threads)(inputs)[0] for threads in (1, 3))
    np.testing.assert_array_equal(shared, alone)


@pytest.mark.parametrize("length", [-1, 5])
def test_a_length_outside_the_sequence_is_an_error(length):
    network, inputs = onnx_cell(ann.RecurrentDescriptor("rnn", lengths_enabled=True), 4, 2, 3)
    inputs[-1][1] = length
    with pytest.raises(ann.InvalidArgumentError, match=r"lengths are not all in \[0, 4\]"):
        compile_network(network)(inputs)


def quantized(dtype, scale, zero_point=0):
    return ann.TensorInfo(None, dtype, ann.Quantization(scale, zero_point))


def parameter_type(name, kind):
    if name.startswith(("input_to", "recurrent_to", "projection_w")) and kind in ("hybrid", "integer"):
        return quantized("int8", 1 / 127)
    if kind == "integer":
        return quantized("int32", 1e-4) if name.endswith("bias") else quantized("int16", 2**-15)
    return ann.TensorInfo(None, "float16" if kind == "float16" else "float32")


def sequence_lstm(descriptor, kind, batch, depth, units, width):
    network, rng = ann.Network(), np.random.default_rng(0)
    width = width if descriptor.projection_enabled else units
    types = [ann.TensorInfo(None, "float16" if kind == "float16" else "float32")] * 3
    if kind == "integer":
        types = [quantized("uint8" if depth % 2 else "int8", 0.01, 9), quantized("int8", 1 / 64, -3)]
        types.append(quantized("int16", 2**-11))
    shapes = [(3, batch, depth) if descriptor.time_major else (batch, 3, depth), (batch, width), (batch, units)]
    operands = [network.add_input(info.with_shape(shape)) for info, shape in zip(types, shapes, strict=True)]
    inputs = [info.quantize(rng.uniform(-1, 1, shape)) for info, shape in zip(types, shapes, strict=True)]
    matrices = {"input_to": (units, depth), "recurrent_to": (units, width), "projection_w": (width, units)}
    for name in descriptor.parameter_names():
        vector = (width if name == "projection_bias" else units,)
        shape = next((size for prefix, size in matrices.items() if name.startswith(prefix)), vector)
        info = parameter_type(name, kind)
        values = info.quantize(rng.uniform(-1, 1, shape) / (shape[1] ** 0.5 if shape[1:] else 1))
        operands.append(network.add_constant(values, info.quantization))
    for result in network.add(descriptor, *operands):
        network.add_output(result)
    return network, inputs


@st.composite
def lstm_descriptors(draw, activations):
    options = ("cifg_enabled", "peephole_enabled", "projection_enabled", "layer_norm_enabled", "time_major")
    return ann.UnidirectionalSequenceLstmDescriptor(
        **{option: draw(flags) for option in options},
        **{f"{gate}_intermediate_scale": 2e-4 for gate in ("input", "forget", "cell", "output")},
        activation_func=draw(st.sampled_from(activations)),
        clipping_thres_cell=draw(st.sampled_from([0.0, 0.7])),
        clipping_thres_proj=draw(st.sampled_from([0.0, 0.2])),
        hidden_state_scale=1 / 120,
        hidden_state_zero_point=5,
    )


@pytest.mark.parametrize("kind", ["float32", "float16", "hybrid"])
@given(descriptor=lstm_descriptors([0, 1, 3, 4, 6]), batch=batches, depth=sizes, units=sizes, width=widths)
def test_float_sequence_lstm(kind, descriptor, batch, depth, units, width):
    kernels = check_against_reference(*sequence_lstm(descriptor, kind, batch, depth, units, width))
    assert kernels[-2:] == ["matmul_f32", "recurrent_f32"]


@given(lstm_descriptors([4]), batches, sizes, sizes, widths)
def test_integer_sequence_lstm(descriptor, batch, depth, units, width):
    network, inputs = sequence_lstm(descriptor, "integer", batch, depth, units, width)
    # A hidden state that rounds the other way moves the cell state by up to that step, which is 32 of its own.
    assert check_against_reference(network, inputs, steps=32)[-2:] == ["matmul_q8", "recurrent_q8"]
    got, want = compile_network(network)(inputs), run_reference(network, inputs)
    assert np.abs(got[2].astype(int) - want[2]).max() <= 1


def test_an_integer_cell_without_its_scales_is_refused():
    descriptor = ann.UnidirectionalSequenceLstmDescriptor(layer_norm_enabled=True, activation_func=4)
    network, _ = sequence_lstm(descriptor, "integer", 1, 2, 3, 3)
    assert "intermediate scale" in CpuAcc().refusal(network.outputs[0].inputs[0].layer)


@pytest.mark.parametrize("kind", ["gru", "rnn", "float32", "integer"])
def test_packed_matrices_are_freed_and_come_back_bit_for_bit(kind):
    if kind in ("gru", "rnn"):
        (network, _), matrices = onnx_cell(ann.RecurrentDescriptor(cell=kind), 2, 1, 7), 1
    else:
        descriptor = ann.UnidirectionalSequenceLstmDescriptor(activation_func=4, cifg_enabled=False)
        (network, _), matrices = sequence_lstm(descriptor, kind, 1, 5, 7, 7), 8
    released = released_values(network)
    assert [before.tobytes() == after.tobytes() for before, after in released] == [True] * matrices
