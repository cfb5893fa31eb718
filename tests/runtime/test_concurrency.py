import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.runtime import specialization
from tests.support.small_networks import accumulator, mobilenet, noise, on_each_backend


@pytest.fixture
def restless_interpreter():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.usefixtures("restless_interpreter")
@pytest.mark.parametrize(("model_count", "is_open"), [(1, False), (3, False), (1, True)])
def test_eight_threads_give_the_serial_results(model_count, is_open, monkeypatch):
    monkeypatch.setattr(specialization, "MAX_VARIANTS", 3)
    images = [noise(1, 16 + is_open * (index % 4), 16, 3, seed=index) for index in range(48)]
    network = mobilenet((1, -1 if is_open else 16, 16, 3))
    serial = ann.load(network, threads=1)
    with ThreadPoolExecutor(8) as pool:
        models = list(pool.map(lambda _: ann.load(network, threads=2), range(model_count)))
        results = list(pool.map(lambda index: models[index % model_count].run(images[index]), range(len(images))))
    np.testing.assert_allclose(results, [serial.run(image) for image in images], atol=1e-6)


@on_each_backend
@pytest.mark.usefixtures("restless_interpreter")
def test_calls_on_a_model_with_state_take_turns(backends):
    model = ann.load(accumulator(), backends=backends)
    with ThreadPoolExecutor(8) as pool:
        totals = pool.map(lambda _: model.run(np.ones(4, np.float32))[0][0], range(400))
    assert sorted(totals) == list(range(1, 401))


def test_a_python_thread_advances_during_a_run():
    model, image = ann.load(mobilenet((1, 128, 128, 3), 32), threads=1), noise(1, 128, 128, 3)
    woken, has_run = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: (woken.wait(), has_run.set()))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a run can hand the interpreter over
    try:
        woken.set()
        assert any(model.run(image) and has_run.is_set() for _ in range(500))
    finally:
        sys.setswitchinterval(interval)
        other.join()
