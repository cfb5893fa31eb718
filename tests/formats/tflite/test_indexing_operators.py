import numpy as np

from armnn_py import Quantization
from tests.support.tflite_case import FLOAT, MOVABLE, differential


def positions(case, shape, count):
    return np.int32(np.stack([case.random.integers(size, size=count) for size in shape], -1))


@differential(MOVABLE)
def test_gather(case):
    x = case.data(shape := case.shape())
    axis = case.axis(len(shape))
    batch_dims = case.integer(0, axis % len(shape))
    indices = case.data(shape[:batch_dims] + case.shape(0, 2), 0, shape[axis], case.choice("int32", "int64"))
    case.operator("GATHER", [x, indices], axis=axis, batch_dims=batch_dims)


@differential(MOVABLE)
def test_gather_nd(case):
    x = case.data(shape := case.shape())
    case.operator("GATHER_ND", [x, case.given(positions(case, shape[: case.integer(1, 4)], case.shape(0, 2)))])


@differential(("float32", "int8"))
def test_embedding_lookup(case):
    scales = case.choice(Quantization(0.1), Quantization(np.linspace(0.1, 1, 7), 0, 0))
    table = case.constant(case.random.uniform(-99, 99, (7, 4)).astype(case.dtype), scales if case.steps else None)
    case.operator("EMBEDDING_LOOKUP", [case.data([5], 0, 7, "int32"), table], case.result(dtype="float32"))


@differential(MOVABLE)
def test_reverse(case):
    case.operator("REVERSE_V2", [case.data(shape := case.shape()), case.operand([case.axis(len(shape))])])


@differential(("float32", "int32"))
def test_one_hot(case):
    indices = case.data(shape := case.shape(0, 3), -2, 6, "int32")
    inputs = [indices, case.operand(case.integer(1, 5)), case.data([]), case.data([])]
    case.operator("ONE_HOT", inputs, case.result(), axis=case.integer(-1, len(shape)))


@differential(MOVABLE)
def test_top_k(case):
    x, case.steps = case.data(shape := case.shape(largest=9)), 0
    case.operator("TOPK_V2", [x, case.operand(case.integer(1, shape[-1]))], case.like(x) + case.result(dtype="int32"))


@differential(("bool", "int32"))
def test_where(case):
    case.operator("WHERE", [case.data(case.shape())], case.result(dtype="int64"))


@differential(("float32", "int32"))
def test_scatter_nd(case):
    depth = case.integer(1, len(shape := case.shape()))
    inputs = [case.given(positions(case, shape[:depth], 6)), case.data([6, *shape[depth:]]), case.operand(shape)]
    case.operator("SCATTER_ND", inputs, case.result())


@differential(("float32", "int32"))
def test_sparse_to_dense(case):
    indices = positions(case, shape := case.shape(1, 3), 3)
    inputs = [case.given(indices[:, 0] if len(shape) == 1 else indices), case.operand(shape)]
    case.operator("SPARSE_TO_DENSE", [*inputs, case.data(case.choice([], [3])), case.data([])], case.result())


@differential(("float32", "int32"))
def test_dynamic_update_slice(case):
    x = case.data(shape := case.shape())
    update, start = case.data([case.integer(1, size) for size in shape]), [case.integer(-1, size) for size in shape]
    case.operator("DYNAMIC_UPDATE_SLICE", [x, update, case.operand(start)])


@differential(MOVABLE)
def test_tile(case):
    case.operator("TILE", [case.data(shape := case.shape()), case.operand([case.integer(1, 3) for _ in shape])])


@differential(MOVABLE)
def test_broadcast_to(case):
    shape = case.shape()
    case.operator(
        "BROADCAST_TO", [case.data([case.choice(1, size) for size in shape[1:]]), case.operand(shape)], version=2
    )


@differential(("int32",))
def test_broadcast_args(case):
    case.operator("BROADCAST_ARGS", [case.operand([4, 1, 2]), case.operand([case.integer(1, 5), 1])])


@differential(("float32", "int32", "bool"))
def test_fill(case):
    case.operator("FILL", [case.operand(case.shape()), case.data([])], case.result())


@differential(("float32", "int32", "int64"))
def test_range(case):
    start, step = case.integer(-9, 9), case.choice(1, 3, -2) * (0.1 if case.dtype == "float32" else 1)
    values = start, start + np.sign(step) * case.integer(1, 9), step
    case.operator("RANGE", [case.operand(value, case.dtype) for value in values], version=2)


@differential(FLOAT, "", "REAL", "IMAG", "COMPLEX_ABS")
def test_fourier_transform(case, part):
    size = [case.choice(1, 2, 8), case.choice(4, 16)]
    inputs = [case.data(case.shape(2, 3, 12)), case.operand(size)]
    spectrum = case.operator("RFFT2D", inputs, case.result(dtype="complex64"))
    if part:
        case.operator(part, [spectrum], case.result())
