"""One-operator TFLite models with seeded random shapes, attributes and quantisation, checked against LiteRT."""

import os
import zlib

import numpy as np
import pytest

import armnn_py as ann
from tests.support.litert import assert_agree, invoke, litert_interpreter
from tests.support.tflite import ModelBuilder, quantization_for

FLOAT = ("float32",)
FLOAT_OR_8_BIT = ("float32", "int8", "uint8")
QUANTISABLE = (*FLOAT_OR_8_BIT, "int16")
MOVABLE = (*FLOAT_OR_8_BIT, "int32", "int64")

_EXAMPLES = max(int(os.environ.get("ARMNN_PY_TEST_EXAMPLES", "25")) // 8, 1)


class Case(ModelBuilder):
    """A builder that also draws the inputs' values. Tensors are of `dtype` unless they say otherwise."""

    def __init__(self, dtype, seed):
        super().__init__()
        self.dtype, self.random, self.arrays, self.quantizations = dtype, np.random.default_rng(seed), [], {}
        self.steps = int(dtype in ("int8", "uint8", "int16"))
        self.tolerance, self.kernels, self.calls = 1e-4, "BUILTIN_REF", 1

    def integer(self, low, high):
        return int(self.random.integers(low, high, endpoint=True))

    def choice(self, *options):
        return options[self.random.integers(len(options))]

    def flag(self):
        return self.choice(False, True)

    def shape(self, low_rank=1, high_rank=4, largest=5):
        return [self.integer(1, largest) for _ in range(self.integer(low_rank, high_rank))]

    def axis(self, rank):
        return self.integer(-rank, rank - 1)

    def quantization(self, low, high, dtype=None):
        return quantization_for(
            dtype or self.dtype, low * self.random.uniform(1, 1.5), high * self.random.uniform(1, 1.5)
        )

    def data(self, shape, low=-3, high=3, dtype=None, like=None):
        """An input of real values in [low, high], quantised at random or as the tensor `like`."""
        dtype = dtype or self.dtype
        quantization = self.quantization(min(low, 0), high, dtype) if like is None else self.quantizations[like]
        values = self.random.uniform(low, high, shape)
        return self.given(
            values > 0 if dtype == "bool" else ann.TensorInfo(None, dtype, quantization).quantize(values), quantization
        )

    def given(self, array, quantization=None):
        self.arrays.append(np.array(array))
        index = self.input(self.arrays[-1].shape, self.arrays[-1].dtype, quantization)
        self.quantizations[index] = quantization
        return index

    def operand(self, values, dtype="int32"):
        """A value that decides a shape: sometimes a constant, and sometimes known only when the model runs."""
        array = np.array(values, dtype)
        return self.given(array) if self.integer(0, 2) == 0 else self.constant(array)

    def result(self, low=-3, high=3, dtype=None):
        return [self.tensor(dtype=dtype or self.dtype, quantization=self.quantization(low, high, dtype))]

    def like(self, index, count=1):
        return [self.tensor(dtype=self.dtype, quantization=self.quantizations[index]) for _ in range(count)]

    def check(self):
        model = self.finish(*self.graph["operators"][-1]["outputs"])
        interpreter = litert_interpreter(model, self.kernels)
        expected = [invoke(interpreter, self.arrays) for _ in range(self.calls)]
        for choice, slack in (({"backends": ("CpuRef",)}, 0), ({}, min(self.steps, 1))):
            loaded = ann.load(model, threads=1, **choice)
            for wanted in expected:
                assert_agree(loaded.run(self.arrays), wanted, steps=self.steps + slack, tolerance=self.tolerance)


def differential(dtypes, *names):
    """Makes a test of `build(case)`, or of `build(case, name)` for each name, whose last operator gives the outputs."""

    choices = [(name,) for name in names] or [()]

    def decorate(build):
        @pytest.mark.parametrize("dtype", dtypes)
        @pytest.mark.parametrize("arguments", choices, ids=lambda each: "".join(each))
        def test(dtype, arguments):
            for example in range(_EXAMPLES):
                case = Case(dtype, zlib.crc32(repr((build.__name__, arguments, dtype, example)).encode()))
                build(case, *arguments)
                case.check()

        test.variants = [(build, arguments, dtypes) for arguments in choices]
        return test

    return decorate
