"""One case of the fuzzer. Its kind and its number decide everything about it; any exception from it is a fault."""

import contextlib
import os
import pickle
import random
import tempfile
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import armnn_py as ann
from armnn_py import pages
from armnn_py.backends.accelerated import available_instruction_sets
from armnn_py.backends.accelerated.compact import weights as compact_weights
from armnn_py.backends.accelerated.gemm import panels
from armnn_py.backends.accelerated.plan import arena, steps, views
from armnn_py.backends.reference import CpuRef
from armnn_py.formats.armnn.table import GRAPH
from armnn_py.formats.tflite import schema
from armnn_py.limits import LimitError
from armnn_py.runtime import state, tracing
from armnn_py.runtime import weights as model_weights
from tests.fuzz import specimens
from tests.fuzz.decoders import CACHES, RandomDecoder
from tests.fuzz.graphs import RandomGraph
from tests.fuzz.hostile import hostile_network
from tests.fuzz.mutation import mutate_bytes, mutate_flatbuffer, mutate_onnx, poisoned
from tests.fuzz.open_graphs import OpenGraph
from tests.fuzz.weights import weights_case
from tests.support.accelerated import guarded, most_tasks, random_values, room_before_guard_page
from tests.support.command import armnn_py

# Far below the defaults, so that what is not refused is quick.
_LIMITS = {
    "tensor_bytes": 1 << 20,
    "arena_bytes": 1 << 24,
    "constant_bytes": 1 << 24,
    "table_bytes": 1 << 20,
    "layers": 2000,
}
_OPEN_LIMIT, _ROOM = 1 << 21, 1 << 24
_INFER = ann.ShapeInferenceMethod.INFER_AND_VALIDATE


def run_case(kind, number):
    """Returns "ran" or "refused"."""
    dice = random.Random(f"{kind} {number}")
    with (
        mock.patch.multiple(ann.limits, **_LIMITS),
        mock.patch.object(steps.StepList, "tasks_for", most_tasks),  # even tiny steps are shared among threads
        mock.patch.object(steps, "place_buffers", _place_apart([]) if dice.random() < 0.7 else steps.place_buffers),
        _on_some_instruction_set(dice),
    ):
        return KINDS[kind](dice)


def _place_apart(blocks):
    """A sanitizer cannot see an overrun within the arena, so each tensor gets a block of its own, full of NaNs."""

    def place_buffers(buffers):
        buffers = list(buffers)
        ann.limits.check_arena(sum(buffer.size for buffer in buffers))
        for buffer in buffers:
            blocks.append(np.full(buffer.size, 0xFF, np.uint8))
            buffer.base, buffer.offset = views.ABSOLUTE, blocks[-1].ctypes.data
        return 0

    return place_buffers


def _on_some_instruction_set(dice):
    return mock.patch.dict(os.environ, ARMNN_PY_ISA=dice.choice(available_instruction_sets()))


@contextlib.contextmanager
def _in_silence():
    with warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*float16", UserWarning)
        yield


def _inputs(model, dice, known=()):
    rng, arrays = np.random.default_rng(dice.getrandbits(32)), []
    for index, binding in enumerate(model.inputs):
        shape = tuple(dice.choice((0, 1, 1, 2, 5)) if size < 0 else size for size in binding.shape or ())
        ann.limits.check_tensor(shape, binding.dtype.itemsize)
        if index < len(known) and (known[index].shape, known[index].dtype) == (shape, binding.dtype):
            array = known[index]
        else:
            array = rng.uniform(0, 3, shape).astype(binding.dtype)
        arrays.append(poisoned(array, dice) if dice.random() < 0.3 else array)
    return arrays


def _outcome(make_source, dice, known_inputs=()):
    options = ann.OptimizerOptions(reduce_fp32_to_fp16=dice.random() < 0.1, shape_inference_method=_INFER)
    try:
        with _in_silence():
            model = ann.load(make_source(), threads=dice.choice((1, 1, 3)), options=options)
            results = model.run(_inputs(model, dice, known_inputs))
    except ann.ArmnnError as error:
        if error.__cause__ is not None and not isinstance(error.__cause__, ann.ArmnnError):
            raise error.__cause__ from None  # a workload failed in a way that nobody foresaw
        return "refused"
    assert [each.dtype for each in results] == [each.dtype for each in model.outputs]
    return "ran"


def _damaged_file(make_specimen, mutate, dice):
    specimen = make_specimen(dice)
    content = mutate(specimen.content, dice)
    return _outcome(lambda: content, dice, specimen.inputs)


