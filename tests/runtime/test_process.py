"""What a Model does to the process around it. Each test is a program of its own, which must print only what it says."""

import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import gc, os, signal, sys, threading, time
import numpy as np
import armnn_py as ann
from tests.support.small_networks import *
from tests.support.toy_backends import Picky

image = noise(1, 64, 64, 3)
network = mobilenet(image.shape, 16)

def in_child(check):
    if (child := os.fork()) == 0:
        signal.alarm(60)
        os._exit(0 if check() else 1)
    return os.waitpid(child, 0)[1] == 0

def megabytes(column=1):
    with open("/proc/self/statm") as file:
        return int(file.read().split()[column]) * os.sysconf("SC_PAGESIZE") / 2**20
"""

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def output_of(program):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + textwrap.dedent(program)]
    finished = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=600)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout.split()


def test_loading_and_running_are_silent_and_exit_does_not_wait_for_workers():
    program = """
        ann.load(network, backends="CpuRef").run(image * np.inf)
        model = ann.load(network, threads=4)
        model.run(np.full(image.shape, 1e300))
        def run_forever():
            while True:
                model.run(image)
        threading.Thread(target=run_forever, daemon=True).start()
        model.run(image)
    """
    assert output_of(program) == []


def test_fork_before_after_and_during_use():
    program = """
        expected = ann.load(network, threads=1).run(image)
        model = ann.load(network, threads=3)
        def agrees():
            return np.allclose(model.run(image), expected, atol=1e-6)
        print(in_child(agrees), agrees(), in_child(lambda: agrees() and in_child(agrees)))
        stop = threading.Event()
        def keep_running():
            while not stop.is_set():
                assert agrees()
        threading.Thread(target=keep_running).start()
        print(all(in_child(agrees) for _ in range(10)))
        stop.set()
    """
    assert output_of(program) == ["True"] * 4


def test_a_child_finds_no_lock_held_and_the_collector_on():
    program = """
        entered, leave = threading.Event(), threading.Event()
        def stall_once(view):
            if not entered.is_set():
                entered.set()
                leave.wait()
            return ann.OptimizationViews(untouched=[view])
        model = ann.load(accumulator((-1,)), backends=[Picky(answer=stall_once)])
        threading.Thread(target=model.run, args=[np.float32([1])]).start()
        entered.wait()
        print(in_child(lambda: model.run(np.float32([5]))[0] == 5 and gc.isenabled()))
        leave.set()
    """
    assert output_of(program) == ["True"]


def test_a_spawned_process_takes_a_pickled_model():
    program = """
        import multiprocessing
        model = ann.load(network, threads=2)
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(np.array_equal(pool.apply(model.run, [image]), model.run(image)))
    """
    assert output_of(program) == ["True"]


def test_ctrl_c_stops_a_long_run_and_the_model_goes_on():
    program = """
        from armnn_py.runtime.program import Program
        network = ann.Network()
        x, identity = network.add_input(ann.TensorInfo((-1, 1024))), network.add_constant(np.eye(1024, dtype="f"))
        for _ in range(400):
            x = network.add(RELU, network.add(ann.FullyConnectedDescriptor(), x, identity))
        network.add_output(x)
        model, out = ann.load(network, threads=2), np.full((1024, 1024), -1, np.float32)
        def interrupt_once_running():
            while sys._current_frames()[threading.main_thread().ident].f_code is not Program.run.__code__:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt_once_running).start()
        try:
            model.run(np.ones_like(out), out=out)
        except KeyboardInterrupt:
            print((out == -1).all(), (model.run(np.ones((1, 1024)))[0] == 1).all())
    """
    assert output_of(program) == ["True", "True"]


@on_linux
def test_workers_sleep_between_calls():
    program = """
        def other_threads_sleep():
            others = [task for task in os.listdir("/proc/self/task") if int(task) != os.getpid()]
            return all(") S " in open(f"/proc/self/task/{task}/stat").read() for task in others)
        model = ann.load(network, threads=3)
        model.run(image)
        print(any(time.sleep(0.05) or other_threads_sleep() for _ in range(200)))
    """
    assert output_of(program) == ["True"]


@on_linux
def test_the_thread_count_is_what_was_asked_for():
    program = """
        before = len(os.listdir("/proc/self/task"))
        for count in (1, 2, 3):
            options = ann.OptimizerOptions(model_options=[ann.BackendOptions("CpuAcc", {"NumberOfThreads": count})])
            ann.load(network, options=options).run(image)
            print(len(os.listdir("/proc/self/task")) - before + 1)
    """
    assert output_of(program) == ["1", "2", "3"]


@on_linux
def test_calls_loads_and_new_shapes_leak_nothing():
    program = """
        def growth(action, count):
            for index in range(count // 10):
                action(index)
            before = megabytes()
            for index in range(count // 10, count):
                action(index)
            return megabytes() - before
        tiny, small, x = one_layer(), mobilenet(channels=128, blocks=0), noise(2, 3)
        model, open_model = ann.load(tiny), ann.load(mobilenet((1, -1, 8, 3), blocks=0))
        references = sys.getrefcount(x)
        print(growth(lambda _: model.run(x), 100_000) < 1, growth(lambda _: model.run(x, out=x), 10_000) < 1)
        print(sys.getrefcount(x) == references, growth(lambda _: ann.load(small), 1000) < 3)
        print(growth(lambda index: open_model.run(noise(1, index + 1, 8, 3)), 500) < 10)
    """
    assert output_of(program) == ["True"] * 5


@on_linux
def test_running_out_of_memory_is_an_error_that_the_model_survives():
    program = """
        import resource
        network = ann.Network()
        column, row = (network.add_input(ann.TensorInfo(shape)) for shape in ((-1, 1), (1, -1)))
        network.add_output(network.add(ann.MeanDescriptor(), network.add(ADD, column, row)))
        models = [ann.load(network, backends=backends, threads=1) for backends in ("CpuRef", ("CpuAcc", "CpuRef"))]
        resource.setrlimit(resource.RLIMIT_AS, (int(megabytes(0) + 400) << 20, resource.RLIM_INFINITY))
        for model in models:
            try:
                model.run([noise(16_000, 1), noise(1, 16_000)])
            except ann.OutOfMemoryError as error:
                print(isinstance(error, MemoryError), model.run([[[1.0]], [[2.0]]])[0].item() == 3)
    """
    assert output_of(program) == ["True"] * 4
