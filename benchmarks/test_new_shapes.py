"""What a size that a model has not seen costs. The models come from Hugging Face, or from the files that are named."""

import itertools
import statistics
import sys
import timeit
from pathlib import Path

import numpy as np
import pytest

import armnn_py as ann
from benchmarks.downloads import minilm_file, smollm2_file

pytestmark = pytest.mark.benchmark(group="new shapes")


@pytest.fixture(scope="module")
def minilm():
    return ann.load(minilm_file(), threads=1)


def sentences(batch, length):
    return [np.ones((batch, length), np.int64)] * 3


def next_token(model, seen):
    """The inputs of a decoder that has seen some tokens."""
    known = {"input_ids": [[1]], "position_ids": [[seen]], "attention_mask": np.ones((1, seen + 1))}
    return [
        np.asarray(known[each.name], each.dtype)
        if each.name in known
        else np.zeros((1, each.shape[1], seen, each.shape[3]), each.dtype)
        for each in model.inputs
    ]


def extra_seconds_of_first_calls(benchmark, model, calls):
    """The median of how much longer the first call at each shape takes than the second, after three to warm up."""
    extras = []

    def call_twice():
        inputs = next(calls)
        first, second = timeit.repeat(lambda: model.run(inputs), number=1, repeat=2)
        extras.append(first - second)

    benchmark.pedantic(call_twice, warmup_rounds=3, rounds=60)
    benchmark.extra_info["extra_seconds"] = extra = statistics.median(extras[3:])
    return extra


def test_a_new_length_for_minilm(benchmark, minilm):
    calls = (sentences(1, length) for length in np.random.default_rng(0).permutation(range(2, 70)))
    assert extra_seconds_of_first_calls(benchmark, minilm, calls) <= 0.2e-3


def test_a_new_length_for_smollm2(benchmark):
    model = ann.load(smollm2_file(), threads=1)
    calls = (next_token(model, seen) for seen in range(1, 100))
    assert extra_seconds_of_first_calls(benchmark, model, calls) <= 1e-3


def resident_megabytes():
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_over_4000_shapes(benchmark):
    """Of a small image model, so that it takes seconds. The largest comes first, to size the working memory."""
    network, weights = ann.Network(), np.random.default_rng(0).standard_normal((8, 3, 3, 8), np.float32)
    x = network.add_input(ann.TensorInfo((-1, -1, -1, 8)))
    for _ in range(20):
        x = network.add(ann.Convolution2dDescriptor(padding="same_upper", data_layout="NHWC"), x, weights / 9)
    network.add_output(network.add(ann.MeanDescriptor((1, 2)), x))
    model = ann.load(network, threads=1)
    shapes = list(itertools.product((2, 1), range(50, 0, -1), range(40, 0, -1), [8]))

    def growth():
        for shape in shapes[::100]:
            model.run(np.ones(shape, np.float32))
        before = resident_megabytes()
        for shape in shapes:
            model.run(np.ones(shape, np.float32))
        return resident_megabytes() - before

    benchmark.extra_info["megabytes"] = grown = benchmark.pedantic(growth, rounds=1)
    assert grown < 2