def _tool(dice):
    """The commands that take a model without running it."""
    make_specimen, mutate = dice.choice([damage for kind, damage in _DAMAGE.items() if kind.endswith("fields")])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("model").write_bytes(mutate(make_specimen(dice).content, dice))
        inspect = ["inspect", "model", "--html", "page", "--dot", "dot", *["--json"] * dice.randrange(2)]
        convert = ["convert", "model", "new.armnn", *["--target", "20.08"] * dice.randrange(2)]
        result = armnn_py(*dice.choice((inspect, convert)))
        if Path("new.armnn").exists():
            ann.read_network("new.armnn")
    assert result.status == 0 or (result.status, result.err.count("\n")) == (1, 1), result.err
    return "refused" if result.status else "ran"


def _hostile_graph(dice):
    return _outcome(partial(hostile_network, dice), dice)


def _valid_graph(dice):
    """Must agree with CpuRef, and keep its bits on other threads, and in 8 bits on another instruction set."""
    with mock.patch.multiple(ann.limits, **dict.fromkeys(_LIMITS, 1 << 28)):
        graph = RandomGraph(dice)
        network, is_byte = graph.network, graph.dtype.itemsize == 1
        inputs = [random_values(layer.output.info, graph.rng) for layer in network.inputs]
        with _in_silence():
            expected = ann.load(network, backends="CpuRef").run(inputs)
            results = ann.load(network, threads=dice.choice((1, 2, 5))).run(inputs)
            with _on_some_instruction_set(dice) if is_byte else contextlib.nullcontext():
                others = ann.load(network, threads=dice.choice((1, 3))).run(inputs)
    _assert_alike(network, results, expected, others)
    return "ran"


def _open_graph(dice):
    """One Model takes many sizes. At each it agrees with an untraced CpuRef, and has the bits of a new Model."""
    placing = _place_before_guard_pages([]) if dice.random() < 0.6 else arena.place_buffers
    with (
        mock.patch.multiple(ann.limits, **dict.fromkeys(_LIMITS, _OPEN_LIMIT) | {"arena_bytes": 1 << 30}),
        mock.patch.object(steps, "place_buffers", placing),
        mock.patch.object(tracing, "UNTRACEABLE", ()),
        _in_silence(),
    ):
        graph, threads = OpenGraph(dice), dice.choice((1, 1, 3))
        try:
            reference = ann.load(graph.network, backends=[_PlainRef()])
        except (LimitError, ann.LayerValidationError):  # open sizes hid from the builder that two shapes never fit
            return "refused"
        model = ann.load(graph.network, threads=threads)
        info, outcome = graph.network.inputs[0].output.info, "refused"
        for shape in _shapes_to_bind(info.shape, dice):
            x = guarded(random_values(info.with_shape(shape), graph.rng))
            try:
                expected = reference.run(x)
            except LimitError:
                continue
            except ann.InvalidArgumentError:
                with pytest.raises((ann.InvalidArgumentError, LimitError)):
                    model.run(x)
                continue
            with contextlib.suppress(LimitError):
                results, outcome = model.run(x), "ran"
                others = ann.load(graph.network, threads=threads).run(x) if dice.random() < 0.15 else results
                _assert_alike(graph.network, results, expected, others)
    return outcome


