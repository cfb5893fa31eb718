import numpy as np

from armnn_py import Quantization, TensorInfo
from tests.support.tflite_case import FLOAT, differential


def lstm_inputs(case, x, batch, depth):
    """All 24, with each optional part present or not at random."""
    cifg, peephole, projection, layer_norm = (case.flag() for _ in range(4))
    units = case.integer(1, 6)
    width = case.integer(1, 6) if projection else units

    def weights(shape, present=True):
        return case.constant(np.float32(case.random.normal(0, 0.6, shape))) if present else -1

    def gates(shape, count=4, present=True):
        return [weights(shape, present and not (cifg and gate == 0)) for gate in range(count)]

    return [
        x,
        *gates((units, depth)),
        *gates((units, width)),
        *gates(units, 3, peephole),
        *gates(units),
        weights((width, units), projection),
        weights(width, projection and case.flag()),
        *(case.tensor((batch, size), is_variable=True) for size in (width, units)),
        *gates(units, present=layer_norm and units > 2),
    ]


def cell_options(case):
    case.calls = 3
    return {"activation": case.choice(4, 4, 1, 3), "cell_clip": case.choice(0, 0.8), "proj_clip": case.choice(0, 0.5)}


@differential(FLOAT)
def test_sequence_lstm_keeps_its_state(case):
    (batch, steps, depth), time_major = case.shape(3, 3), case.flag()
    x = case.data([steps, batch, depth] if time_major else [batch, steps, depth])
    inputs = lstm_inputs(case, x, batch, depth)
    case.operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, time_major=time_major, **cell_options(case))


@differential(FLOAT)
def test_lstm_step_keeps_its_state(case):
    batch, depth = case.shape(2, 2)
    case.operator("LSTM", lstm_inputs(case, case.data([batch, depth]), batch, depth), **cell_options(case))


@differential(("int8",))
def test_integer_sequence_lstm(case):
    (steps, depth, units), hidden = case.shape(3, 3, 8), Quantization(1 / 127, case.integer(-5, 5))
    x, case.steps, case.calls = case.data([1, steps, depth]), 2, 2

    def constant(shape, dtype, scale):
        info = TensorInfo(None, dtype, Quantization(scale))
        return case.constant(info.quantize(case.random.uniform(-0.6, 0.6, shape)), info.quantization)

    weights = [constant((units, size), "int8", 0.005) for size in [depth] * 4 + [units] * 4]
    biases = [constant(units, "int32", 0.005 * case.quantizations[x].scale) for _ in range(4)]
    h = case.tensor((1, units), "int8", hidden, is_variable=True)
    c = case.tensor((1, units), "int16", Quantization(2**-11), is_variable=True)
    inputs = [x, *weights, -1, -1, -1, *biases, -1, -1, h, c, -1, -1, -1, -1]
    case.operator("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [case.tensor((), "int8", hidden)], activation=4, cell_clip=10)
    intermediates = [case.tensor([0]) for _ in range(4)] + [case.tensor([0], "int8", hidden)]
    case.graph["operators"][-1]["intermediates"] = intermediates
