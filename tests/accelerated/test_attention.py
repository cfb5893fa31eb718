import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from armnn_py.backends.accelerated import available_instruction_sets
from tests.support.accelerated import check_against_reference, compile_network, random_values, run_reference

precisions = pytest.mark.parametrize("dtype", ["float32", "float16"])
flags = st.booleans()


def one_layer(descriptor, *arrays, orders=()):
    """A network of one layer, and its inputs. Those with an order are stored with their axes in it."""
    network, slots, inputs = ann.Network(), [], []
    for index, array in enumerate(arrays):
        order = dict(orders).get(index, range(array.ndim))
        inputs.append(array.transpose(order).copy())
        slot = network.add_input(ann.TensorInfo(inputs[-1].shape, array.dtype))
        slots.append(network.add(ann.TransposeDescriptor(np.argsort(order)), slot) if index in dict(orders) else slot)
    network.add(descriptor, *slots, name="subject")
    for slot in network.newest.outputs:
        network.add_output(slot)
    return network, inputs


def normal(*shapes, dtype="float32"):
    rng = np.random.default_rng(0)
    return [random_values(ann.TensorInfo(shape, dtype), rng) for shape in shapes]


def everywhere(network, inputs):
    """The results of CpuRef and of each instruction set."""
    accelerated = [compile_network(network, isa)(inputs) for isa in available_instruction_sets()]
    return [run_reference(network, inputs), *accelerated]


@st.composite
def attentions(draw, dtype):
    def one_of(*choices):
        return draw(st.sampled_from(choices))

    batch, shared, group = one_of(1, 2), one_of(1, 2), one_of(1, 1, 2, 3, 4, 7)
    length, count = one_of(1, 1, 1, 2, 4, 5, 25, 101), one_of(1, 2, 7, 16, 33, 67, 130, 401)
    depth, width, scores = one_of(1, 8, 17, 64), one_of(1, 8, 35, 64, 80), (batch, shared * group, length, count)
    shapes = (*scores[:3], depth), (one_of(1, batch), shared, count, depth), (batch, one_of(1, shared), count, width)
    arrays, kinds = normal(*shapes, dtype=dtype), draw(st.lists(st.sampled_from(ann.AttentionMask), max_size=3))
    for kind in kinds:
        shape = [one_of(size, 1) for size in scores][one_of(0, 0, 2, 3) :]
        arrays += normal(shape, dtype="bool" if kind.is_boolean else dtype)
    if has_counts := draw(flags):
        counts = [[draw(st.integers(0, count)) for _ in range(heads)] for heads in [one_of(1, scores[1])] * batch]
        arrays.append(np.array(counts, one_of("int32", "int64")))
    descriptor = ann.AttentionDescriptor(
        scale=one_of(1, -1, 1.5) * depth**-0.5,
        softcap=one_of(0, 0, 2.5),
        masks=kinds,
        fill=one_of(-3, -np.inf) if set(kinds) <= {"keep", "drop", "add"} else -3,
        beta=one_of(1, 0.5),
        first_position=-length if has_counts else one_of(0, count - length, -3, 70),
        keys_before=one_of(-1, -1, 0, 20, 2**40),
        keys_after=one_of(-1, 0, 0, 9),
        key_counts_enabled=has_counts,
        zeroes_blind_rows=draw(flags),
        zeroes_nan_rows=draw(flags),
        scores_output=one_of("none", "weights"),
    )
    orders = {index: one_of((0, 1, 2, 3), (0, 2, 1, 3), (0, 1, 3, 2), (3, 2, 0, 1)) for index in range(3)}
    return one_layer(descriptor, *arrays, orders=orders)


@precisions
@given(data=st.data())
def test_attention(dtype, data):
    kernels = check_against_reference(*data.draw(attentions(dtype)))
    assert [name for name in kernels if not name.startswith(("copy", "join_chunks"))] == [f"attention_f{dtype[-2:]}"]


@pytest.mark.parametrize("leading", [(), (3,), (2, 1, 2, 1, 2)])
@pytest.mark.parametrize("length", [1, 9])
def test_any_rank(leading, length):
    arrays = normal((*leading, length, 8), (*leading, 11, 8), (*leading, 11, 5))
    assert check_against_reference(*one_layer(ann.AttentionDescriptor(0.3), *arrays)) == ["attention_f32"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3), (0, 1, 3, 2)])
