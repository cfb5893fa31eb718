"""The arrays that a command feeds a model: read from files, or seeded at random."""

from __future__ import annotations

import os
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from armnn_py.cli.images import Scaling, read_image
from armnn_py.cli.loading import input_shapes, settled_shapes
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array, Network, Shape, TensorInfo
from armnn_py.graph.tensor import fits
from armnn_py.limits import limits
from armnn_py.optimizer.input_shapes import default_shape

_NPY, _ZIP = b"\x93NUMPY", b"PK"


class Sample(NamedTuple):
    """An array for each input, and in words how each was made."""

    arrays: list[Array]
    notes: list[str]


class InputReader:
    """Files are told by their content, not by their names."""

    def __init__(self, network: Network, args: Namespace) -> None:
        self._network, self._names = network, [layer.name for layer in network.inputs]
        self._shapes = input_shapes(network, args)
        infos = [layer.output.info for layer in network.inputs]
        self._infos = [info.with_shape(shape or info.shape) for info, shape in zip(infos, self._shapes, strict=True)]
        self._scaling, self._quantize = Scaling(args.mean, args.std, args.bgr), args.quantize

    def read(self, paths: Sequence[Path]) -> Sample:
        """From a file for each input, in order, or from one .npz file for all."""
        if len(paths) == 1 and _signature(paths[0]).startswith(_ZIP):
            with blaming(paths[0]):
                arrays = self._in_order(_read_arrays(paths[0]))
                return Sample([self._fitted(array, index) for index, array in enumerate(arrays)], [])
        if len(paths) != len(self._infos):
            raise InvalidArgumentError(
                f"the model has {len(self._infos)} input(s) but got {len(paths)} file(s): "
                f"give a file for each, or one .npz file, with {self._listing()}"
            )
        sample = Sample([], [])
        for index, path in enumerate(paths):
            with blaming(path):
                if _signature(path).startswith((_NPY, _ZIP)):
                    sample.arrays.append(self._fitted(_sole(_read_arrays(path)), index))
                else:
                    array, steps = read_image(path, self._infos[index], self._scaling)
                    sample.arrays.append(array)
                    sample.notes.append(f"{path}: {steps}")
        return sample

    def read_or_invent(self, paths: Sequence[Path]) -> Sample:
        if paths:
            return self.read(paths)
        arrays = random_inputs(self._network, settled_shapes(self._network, self._shapes))
        forms = ", ".join(str(TensorInfo(array.shape, array.dtype)) for array in arrays)
        return Sample(arrays, [f"inputs: seeded random {forms}"])

    def _in_order(self, arrays: dict[str, Array]) -> list[Array]:
        if len(set(self._names)) == len(self._names) and arrays.keys() >= set(self._names):
            return [arrays[name] for name in self._names]
        numbered = {int(match[1]): arrays[key] for key in arrays if (match := re.fullmatch(r"(?:arr_|in)(\d+)", key))}
        if sorted(numbered) == list(range(len(self._names))):
            return [numbered[index] for index in sorted(numbered)]
        if len(arrays) == len(self._names) == 1:
            return list(arrays.values())
        raise InvalidArgumentError(f"it holds {', '.join(map(repr, arrays)) or 'nothing'}, not {self._listing()}")

    def _fitted(self, array: Array, index: int) -> Array:
        """The array as the input takes it. A refusal names flags, where the model's own would name Python."""
        info = self._infos[index]
        if info.shape and not fits(array.shape, info.shape) and fits((1, *array.shape), info.shape):
            array = array[None]
        mismatch = f"input {self._names[index]!r} must be {info}, but this is {array.dtype}{list(array.shape)}"
        if self._shapes[index] and not fits(array.shape, info.shape):
            raise InvalidArgumentError(f"by --input-shape, {mismatch}")
        if info.quantization and array.dtype.kind == "f" and fits(array.shape, info.shape):
            if not self._quantize:
                raise InvalidArgumentError(f"{mismatch}: if these are real values, add --quantize")
            return info.quantize(array)
        return array

    def _listing(self) -> str:
        return ", ".join(f"{name!r} {info}" for name, info in zip(self._names, self._infos, strict=True)) or "nothing"


def random_inputs(network: Network, shapes: Sequence[Shape | None] = ()) -> list[Array]:
    """Seeded floats in -1..1, 8-bit or quantised values of any size, and ones for what may be an index or a mask."""
    random, arrays = np.random.default_rng(0), []
    for index, layer in enumerate(network.inputs):
        info, shape = layer.output.info, (shapes[index] if index < len(shapes) else None) or default_shape(layer)
        limits.check_tensor(shape, info.dtype.itemsize, f"input {layer.name!r}")
        if info.dtype.kind in "fc":
            array = random.uniform(-1, 1, shape)
        elif info.dtype.kind != "b" and (info.quantization or info.dtype.itemsize == 1):
            array = random.integers(np.iinfo(info.dtype).min, np.iinfo(info.dtype).max, shape, info.dtype, True)
        else:
            array = np.ones(shape)
        arrays.append(np.asarray(array, info.dtype))
    return arrays


def find_files(root: Path, results: Path | None = None) -> Iterator[tuple[Path, Path]]:
    """Each file and its name within `root`, leaving out hidden ones and the folder that results go to."""
    if not root.is_dir():
        yield root, Path(root.name)
        return
    unreadable: list[OSError] = []
    skipped = results and os.path.realpath(results)
    for folder, folders, names in os.walk(root, onerror=unreadable.append):
        wanted = [name for name in folders if os.path.realpath(Path(folder, name)) != skipped]
        folders[:] = sorted(name for name in wanted if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith(".")):
            yield Path(folder, name), Path(folder, name).relative_to(root)
    for error in unreadable:  # trying to read it puts it in the report
        yield Path(error.filename), Path(error.filename).relative_to(root)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InvalidArgumentError as error:
        raise type(error)(f"{path}: {error}") from None


def _signature(path: Path) -> bytes:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InvalidArgumentError("an input must be an ordinary file, not a pipe or a device")
    with path.open("rb") as file:
        return file.read(len(_NPY))


def _read_arrays(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file:
            content = np.load(file, allow_pickle=False)
            arrays = {"": content} if isinstance(content, np.ndarray) else dict(content)
    except Exception as error:  # numpy, zipfile and zlib each have their own
        raise InvalidArgumentError(f"this numpy file is damaged or holds no plain numbers: {error}") from None
    return {name: array for name, array in arrays.items() if isinstance(array, np.ndarray)}


def _sole(arrays: dict[str, Array]) -> Array:
    if len(arrays) != 1:
        raise InvalidArgumentError(f"it stands for one input, but holds {len(arrays)} arrays")
    return next(iter(arrays.values()))
