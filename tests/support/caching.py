"""Models of each kind that the cache holds, and ways to see what a load did."""

import pickle
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

import armnn_py as ann
from armnn_py.runtime.tracing import Tracer
from tests.support.onnx import floats, parse

ROOT = Path(__file__).parents[2]
X = floats(2, 64)


def dense(seed=0, rows=2, width=64):
    text = f"dense (float[{rows}, 64] x) => (float[{rows}, {width}] y) {{ m = MatMul(x, w)  y = Tanh(m) }}"
    return parse(text, w=floats(64, width, seed=seed)).SerializeToString()


def assert_same_bits(got, wanted):
    assert [(e.dtype, e.shape, e.tobytes()) for e in got] == [(e.dtype, e.shape, e.tobytes()) for e in wanted]


@contextmanager
def compilations():
    """Counts the stages that are compiled, at load or later."""
    with mock.patch.object(Tracer, "_compile", autospec=True, side_effect=Tracer._compile) as spy:
        yield spy


def is_hit(source, cache, inputs=X, **arguments):
    """Whether loading and a call compile nothing. Either way the results must be those without a cache."""
    with compilations() as spy:
        results = ann.load(source, cache=cache, **arguments).run(inputs)
    assert_same_bits(results, ann.load(source, cache="", **arguments).run(inputs))
    return not spy.called


_PROGRAM = """
import pickle, sys
import armnn_py as ann
found = []
for source, arguments, calls in pickle.load(sys.stdin.buffer):
    model = ann.load(source, **arguments)
    found.append([model.run(inputs) for inputs in calls])
    model.inputs, model.outputs, model.metadata, model.fallbacks, model.profile(calls[-1])
pickle.dump((found, list(sys.modules)), sys.stdout.buffer)
"""


def in_new_process(jobs, **options):
    """For each (source, arguments, calls), the results of its calls; and the modules that were imported."""
    command = [sys.executable, "-c", _PROGRAM]
    finished = subprocess.run(command, input=pickle.dumps(jobs), capture_output=True, timeout=300, **options)
    assert (finished.returncode, finished.stderr) == (0, b"")
    return pickle.loads(finished.stdout)


def _int64(value):
    return np.array(value, np.int64)


def kinds():
    """By name: a model's bytes, `load`'s arguments, and some calls."""
    weights = floats(64, 64) / 8
    texts = {
        "open": """g (float[b, 3, h, w] x) => (float[b, 8, h, w] y) {
            c = Conv<pads = [1, 1, 1, 1]>(x, k)  y = Relu(c) }""",
        "sliced": """g (float[n, 64] x) => (float[n, 64] y) {
            size = Shape<end = 1>(x)  end = Add(size, size)  rows = Slice(w, size, end)  y = Add(x, rows) }""",
        "stages": """g (float[40] x) => (float[1, n] y) {
            above = Greater(x, zero)  at = NonZero(above)  y = Gather(x, at) }""",
        "reference": """g (float[n] x) => (float[m] y) { r = Round(x)  u = Unique(r)  y = Neg(u) }""",
        "loop": """g (float[2, 64] x, int64 turns) => (float[2, 64] y, float[n, 2, 64] all) {
            y, all = Loop<body = step (int64 i, bool go, float[2, 64] a)
                => (bool more, float[2, 64] b, float[2, 64] c) {
                m = MatMul(a, w)  b = Tanh(m)  c = Neg(b)  more = Identity(go) }>(turns, "", x) }""",
        "branch": """g (float[2, 64] x) => (float[2, 64] y) { s = ReduceSum<keepdims = 0>(x)  above = Greater(s, zero)
            y = If(above) <then_branch = a () => (float[2, 64] p) { p = MatMul(x, w) },
                           else_branch = b () => (float[2, 64] q) { q = Sin(x) }> }""",
        "state": """g (float[1, n, 64] x, float[1, p, 64] past) => (float[1, 1, 64] y, float[1, t, 64] present) {
            m = MatMul(x, w)  present = Concat<axis = 1>(past, m)  y = ReduceMax(present, one) }""",
    }
    calls = {
        "open": [floats(1, 3, 9, 12), floats(2, 3, 20, 7), floats(1, 3, 10, 13)],
        "sliced": [floats(5, 64), floats(11, 64)],
        "stages": [floats(40, seed=1), floats(40, seed=2), -abs(floats(40))],
        "reference": [5 * floats(9), 5 * floats(30)],
        "loop": [[X, _int64(30)], [X, _int64(0)], [X, _int64(1)]],
        "branch": [abs(X), -abs(X)],
        "state": [floats(1, 5, 64), floats(1, 1, 64, seed=1), floats(1, 1, 64, seed=2), floats(1, 1, 64, seed=3)],
    }
    constants = {"w": weights, "k": floats(8, 3, 3, 3), "zero": np.float32(0), "one": _int64([1])}
    found = {"fixed": (dense(), {}, [X]), "released": (dense(width=40_000, rows="n"), {}, [X, X[:1]])}
    for name, text in texts.items():
        arguments = {"state": {"past": "present"}} if name == "state" else {}
        found[name] = (parse(text, **constants).SerializeToString(), arguments, calls[name])
    return found