def test_one_query_copies_and_packs_no_keys(order):
    arrays = normal((1, 6, 1, 64), (1, 2, 4000, 64), (1, 2, 4000, 64))
    network, inputs = one_layer(ann.AttentionDescriptor(0.125), *arrays, orders={1: order, 2: order})
    assert check_against_reference(network, inputs) == ["attention_f32", "join_chunks_f32"]
    assert compile_network(network).arena_bytes < arrays[1].nbytes / 16


def test_memory_grows_with_the_length_and_not_with_its_square():
    arrays = [np.zeros((1, 20_000, 8), np.float32)] * 3
    assert compile_network(one_layer(ann.AttentionDescriptor(), *arrays)[0]).arena_bytes < 20_000**2 * 4 / 100


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 0, 1, 3)])
@pytest.mark.parametrize("fields", [{}, {"zeroes_blind_rows": True}, {"zeroes_nan_rows": True}, {"keys_after": 1}])
def test_chunks_of_a_tokens_keys_are_joined_as_one_softmax(order, fields):
    queries, keys, values, mask = normal((1, 6, 1, 8), (1, 2, 300, 8), (1, 2, 300, 8), (6, 1, 300))
    mask[0], mask[1], mask[2, :, :200], mask[3, :, 299], mask[4, :, 7] = -np.inf, -3e38, -np.inf, np.nan, 200
    descriptor = ann.AttentionDescriptor(masks=["add"], **fields)
    expected, *others = everywhere(*one_layer(descriptor, queries, keys, values, mask, orders={1: order, 2: order}))
    for result in others:
        np.testing.assert_allclose(result, expected, atol=1e-5)


@pytest.mark.parametrize("length", [3, 40])
@pytest.mark.parametrize("poisoned", [1, 2])
def test_nan_reaches_only_the_queries_that_reach_its_key(length, poisoned):
    arrays = normal((2, length, 8), (2, 50, 8), (2, 50, 8))
    arrays[poisoned][0, 11] = arrays[poisoned][:, length + 10 :] = np.nan
    descriptor = ann.AttentionDescriptor(first_position=-length, keys_before=2, keys_after=0, key_counts_enabled=True)
    for (result,) in everywhere(*one_layer(descriptor, *arrays, np.int32([length + 10]))):
        assert np.argwhere(np.isnan(result).any(-1)).tolist() == [[0, row] for row in range(1, min(4, length))]


@pytest.mark.parametrize("length", [3, 9])
@pytest.mark.parametrize(
    ("fields", "zeroed"), [({}, []), ({"zeroes_blind_rows": True}, [0]), ({"zeroes_nan_rows": True}, [0, 1])]
)
def test_rows_without_a_softmax(length, fields, zeroed):
    arrays = normal((length, 8), (21, 8), (21, 8), (length, 21))
    arrays[3][0], arrays[0][1], arrays[3][2] = -np.inf, np.nan, np.finfo(np.float32).min
    for (result,) in everywhere(*one_layer(ann.AttentionDescriptor(masks=["add"], **fields), *arrays)):
        np.testing.assert_array_equal(result[:2], [[0 if row in zeroed else np.nan] * 8 for row in range(2)])
        np.testing.assert_allclose(result[2], arrays[2].mean(0), atol=1e-6)


@precisions
@pytest.mark.parametrize("kind", ["add", "keep", "drop"])
@pytest.mark.parametrize(("length", "before", "padding"), [(1, 40, 0), (200, 999, 0), (200, 21, 0), (200, 999, 50)])
def test_keys_that_a_mask_bars_for_a_whole_band_are_skipped(dtype, kind, length, before, padding):
    queries, keys, values = normal((4, length, 8), (2, 400, 8), (2, 400, 8), dtype=dtype)
    behind = np.arange(length)[:, None] + 100 - np.arange(400)
    sees = (behind >= 0) & (behind <= before) & (np.arange(400) >= padding + 100 * bool(padding))
    barrier = np.finfo(dtype).min if dtype == "float32" else -np.inf
    mask = {"add": np.where(sees, 0, barrier).astype(dtype), "keep": sees, "drop": ~sees}[kind]
    descriptor = ann.AttentionDescriptor(masks=[kind], fill=barrier, scores_output="weights")
    check_against_reference(*one_layer(descriptor, queries, keys, values, mask))
    if not padding:  # whose rows are barred from all keys, and so weigh them all
        values[:, 350:] = np.nan
        network, inputs = one_layer(descriptor, queries, keys, values, mask)
        assert np.isfinite(compile_network(network)(inputs)[0]).all()