def _decoder(dice):
    """Agrees, call after call, with an untraced CpuRef that is fed its caches. A refused call leaves no trace."""
    decoder, keeps_state = RandomDecoder(dice), dice.random() < 0.7
    with (
        mock.patch.multiple(ann.limits, **dict.fromkeys(_LIMITS, _ROOM // 2) | {"arena_bytes": 1 << 30}),
        mock.patch.object(steps, "place_buffers", _place_before_guard_pages([])),
        mock.patch.multiple(state, _LEAST_ROOM=1, _GROWTH=dice.choice((1, 4))),
        mock.patch.object(pages, "reserve", partial(np.empty, dtype="B")),
        mock.patch.object(tracing, "UNTRACEABLE", ()),
        _in_silence(),
    ):
        reference, caches = ann.load(decoder.network, backends=[_PlainRef()]), decoder.empty_caches()
        interface = {"state": CACHES, "input_shapes": {name: x.shape for name, x in caches.items()}}
        model = ann.load(decoder.network, threads=dice.choice((1, 3)), **interface if keeps_state else {})
        for _ in range(6):
            inputs = decoder.call(caches["past keys"].shape[2])
            given = {name: guarded(x) for name, x in (inputs if keeps_state else inputs | caches).items()}
            try:
                expected = reference.run(inputs | caches)
            except ann.InvalidArgumentError:
                with pytest.raises(ann.InvalidArgumentError, match="out of range"):
                    model.run(given)
                continue
            for got, want, info in zip(model.run(given), expected, model.outputs, strict=False):
                assert got.shape == want.shape
                _assert_near(got, want, info)
            caches = dict(zip(CACHES, expected[-2:], strict=True))
    assert not model.fallbacks
    return "ran"


def _packed_weights(dice):
    """Agrees with CpuRef, also about an index that is out of range. A pickle unpacks the weights."""
    network, inputs = weights_case(dice)
    with (
        mock.patch.multiple(ann.limits, **dict.fromkeys(_LIMITS, 1 << 28)),
        mock.patch.multiple(compact_weights, allocate=_from_the_heap, _WORTH_NARROWING=0),
        mock.patch.multiple(panels, allocate=_from_the_heap),
        mock.patch.multiple(pages, allocate=_from_the_heap),
        mock.patch.multiple(model_weights, _WORTH_THE_TIME=0, WORTH_OWN_PAGES=0),
        _in_silence(),
    ):
        reference, model = ann.load(network, backends="CpuRef"), ann.load(network, threads=dice.choice((1, 1, 3)))
        assert not model.fallbacks
        try:
            expected = reference.run(inputs)
        except ann.InvalidArgumentError:
            with pytest.raises(ann.InvalidArgumentError, match="out of range"):
                model.run(inputs)
            return "refused"
        results, others = model.run(list(map(guarded, inputs))), pickle.loads(pickle.dumps(model)).run(inputs)
    _assert_alike(network, results, expected, others)
    return "ran"


def _from_the_heap(size):
    """Where a sanitizer sees the end of it."""
    return np.full(size, 0xFF, np.uint8)


class _PlainRef(CpuRef):
    takes_traced_sizes = False


def _shapes_to_bind(shape, dice):
    """The first is traced. Each of the others changes it in one open size or all."""
    first = [dice.randint(4, 12) if size < 0 else size for size in shape]
    axes = [axis for axis, size in enumerate(shape) if size < 0]
    yield first
    for choices in dice.sample([(0,), (1,), (2, 3), (5, 7, 11, 13), (17, 19, 23), None], 4):
        changed = axes if choices and max(choices) < 17 and dice.random() < 0.4 else [dice.choice(axes)]
        yield [
            (dice.choice(choices) if choices else 10 * size) if axis in changed else size
            for axis, size in enumerate(first)
        ]


def _place_before_guard_pages(blocks):
    """At every size, each tensor ends where a page starts that cannot be touched."""

    def place_buffers(buffers):
        for buffer in buffers:
            ann.limits.check_arena(buffer.size * (ann.limits.arena_bytes // _ROOM))
            blocks.append(block := room_before_guard_page(_ROOM))
            buffer.base, buffer.offset = views.ABSOLUTE, block.ctypes.data + _ROOM - buffer.size
        return 0

    return place_buffers


def _assert_alike(network, results, expected, others):
    for got, want, other, layer in zip(results, expected, others, network.outputs, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_array_equal(got, other)
        if got.size:
            _assert_near(got, want, layer.inputs[0].info)


def _assert_near(got, want, info):
    """Loose, since a rounding in one layer grows in the next. The kernels' own tests hold the exact bounds."""
    got, want = info.dequantize(got), info.dequantize(want)
    is_finite = np.isfinite(want)  # as the mean of nothing is not
    np.testing.assert_array_equal(got[~is_finite], want[~is_finite])
    errors = np.abs(got[is_finite] - want[is_finite])
    largest = float(np.abs(want[is_finite]).max(initial=1))
    allowed = largest * {"float32": 1e-3, "float16": 0.05, "int16": 0.01}.get(info.dtype.name, 0.2)
    assert errors.max(initial=0) <= allowed, f"{np.sum(~(errors <= allowed))} of {info} are off by {errors.max()}"


_DAMAGE = {
    "tflite-fields": (
        specimens.tflite_specimen,
        partial(mutate_flatbuffer, schema=schema.MODEL, identifier=schema.IDENTIFIER),
    ),
    "tflite-bytes": (specimens.tflite_specimen, mutate_bytes),
    "armnn-fields": (specimens.armnn_specimen, partial(mutate_flatbuffer, schema=GRAPH)),
    "armnn-bytes": (specimens.armnn_specimen, mutate_bytes),
    "archive-bytes": (specimens.archive_specimen, mutate_bytes),
}
if specimens.HAS_ONNX:
    _DAMAGE["onnx-fields"] = specimens.onnx_specimen, mutate_onnx
    _DAMAGE["onnx-bytes"] = specimens.onnx_specimen, mutate_bytes

KINDS = {
    "graph": _valid_graph,
    "sizes": _open_graph,
    "decoder": _decoder,
    "weights": _packed_weights,
    "hostile": _hostile_graph,
    "tools": _tool,
}
KINDS |= {kind: partial(_damaged_file, *damage) for kind, damage in _DAMAGE.items()}
