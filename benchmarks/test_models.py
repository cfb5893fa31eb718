"""Whole models: a call, and loading."""

from functools import cache

import numpy as np
import pytest

import armnn_py as ann
from armnn_py.backends.threads import default_thread_count
from armnn_py.cli.inputs import random_inputs
from benchmarks.models import BUILDERS


@cache
def content(name):
    return BUILDERS[name]()


@pytest.mark.benchmark(group="models")
@pytest.mark.parametrize("threads", sorted({1, default_thread_count()}))
@pytest.mark.parametrize("name", BUILDERS)
def test_run(benchmark, name, threads):
    network = ann.read_network(content(name))
    (result,) = benchmark(ann.load(network, threads=threads).run, random_inputs(network))
    assert np.isfinite(result).all()


@pytest.mark.benchmark(group="load")
@pytest.mark.parametrize("name", BUILDERS)
def test_load(benchmark, name):
    assert benchmark(ann.load, content(name)).fallbacks == ()
