import numpy as np

from armnn_py import Quantization
from tests.support.tflite_case import FLOAT, differential


@differential(("float32", "uint8", "int32"))
def test_reverse_sequence(case):
    shape = case.shape(2, 4)
    batch, time = case.random.permutation(len(shape))[:2].tolist()
    lengths = case.given(case.random.integers(0, shape[time] + 1, shape[batch]).astype(case.choice("int32", "int64")))
    case.operator("REVERSE_SEQUENCE", [case.data(shape), lengths], batch_dim=batch, seq_dim=time)


def sizes(case):
    batch, depth, units, memory = case.shape(4, 4)
    rank, case.calls = case.integer(1, 2), memory + 2
    return batch, depth, units, memory, rank, units * rank


@differential(FLOAT, "float", "hybrid")
def test_svdf(case, weights):
    batch, depth, units, memory, rank, filters = sizes(case)

    def parameter(*shape):
        if weights == "float":
            return case.constant(np.float32(case.random.normal(0, 1, shape)))
        case.tolerance = 3e-2  # LiteRT rounds the input too
        return case.constant(case.random.integers(-127, 128, shape, np.int8), Quantization(0.01))

    bias = case.choice(case.constant(np.ones(units, np.float32)), -1)
    state = case.tensor([batch, memory * filters], is_variable=True)
    inputs = [case.data([batch, depth]), parameter(filters, depth), parameter(filters, memory), bias, state]
    case.operator("SVDF", inputs, rank=rank, activation=case.choice(0, 1, 3) if weights == "float" else 0)


@differential(("int8",))
def test_integer_svdf(case):
    batch, depth, units, memory, rank, filters = sizes(case)
    features = case.constant(case.random.integers(-127, 128, (filters, depth), np.int8), Quantization(0.005))
    times = case.constant(case.random.integers(-2000, 2000, (filters, memory), np.int16), Quantization(5e-4))
    bias = case.constant(case.random.integers(0, 10**6, units, np.int32), Quantization(5e-4 * 2e-3))
    state = case.tensor([batch, memory * filters], "int16", Quantization(2e-3), is_variable=True)
    output = case.tensor(dtype="int8", quantization=Quantization(0.04, -128))
    case.operator("SVDF", [case.data([batch, depth]), features, times, bias, state], [output], rank=rank, activation=1)
