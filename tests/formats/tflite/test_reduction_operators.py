from armnn_py import Quantization
from tests.support.tflite_case import FLOAT, FLOAT_OR_8_BIT, differential


def reduce(case, name):
    x = case.data(shape := case.shape(largest=4), -1.5, 1.5)
    axes = [case.axis(len(shape)) for _ in range(case.integer(int(case.dtype != "float32"), 3))]
    result = case.result(-9, 9) if name in ("MEAN", "SUM") else None
    case.operator(name, [x, case.operand(axes)], result, keep_dims=case.flag())


test_reduce = differential((*FLOAT_OR_8_BIT, "int32"), "MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")(reduce)
test_product = differential(("float32", "int32"), "REDUCE_PROD")(reduce)
test_reduce_booleans = differential(("bool",), "REDUCE_ANY", "REDUCE_ALL")(reduce)


@differential((*FLOAT_OR_8_BIT, "int32"), "ARG_MAX", "ARG_MIN")
def test_position_of_extreme(case, name):
    (dtype, code), x = case.choice(("int32", 2), ("int64", 4)), case.data(shape := case.shape())
    case.operator(name, [x, case.operand(case.axis(len(shape)))], case.result(dtype=dtype), output_type=code)


def fixed_output(case, scale, int8_zero_point):
    zero_point = {"int8": int8_zero_point, "uint8": int8_zero_point + 128}.get(case.dtype)
    return [case.tensor((), case.dtype, None if zero_point is None else Quantization(scale, zero_point))]


@differential(FLOAT_OR_8_BIT)
def test_softmax(case):
    x = case.data(case.shape(largest=9))
    case.operator("SOFTMAX", [x], fixed_output(case, 1 / 256, -128), beta=case.choice(1.0, 0.5, 2.0))


@differential(FLOAT_OR_8_BIT)
def test_log_softmax(case):
    case.operator("LOG_SOFTMAX", [case.data(case.shape(largest=9))], fixed_output(case, 1 / 16, 127))


@differential(FLOAT_OR_8_BIT)
def test_l2_normalization(case):
    case.operator("L2_NORMALIZATION", [case.data(case.shape(largest=9))], fixed_output(case, 1 / 128, 0))


@differential(FLOAT)
def test_local_response_normalization(case):
    case.kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"  # the reference kernel's window is one channel short
    options = dict(zip(("bias", "alpha", "beta"), case.random.uniform(0.2, 2, 3), strict=True))
    case.operator(
        "LOCAL_RESPONSE_NORMALIZATION", [case.data(case.shape(4, 4, 8))], radius=case.integer(0, 3), **options
    )


@differential(("float32", "int32"))
def test_cumulative_sum(case):
    inputs = [case.data(shape := case.shape()), case.operand(case.axis(len(shape)))]
    case.operator("CUMSUM", inputs, exclusive=case.flag(), reverse=case.flag())
