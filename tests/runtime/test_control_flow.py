"""What the runtime does around If and Loop layers: limits, signals, reports and shared weights."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.runtime.program import Program

ADD = ann.ElementwiseBinaryDescriptor("add")
COUNT, VECTOR = ann.TensorInfo((), "int64"), ann.TensorInfo((1, 64))
WEIGHTS = np.linalg.qr(np.random.default_rng(0).standard_normal((64, 64)))[0].astype("f4")
X = np.ones((1, 64), "f4")


def product(network, x, weights=WEIGHTS):
    return network.add(ann.FullyConnectedDescriptor(), x, weights, name="product")


def looping(step=product, info=VECTOR, axes=()):
    """Takes a count and a tensor, which goes through `step` so many times."""
    body = ann.Network()
    body.add_input(COUNT)
    body.add_output(np.True_)
    result = step(body, body.add_input(info))
    for _ in range(1 + len(axes)):
        body.add_output(result)
    network = ann.Network()
    count, x = network.add_input(COUNT), network.add_input(VECTOR)
    outputs = network.add(ann.LoopDescriptor(body, (0,), axes), count, np.True_, x, name="loop")
    for output in outputs if axes else [outputs]:
        network.add_output(output)
    return network


def powers(count):
    return np.concatenate([X @ np.linalg.matrix_power(WEIGHTS.astype("f8"), n + 1) for n in range(count)])


def test_a_body_of_fixed_shapes_turns_without_python(monkeypatch):
    model, runs, run = ann.load(looping(axes=(0,))), [], Program.run
    monkeypatch.setattr(Program, "run", lambda *given, **named: runs.append(1) or run(*given, **named))
    last, items = model.run([700, X])
    assert len(runs) == 2  # the model's program, and the first turn
    np.testing.assert_allclose(items, powers(700), atol=1e-3)
    np.testing.assert_array_equal(last, items[-1:])


def test_threads_share_a_loop_and_a_pickle_gives_the_same_bits():
    model, counts = ann.load(looping(axes=(1,))), [5, 300, 0, 1, 90, 2] * 3
    twin = pickle.loads(pickle.dumps(model))
    with ThreadPoolExecutor(3) as pool:
        for count, results in zip(counts, pool.map(lambda count: model.run([count, X]), counts), strict=True):
            assert results[1].shape == (1, 64 * count)
            assert all(map(np.array_equal, results, twin.run([count, X])))


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer's signal")
def test_a_signal_ends_a_loop(monkeypatch):
    monkeypatch.setattr(ann.limits, "turns", 2**62)
    model, previous = ann.load(looping()), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        with pytest.raises(KeyboardInterrupt):
            model.run([2**60, X])
    finally:
        signal.signal(signal.SIGALRM, previous)
    np.testing.assert_allclose(model.run([3, X])[0], powers(3)[-1:], atol=1e-5)


def test_nested_loops_share_the_limit_on_turns(monkeypatch):
    inner = next(layer.descriptor for layer in looping() if layer.type == "Loop")
    model = ann.load(looping(lambda body, x: body.add(inner, np.int64(999), np.True_, x)))
    monkeypatch.setattr(ann.limits, "turns", 3000)
    with pytest.raises(ann.UnsupportedError, match=r"limits\.turns"):
        model.run([4, X])
    np.testing.assert_allclose(model.run([3, X])[0], X @ np.linalg.matrix_power(WEIGHTS.astype("f8"), 2997), atol=1e-2)


def test_what_a_loop_collects_is_limited_as_a_tensor(monkeypatch):
    model = ann.load(looping(axes=(0,)))
    monkeypatch.setattr(ann.limits, "tensor_bytes", 100_000)
    with pytest.raises(ann.UnsupportedError, match=r"what a loop collects.*tensor_bytes"):
        model.run([10**6, X])


def test_a_profile_adds_up_the_turns():
    model = ann.load(looping())
    (once,), (often,) = ([step for step in model.profile([n, X]) if step.macs] for n in (1, 9))
    assert (often.layers, often.macs) == (("product",), 9 * once.macs)
    assert model.packed_bytes >= WEIGHTS.nbytes


@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_reports_and_options_reach_into_a_body():
    network = looping(lambda body, x: body.add(ann.DebugDescriptor(), product(body, x)))
    assert 'subgraph cluster_3_body { label="body";' in ann.to_dot(network)
    for kept, dtype in [((), "float16"), (("product",), "float32")]:
        optimized = ann.optimize(looping(), options=ann.OptimizerOptions(reduce_fp32_to_fp16=True, keep_fp32=kept))
        (body,) = [layer.descriptor.body for layer in optimized if layer.type == "Loop"]
        assert [layer.output.info.dtype for layer in body if layer.type == "FullyConnected"] == [dtype]

    def in_doubles(body, x):
        wide = body.add(ann.CastDescriptor(), x, output_info=ann.TensorInfo(None, "float64"))
        return body.add(ann.CastDescriptor(), body.add(ADD, wide, wide, name="wide"), output_info=VECTOR)

    assert "wide" in [each.name for each in ann.load(looping(in_doubles)).fallbacks]
    with pytest.raises(ann.UnsupportedError, match="'wide'"):
        ann.load(looping(in_doubles), backends="CpuAcc")


def test_a_body_is_checked():
    with pytest.raises(ann.LayerValidationError, match="outputs of the body must be of the types"):
        looping(lambda body, x: body.add(ann.CastDescriptor(), x, output_info=ann.TensorInfo(None, "int32")))
    with pytest.raises(ann.LayerValidationError, match=r"Loop layer 'loop': its input '' is float32\[1, 32\]"):
        ann.load(looping(lambda body, x: body.add(ADD, x, x), ann.TensorInfo((1, 32))))
    model = ann.load(looping(lambda body, x: body.add(ann.ConcatDescriptor(0), x, x, x)))
    with pytest.raises(ann.InvalidArgumentError, match=r"its body takes float32\[1, 64\], but gives \(3, 64\)"):
        model.run([2, X])


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_two_branches_pack_their_weights_once(dtype):
    weights, branches = ann.ConstantDescriptor(WEIGHTS), [ann.Network(), ann.Network()]
    for factor, branch in enumerate(branches, 1):
        x, constant = branch.add_input(VECTOR), branch.add_layer(weights, [], [ann.TensorInfo((64, 64))]).output
        branch.add_output(product(branch, x if factor == 1 else branch.add(ADD, x, x), constant))
    network = ann.Network()
    choice, x = network.add_input(ann.TensorInfo((), dtype)), network.add_input(VECTOR)
    condition = network.add(ann.ComparisonDescriptor("equal"), choice, np.array(16000, dtype))
    network.add_output(network.add(ann.IfDescriptor(*branches), condition, x, x))
    model = ann.load(network)
    np.testing.assert_allclose(model.run([16000, X])[0], powers(1), atol=1e-5)
    packed = dict(weights.derived)
    for other in range(8000, 8010):
        np.testing.assert_allclose(model.run([other, X])[0], 2 * powers(1), atol=1e-5)
    assert packed
    assert packed.keys() == weights.derived.keys()
    assert model._specializer.trace_count == (2 if dtype == "int64" else 1)
