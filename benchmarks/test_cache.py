"""What the cache saves and costs. Starts are timed in new processes that have numpy, from the page cache."""

import os
import statistics
import subprocess
import sys
import timeit

import pytest

import armnn_py as ann
from armnn_py.cli.inputs import random_inputs
from benchmarks.architectures import mobilenet_v2, resnet18
from benchmarks.downloads import smollm2_file
from benchmarks.tflite_graph import TfliteGraph

pytestmark = pytest.mark.benchmark(group="cache")

# Each prints the seconds to the scores of a first token, and the megabytes that the process alone holds beyond numpy's.
MEASURED = """
import re, sys, time
import numpy as np
def private_megabytes():
    return int(re.search(r"Anonymous:\\s*(\\d+)", open("/proc/self/smaps_rollup").read())[1]) / 1024
tokens, before, began = list(range(1000, 1016)), private_megabytes(), time.perf_counter()
{}
print(time.perf_counter() - began, private_megabytes() - before)
"""
OURS = MEASURED.format("""
import armnn_py
caches = {f"past_key_values.{n}.{kind}": f"present.{n}.{kind}" for n in range(30) for kind in ("key", "value")}
model = armnn_py.load(sys.argv[1], threads=1, state=caches, cache=sys.argv[2])
known = {"input_ids": tokens, "attention_mask": [1] * len(tokens), "position_ids": range(len(tokens))}
model.run([np.array([known[each.name]]) for each in model.inputs])
""")
LLAMA_CPP = MEASURED.format("""
import llama_cpp
llama_cpp.Llama(sys.argv[1], n_ctx=512, n_threads=1, n_threads_batch=1, verbose=False).eval(tokens)
""")

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def measured(program, *arguments):
    return tuple(map(float, subprocess.check_output([sys.executable, "-c", program, *arguments]).split()))


@pytest.fixture(scope="module")
def cached_smollm2(tmp_path_factory):
    measured(OURS, *(arguments := (smollm2_file(), tmp_path_factory.mktemp("cache"))))
    return arguments


@on_linux
def test_smollm2_gives_its_first_token_sooner_than_in_llama_cpp(benchmark, cached_smollm2):
    pytest.importorskip("llama_cpp")
    gguf = os.environ.get("SMOLLM2_GGUF") or pytest.skip("set SMOLLM2_GGUF to a Q4_0 file of SmolLM2-135M")
    rounds = []
    benchmark.pedantic(lambda: rounds.append((measured(OURS, *cached_smollm2), measured(LLAMA_CPP, gguf))), rounds=5)
    ours, theirs = (statistics.median(seconds for seconds, _ in each) for each in zip(*rounds, strict=True))
    benchmark.extra_info.update(seconds=ours, llama_cpp_seconds=theirs)
    assert ours < theirs


@on_linux
def test_a_second_process_shares_smollm2_s_weights(benchmark, cached_smollm2):
    _, benchmark.extra_info["megabytes"] = benchmark.pedantic(measured, (OURS, *cached_smollm2), rounds=1)
    assert benchmark.extra_info["megabytes"] < 30


@pytest.mark.parametrize("architecture", [mobilenet_v2, resnet18])
@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_mapped_weights_are_as_fast(benchmark, tmp_path, architecture, precision):
    content = architecture(TfliteGraph(precision))
    plain, _, mapped = (ann.load(content, threads=1, cache=folder) for folder in ("", tmp_path, tmp_path))
    inputs, ratios = random_inputs(ann.read_network(content)), []

    def race():
        first, second = (min(timeit.repeat(lambda m=m: m.run(inputs), number=1, repeat=3)) for m in (mapped, plain))
        ratios.append(first / second)

    benchmark.pedantic(race, rounds=9)
    benchmark.extra_info["ratio"] = ratio = statistics.median(ratios)
    assert ratio < 1.05