@pytest.mark.parametrize("length", [1, 4, 5, 30])
def test_float16_operands_may_be_summed_in_float32(length):
    queries, keys, values = normal((2, length, 64), (2, 40, 64), (2, 40, 64), dtype="float16")
    descriptor = ann.AttentionDescriptor(sums_in_float32=True)
    kernels = check_against_reference(*one_layer(descriptor, queries, keys, values))
    assert ("attention_f32" if length > 4 else "attention_f16") in kernels
    for (result,) in everywhere(*one_layer(descriptor, abs(queries) + 100, np.full_like(keys, 100), values)):
        np.testing.assert_allclose(result[:, 0], values.astype(np.float32).mean(1), atol=2e-3)


@pytest.mark.parametrize("length", [1, 9])
def test_huge_values_and_products_do_not_overflow(length):
    queries, keys = np.full((length, 8), 1e19, np.float32), np.full((100, 8), 1e19, np.float32)
    for (result,) in everywhere(*one_layer(ann.AttentionDescriptor(0.125), queries, keys, keys * np.float32(3e19))):
        np.testing.assert_allclose(result, 3e38, rtol=1e-5)


@pytest.mark.parametrize("length", [1, 200])
def test_threads_do_not_change_the_bits(length):
    arrays = normal((6, length, 16), (2, 300, 16), (2, 300, 16))
    network, inputs = one_layer(ann.AttentionDescriptor(0.25, first_position=100, keys_after=0), *arrays)
    np.testing.assert_array_equal(*(compile_network(network, threads=threads)(inputs)[0] for threads in (1, 3)))


@precisions
@given(
    pairs=st.sampled_from([1, 3, 4, 9, 16, 32, 43]),
    kept=st.sampled_from([0, 0, 5]),
    length=st.sampled_from([1, 7]),
    choices=st.tuples(flags, flags, flags),
    positions=st.sampled_from([None, "int32", "int64"]),
)
def test_rotary_embedding(dtype, pairs, kept, length, choices, positions):
    interleaved, is_wide, is_transposed = choices
    table = (*((12,) if positions else (2, 1, length)), pairs * (1 + is_wide))
    arrays = normal((2, 3, length, 2 * pairs + kept), table, table, dtype=dtype)
    arrays += [np.arange(2 * length, dtype=positions).reshape(2, 1, length) * 11 % 12] if positions else []
    descriptor = ann.RotaryEmbeddingDescriptor(2 * pairs * bool(kept), interleaved, bool(positions))
    network, inputs = one_layer(descriptor, *arrays, orders={0: (0, 2, 1, 3)} if is_transposed else ())
    assert check_against_reference(network, inputs) == [f"rotary_f{dtype[-2:]}"]


@precisions
@pytest.mark.parametrize(("size", "lengths"), [(8, [8, 8]), (8, [2, 6]), (5, [5, 4]), (11, [8, 1])])
def test_cache_update(dtype, size, lengths):
    arrays = (*normal((2, 3, 5, 7), (2, 3, 3, 7), dtype=dtype), np.int32(lengths))
    network, inputs = one_layer(ann.CacheUpdateDescriptor(size), *arrays, orders={1: (0, 2, 1, 3)})
    assert check_against_reference(network, inputs, tolerance=1e-30) == ["copy_any", "cache_update_any"]


CHECKED = {
    "a count of keys": (ann.AttentionDescriptor(key_counts_enabled=True), [(2, 1, 4), (2, 6, 4), (2, 6, 4)], -1, 7),
    "a position": (ann.RotaryEmbeddingDescriptor(positions_enabled=True), [(2, 4), (6, 2), (6, 2)], -1, 6),
    "a sequence's length": (ann.CacheUpdateDescriptor(9), [(2, 1, 4, 3), (2, 1, 2, 3)], 0, 7),
}


@pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])
@pytest.mark.parametrize("what", CHECKED)
def test_integers_out_of_range_are_an_error(backend, what):
    descriptor, shapes, too_low, too_high = CHECKED[what]
    network, inputs = one_layer(descriptor, *normal(*shapes), np.int64([too_low + 1, too_high - 1]))
    model = ann.load(network, backends=(backend,))
    before = model.run(inputs)
    for bad in (too_low, too_high, 2**32 + 1, -(2**63)):
        with pytest.raises(ann.InvalidArgumentError, match=f"'subject': {what} is out of range"):
            model.run([*inputs[:-1], np.int64([1, bad])])
    np.testing.assert_array_equal(model.run(inputs)[0], before[0])
