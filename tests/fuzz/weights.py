"""Random products and look-ups, one for each form in which CpuAcc keeps weights."""

import numpy as np

import armnn_py as ann
from tests.support.accelerated import random_values
from tests.support.tensors import one_layer


def weights_case(dice):
    """A network of one layer, and its inputs."""
    rng = np.random.default_rng(dice.getrandbits(32))
    rows = dice.choice((1, 1, 1, 2, 3, dice.randint(4, 20), dice.randint(40, 260)))
    depth, columns = (
        dice.choice((dice.randint(1, 70), 16 * dice.randint(1, 20), dice.randint(200, 600))) for _ in "kn"
    )
    make = dice.choice((_block_product, _block_product, _block_gather, _dense_product, _integer_product))
    descriptor, operands, first = make(dice, rng, rows, depth, columns)
    return one_layer(descriptor, ann.TensorInfo(first.shape, first.dtype), *operands), [first]


def _blocks(dice, rng, depth, columns):
    """A layer's fields, its codes, scales and zero points."""
    block_size, bits = dice.choice((16, 32, 32, 64, 128, dice.randint(1, 300))), dice.choice((4, 8))
    shape = (columns, -(-depth // block_size))
    codes = rng.integers(0, 256, (columns, -(-depth * bits // 8) + dice.choice((0, 0, 3))), np.uint8)
    scales = rng.standard_normal(shape).astype(dice.choice(("f2", "f4"))).astype("f4") / 2**bits
    zero_points = np.asarray(rng.integers(0, 2**bits, dice.choice(((), shape)), np.uint8))
    return {"depth": depth, "block_size": block_size, "bits": bits}, [codes, scales, zero_points]


def _block_product(dice, rng, rows, depth, columns):
    fields, operands = _blocks(dice, rng, depth, columns)
    dtype, has_bias = dice.choice(("f4", "f4", "f2")), dice.random() < 0.5
    descriptor = ann.BlockFullyConnectedDescriptor(**fields, bias_enabled=has_bias, rounds_input=dice.random() < 0.5)
    bias = [rng.standard_normal(columns).astype(dtype)] * has_bias
    return descriptor, operands + bias, rng.standard_normal((rows, depth)).astype(dtype)


def _block_gather(dice, rng, rows, depth, columns):
    """Some of the cases have one index out of range."""
    fields, operands = _blocks(dice, rng, depth, columns)
    indices = rng.integers(-columns, columns, rows, dice.choice(("i4", "i8")))
    if dice.random() < 0.4:
        limits = np.iinfo(indices.dtype)
        indices[dice.randrange(rows)] = dice.choice((columns, -columns - 1, columns + 15, limits.min, limits.max))
    return ann.BlockGatherDescriptor(**fields), operands, indices


def _dense_product(dice, rng, rows, depth, columns):
    """The floats fit 16 bits of either kind, or neither."""
    is_transposed, kept_bits = dice.random() < 0.5, dice.choice((0xFFFF0000, 0xFFFFE000, 0xFFFFFFFF))
    floats = rng.uniform(0.01, 1, (columns, depth) if is_transposed else (depth, columns)).astype("f4")
    weights = (floats.view("u4") & kept_bits).view("f4")
    x = rng.standard_normal((rows, depth), "f4")
    return ann.FullyConnectedDescriptor(transpose_weight_matrix=is_transposed), [weights], x


def _integer_product(dice, rng, rows, depth, columns):
    a_type, b_type = (dice.choice(("int8", "uint8")) for _ in "ab")
    shapes = (
        ((rows, depth), a_type),
        ((depth, columns), b_type),
        ((), a_type),
        (dice.choice(((), (columns,))), b_type),
    )
    a, *operands = (random_values(ann.TensorInfo(*each), rng) for each in shapes)
    if dice.random() < 0.6:  # most weights lie near their zero point, as trained ones do
        weights, _, zero_points = operands
        near = (rng.normal(0, dice.choice((5, 20)), weights.shape) + zero_points).clip(*_range_of(b_type))
        operands[0] = np.where(rng.random(weights.shape) < 0.05 / columns, weights, near.astype(b_type))
    return ann.MatMulIntegerDescriptor(), operands, a


def _range_of(dtype):
    return np.iinfo(dtype).min, np.iinfo(dtype).max
