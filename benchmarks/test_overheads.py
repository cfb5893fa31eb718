"""What an application pays besides arithmetic. Each fails past the bound that the project holds itself to."""

import itertools
import subprocess
import sys
import time
import timeit

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.cli.inputs import random_inputs
from benchmarks.architectures import mobilenet_v2
from benchmarks.tflite_graph import TfliteGraph

pytestmark = pytest.mark.benchmark(group="overheads")


def best_seconds(function):
    """For the other side of a ratio, since a test has only one benchmark."""
    return min(timeit.repeat(function, number=1, repeat=5))


def python(program, *arguments):
    return subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)


def chain(length):
    network = ann.Network()
    x = network.add_input(ann.TensorInfo((1, 16)))
    for _ in range(length):
        x = network.add(ann.FullyConnectedDescriptor(), x, np.eye(16, dtype=np.float32))
    network.add_output(x)
    return network


@pytest.fixture(scope="module")
def open_batch():
    return mobilenet_v2(TfliteGraph("int8"), size=96, batch=-1)


def test_call_path(benchmark):
    ones = np.ones((1, 16), np.float32)
    assert np.array_equal(benchmark(ann.load(chain(1)).run, ones)[0], ones)


def test_call_path_by_name(benchmark):
    model, ones = ann.load(chain(1)), np.ones((1, 16), np.float32)
    assert np.array_equal(benchmark(model.run, {model.inputs[0].name: ones})[0], ones)


def test_call_path_with_out(benchmark):
    ones, out = np.ones((1, 16), np.float32), np.zeros((1, 16), np.float32)
    benchmark(ann.load(chain(1)).run, ones, out)
    assert np.array_equal(out, ones)


def test_import(benchmark):
    program = "import numpy, time; start = time.perf_counter(); import armnn_py; print(time.perf_counter() - start)"
    seconds = []
    benchmark.pedantic(lambda: seconds.append(float(python(program))), rounds=5)
    benchmark.extra_info["seconds_beyond_numpy"] = min(seconds)
    assert min(seconds) < 0.005


def test_start_to_first_result(benchmark, tmp_path):
    (tmp_path / "model").write_bytes(mobilenet_v2(TfliteGraph("int8")))
    program = "import sys, numpy, armnn_py; model = armnn_py.load(sys.argv[1]); "
    program += "print(model.run(numpy.zeros((1, 224, 224, 3), 'int8'))[0].size)"
    assert benchmark.pedantic(python, (program, tmp_path / "model"), rounds=5) == "1000\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_peak_memory(benchmark, tmp_path):
    """Beyond numpy's, in copies of the file. The package, the activations and a huge page or two are in it."""
    size = (tmp_path / "model").write_bytes(mobilenet_v2(TfliteGraph("float32")))
    program = "import sys, numpy; peak = lambda: int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); "
    program += "before = peak(); import armnn_py; "
    program += "armnn_py.load(sys.argv[1]).run(numpy.zeros((1, 224, 224, 3), 'float32')); print(peak() - before)"
    kilobytes = int(benchmark.pedantic(python, (program, tmp_path / "model"), rounds=1))
    benchmark.extra_info["copies_of_the_file"] = copies = kilobytes * 1024 / size
    assert copies < 2.2


def test_idle_cpu(benchmark):
    """Ten calls a second of a model that takes about a millisecond on a laptop. The time shown is the pauses'."""
    network = ann.read_network(mobilenet_v2(TfliteGraph("int8"), size=64))
    model, inputs = ann.load(network), random_inputs(network)
    work = best_seconds(lambda: model.run(inputs)) * model.threads

    def share_of_a_core():
        start = time.process_time()
        for _ in range(20):
            model.run(inputs)
            time.sleep(0.1)
        return (time.process_time() - start) / 2

    benchmark.extra_info["share_of_a_core"] = share = benchmark.pedantic(share_of_a_core, rounds=1)
    assert share < 0.03 * max(1, work / 1e-3)


def test_batch_of_10(benchmark, open_batch):
    model, batch = ann.load(open_batch, threads=1), np.ones((10, 96, 96, 3), np.int8)
    benchmark(model.run, batch)
    benchmark.extra_info["over_batch_of_1"] = ratio = benchmark.stats["min"] / best_seconds(
        lambda: model.run(batch[:1])
    )
    assert ratio <= 11


def test_running_a_chain_of_10000(benchmark):
    ones, short = np.ones((1, 16), np.float32), ann.load(chain(1000))
    benchmark(ann.load(chain(10_000)).run, ones)
    benchmark.extra_info["over_chain_of_1000"] = ratio = benchmark.stats["min"] / best_seconds(lambda: short.run(ones))
    assert ratio <= 11


def test_loading_a_chain_of_10000(benchmark):
    short = chain(1000)
    benchmark.pedantic(ann.load, (chain(10_000),), rounds=2)
    benchmark.extra_info["over_chain_of_1000"] = ratio = benchmark.stats["min"] / best_seconds(lambda: ann.load(short))
    assert ratio <= 12


def test_first_call_at_a_new_shape(benchmark, open_batch):
    model, sizes, extra = ann.load(open_batch, threads=1), itertools.count(2), []

    def first_and_second_call():
        batch = np.ones((next(sizes), 96, 96, 3), np.int8)
        first, second = timeit.repeat(lambda: model.run(batch), number=1, repeat=2)
        extra.append(first - second)

    benchmark.pedantic(first_and_second_call, rounds=5)
    benchmark.extra_info["extra_seconds"] = float(np.median(extra))
    assert np.median(extra) < 0.005
