"""Properties that hold for every exported descriptor, on seeded random parameters, shapes and types."""

import math
import pickle
import random
import warnings
from enum import Enum

import numpy as np
import pytest

from armnn_py import layers
from armnn_py.backends.reference import CpuRef
from armnn_py.errors import InvalidArgumentError, LayerValidationError
from armnn_py.graph import OPEN, Descriptor, Network, Quantization, TensorInfo
from armnn_py.graph.tensor import merge_shapes

EXPORTED = [getattr(layers, name) for name in layers.__all__]
DESCRIPTORS = [kind for kind in EXPORTED if issubclass(kind, Descriptor)]
every_descriptor = pytest.mark.parametrize("kind", DESCRIPTORS, ids=lambda kind: kind.layer_type)

TYPES = [TensorInfo(None, name) for name in "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f4 f4 f8 c8".split()]  # noqa: SIM905
TYPES += [TensorInfo(None, name, Quantization(0.25, 3)) for name in ("i1", "u1", "i2", "i4")]
INDEX_OPERANDS = {"Gather": 1, "GatherNd": 1, "ReverseV2": 1, "ScatterNd": 1, "OneHot": 0, "NonMaxSuppression": 2}
INDEX_OPERANDS["PaddedSuppression"] = 2
SMALL, HOSTILE = [0, 1, 1, 1, 2, 2, 3, -1], [0, 1, 1, 2, 3, -1, -2, 2**31, 2**32 - 1, -(2**31), 2**70]


def annotation_of(kind, field):
    return next(
        str(each.__annotations__[field]) for each in kind.__mro__ if field in vars(each).get("__annotations__", ())
    )


def random_descriptor(rng, kind, integers, rank):
    def row():
        return [rng.choice(integers) for _ in range(rng.choice([rank, rank, rank, 1, 2]))]

    fields = {}
    for field, default in kind().fields().items():
        annotation = annotation_of(kind, field)
        if isinstance(default, Enum):
            fields[field] = rng.choice(list(type(default)))
        elif annotation == "bool":
            fields[field] = rng.random() < 0.5
        elif default and rng.random() < 0.6:
            continue
        elif annotation == "int":
            fields[field] = rng.choice(integers) if rng.random() < 0.3 else 1
        elif annotation == "float":
            fields[field] = rng.choice([0.5, 0.5, 1, 0.0, -2.5, 1e30, math.inf, -math.inf, math.nan, 2**62])
        elif annotation == "tuple[int, int]":
            fields[field] = rng.choices(integers, k=2)
        elif annotation.startswith("tuple[tuple[int, int]"):
            fields[field] = [rng.choices(integers, k=2) for _ in row()]
        elif annotation.startswith("tuple[tuple"):
            fields[field] = [row() for _ in range(rng.randrange(3))]
        elif annotation.startswith(("tuple[int", "Shape")):
            fields[field] = rng.choice([row(), row(), rng.sample(range(rank), rank)])
    return kind(**fields)


def attempt(rng, kind, integers, sizes):
    """A descriptor and input shapes, which are often alike so that they often fit."""
    rank, sizes = rng.choice([0, 1, 2, 2, 3, 4, 4, 5]), rng.choice([sizes, rng.choices(sizes, k=1), [1]])
    descriptor, first = random_descriptor(rng, kind, integers, rank), tuple(rng.choices(sizes, k=rank))
    count = descriptor.input_count if descriptor.input_count in range(1, 30) else 2
    others = [
        rng.choice([first, first, first[-1:], tuple(rng.choices(sizes, k=rng.randrange(5)))]) for _ in range(count)
    ]
    return descriptor, [first, *others[1:]]


def add_layer(descriptor, infos, output=None):
    """The layer, or None if its shape rule objects."""
    network = Network()
    try:
        network.add(descriptor, *map(network.add_input, infos), output_info=output)
    except LayerValidationError:
        return None
    return network.newest


@every_descriptor
def test_descriptors_are_values(kind):
    descriptor = kind()
    assert descriptor == kind(**descriptor.fields()) == pickle.loads(pickle.dumps(descriptor))
    assert hash(descriptor) == hash(kind())
    assert repr(descriptor) == f"{kind.__name__}()"


@every_descriptor
def test_hostile_parameters_and_shapes_fail_validation_or_give_valid_shapes(kind):
    rng = random.Random(kind.__name__)
    for _ in range(120):
        descriptor, shapes = attempt(rng, kind, HOSTILE, [0, 1, 2, 4, OPEN, 2**32 - 1, 2**62])
        if add_layer(descriptor, map(TensorInfo, shapes)) or descriptor.input_count in (None, len(shapes)):
            try:
                results = descriptor.output_shapes(shapes)
            except LayerValidationError:
                continue
            assert len(results) == descriptor.output_count
            assert all(type(size) is int and size >= OPEN for shape in results for size in shape or ()), descriptor


@every_descriptor
def test_opening_a_dimension_only_loses_knowledge(kind):
    rng = random.Random(kind.__name__)
    for _ in range(80):
        descriptor, shapes = attempt(rng, kind, SMALL, [1, 2, 4])
        if descriptor.input_count in (None, len(shapes)):
            try:
                known = descriptor.output_shapes(shapes)
            except LayerValidationError:
                continue
            opened = [tuple(rng.choice([size, OPEN]) for size in shapes[0]), *shapes[1:]]
            for exact, vague in zip(known, descriptor.output_shapes(opened), strict=True):
                assert merge_shapes(exact, vague) == exact


@every_descriptor
def test_what_is_not_refused_runs_quietly_into_new_arrays_of_the_inferred_shape(kind, capsys):
    rng, data = random.Random(kind.__name__), np.random.default_rng(0)
    for _ in range(200):
        descriptor, shapes = attempt(rng, kind, SMALL, [0, 1, 2, 2, 4])
        infos = [each.with_shape(shape) for each in [rng.choice(TYPES)] for shape in shapes]
        if (position := INDEX_OPERANDS.get(kind.layer_type)) is not None:
            infos[position] = infos[position].with_type(rng.choice(["i4", "i8", "u1", "u8"]))
        output = [rng.choice(TYPES)] * max(len(shapes), 4) if rng.random() < 0.3 else None
        layer = add_layer(descriptor, infos)
        layer = (layer and output and add_layer(descriptor, infos, output[: len(layer.outputs)])) or layer
        if layer is None or CpuRef().refusal(layer):
            continue
        inputs = [np.asarray(data.integers(-1, 3, info.shape)).astype(info.dtype) for info in infos]
        before = [array.copy() for array in inputs]
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                results = CpuRef().create_workload(layer)(inputs)
            except InvalidArgumentError:
                continue
        assert all(map(np.array_equal, inputs, before))
        for position, (result, slot) in enumerate(zip(results, layer.outputs, strict=True)):
            assert type(result) is np.ndarray
            assert (result.dtype, result.shape) == (slot.info.dtype, merge_shapes(slot.info.shape, result.shape))
            assert result.flags.c_contiguous and result.flags.writeable  # noqa: PT018
            assert not any(np.shares_memory(result, other) for other in [*inputs, *results[:position]])
