"""The LSTMs and DetectionPostProcess beside LiteRT's, with no importer in between."""

import itertools

import numpy as np
import pytest
from flatbuffers import flexbuffers

from armnn_py import layers as L
from armnn_py.graph import Quantization
from scripts.tflite_builder import ModelBuilder
from tests.support.layers import Quantized, floats, run_layer
from tests.support.lstm import BATCH, DEPTH, UNITS, float_parameters, integer_parameters, state_width

litert = pytest.importorskip("ai_edge_litert.interpreter")

GATES = ("input", "forget", "cell", "output")
TFLITE_OPERANDS = [
    "x",
    *(f"{source}_to_{gate}_weights" for source in ("input", "recurrent") for gate in GATES),
    *(f"cell_to_{gate}_weights" for gate in ("input", "forget", "output")),
    *("input_gate_bias", "forget_gate_bias", "cell_bias", "output_gate_bias", "projection_weights", "projection_bias"),
    *("h", "c", *(f"{gate}_layer_norm_weights" for gate in GATES)),
]
every_variant = pytest.mark.parametrize("parts", list(itertools.product([False, True], repeat=4)), ids=str)


def peer(model, *inputs):
    interpreter = litert.Interpreter(
        model_content=model, experimental_op_resolver_type=litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]


def peer_sequence(descriptor, operands):
    operands = [each if isinstance(each, Quantized) else Quantized(each, None) for each in operands]
    builder, (x, h, c) = ModelBuilder(), operands[:3]
    tensors = {
        name: builder.constant(*each) for name, each in zip(descriptor.parameter_names(), operands[3:], strict=True)
    }
    tensors["x"] = builder.input(x.values.shape, x.values.dtype, x.quantization)
    for name, (values, quantization) in {"h": h, "c": c}.items():
        tensors[name] = builder.tensor(values.shape, values.dtype, quantization, is_variable=True)
    output = builder.operator(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        [tensors.get(name, -1) for name in TFLITE_OPERANDS],
        [builder.tensor((), h.values.dtype, h.quantization)],
        activation=descriptor.activation_func,
        cell_clip=descriptor.clipping_thres_cell,
        proj_clip=descriptor.clipping_thres_proj,
        time_major=descriptor.time_major,
    )
    if x.quantization:
        hidden = Quantization(descriptor.hidden_state_scale, descriptor.hidden_state_zero_point)
        gates = [Quantization(getattr(descriptor, f"{gate}_intermediate_scale")) for gate in GATES]
        intermediates = [*(builder.tensor((0,), "int16", each) for each in gates), builder.tensor((0,), "int8", hidden)]
        builder.graph["operators"][0]["intermediates"] = intermediates
    return peer(builder.finish(output), x.values)[0]


@every_variant
def test_float_sequence(parts):
    # Without an activation LiteRT shares Arm NN's fault, and gives the candidate in place of the cell state.
    time_major, activation = parts[0] != parts[1], (4, 1, 3)[sum(parts) % 3]
    descriptor = L.UnidirectionalSequenceLstmDescriptor(*parts, activation, 0.8, 0.6, time_major)
    x = floats(np.random.default_rng(1).uniform(-1, 1, (5, BATCH, DEPTH) if time_major else (BATCH, 5, DEPTH)))
    states = np.zeros((BATCH, state_width(descriptor)), "f4"), np.zeros((BATCH, UNITS), "f4")
    operands = [x, *states, *float_parameters(descriptor)]
    h, _, sequence = run_layer(descriptor, *operands)
    np.testing.assert_allclose(sequence, peer_sequence(descriptor, operands), atol=2e-5)
    np.testing.assert_array_equal(h, sequence.take(-1, axis=0 if time_major else 1))


@every_variant
def test_integer_sequence(parts):
    x_scale, h_scale = Quantization(1 / 100, -5), Quantization(1 / 110, 7)
    hidden = Quantization(1 / 120, -3) if parts[2] else h_scale
    scales = (3e-4, 2e-4, 4e-4, 5e-4, hidden.zero_point, hidden.scale)
    descriptor = L.UnidirectionalSequenceLstmDescriptor(*parts, 4, 1.5, 0, parts[0] != parts[1], *scales)
    shape = (5, BATCH, DEPTH) if descriptor.time_major else (BATCH, 5, DEPTH)
    operands = [
        Quantized(np.random.default_rng(1).integers(-128, 128, shape, np.int8), x_scale),
        Quantized(np.full((BATCH, state_width(descriptor)), 7, np.int8), h_scale),
        Quantized(np.zeros((BATCH, UNITS), np.int16), Quantization(2**-12)),
        *integer_parameters(descriptor, x_scale),
    ]
    ours, theirs = run_layer(descriptor, *operands)[2], peer_sequence(descriptor, operands)
    assert theirs.std() > 10
    np.testing.assert_allclose(ours.astype(int), theirs, atol=2)


@pytest.mark.parametrize("background", [0, 1])
@pytest.mark.parametrize(
    ("regular", "classes_per_box", "threshold"), [(False, 1, 0.3), (False, 2, 0.95), (True, 1, 0.3), (True, 1, 0.98)]
)
def test_detection(regular, classes_per_box, threshold, background):
    random, count = np.random.default_rng(2), 60
    boxes, scores = floats(random.normal(size=(1, count, 4))), floats(random.uniform(size=(1, count, 3 + background)))
    anchors = floats(random.uniform(0.3, 0.7, (count, 4)))
    descriptor = L.DetectionPostProcessDescriptor(10, classes_per_box, 4, threshold, 0.4, 3, regular, 10, 8, 5, 4)
    options = {
        name[-1] + "_scale" if name.startswith("scale") else name: value for name, value in descriptor.fields().items()
    }
    builder = ModelBuilder()
    outputs = [builder.tensor() for _ in range(4)]
    operands = [builder.input(boxes.shape), builder.input(scores.shape), builder.constant(anchors)]
    builder.operator("TFLite_Detection_PostProcess", operands, outputs, custom=bytes(flexbuffers.Dumps(options)))
    *theirs, found = peer(builder.finish(*outputs), boxes, scores)
    *ours, our_count = run_layer(descriptor, boxes, scores, anchors)
    assert our_count == found > 0
    rows = int(found[0]) * classes_per_box
    for mine, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine[:, :rows], expected[:, :rows], atol=1e-6)
        assert mine.shape == expected.shape
        assert not mine[:, rows:].any()
