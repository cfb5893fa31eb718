"""A model's results, summarised for a reader or saved whole."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from armnn_py.atomic import write_atomically
from armnn_py.cli.console import Console
from armnn_py.cli.labels import Labels
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.runtime.arguments import Binding

_MOST_VALUES = 64  # beyond which an output is only summarised
_MOST_ROWS = 16


class Summarizer:
    """Ranks an output as class scores if the labels fit it, or if it is the model's only one and a row of numbers."""

    def __init__(
        self, outputs: Sequence[Binding], labels: Labels | None, top: int, remark: Callable[[str], None]
    ) -> None:
        self._outputs, self._labels, self._top, self._remark = outputs, labels, top, remark
        self._names: dict[int, list[str] | None] = {}

    def summarize(self, arrays: Sequence[Array], *, labels_must_fit: bool) -> list[dict[str, Any]]:
        summaries = [self._summary(binding, array) for binding, array in zip(self._outputs, arrays, strict=True)]
        counts = [rows.shape[1] for array in arrays if (rows := _score_rows(array)) is not None]
        if self._labels and labels_must_fit and not any(map(self._names_for, counts)):
            shapes = ", ".join(str(list(array.shape)) for array in arrays)
            found = f"no output is a row of that many class scores: their shapes are {shapes}"
            if len(counts) == len(arrays) == 1:
                found = f"the model has {counts[0]} classes"
            raise InvalidArgumentError(f"{self._labels.origin} has {len(self._labels)} labels, but {found}")
        return summaries

    def _summary(self, binding: Binding, array: Array) -> dict[str, Any]:
        real = binding.dequantize(array) if binding.quantization else array
        summary: dict[str, Any] = {"name": binding.name, "dtype": array.dtype.name, "shape": list(array.shape)}
        if real.size <= _MOST_VALUES:
            summary["values"] = real.tolist()
        if real.size and real.dtype.kind != "c":
            with np.errstate(all="ignore"):
                summary |= {"min": real.min().item(), "max": real.max().item(), "mean": real.mean(dtype=float).item()}
        if (rows := _score_rows(real)) is not None:
            names = self._names_for(rows.shape[1])
            if names or (len(self._outputs) == 1 and real.dtype.kind == "f"):
                summary["top"] = [self._ranked(row, names) for row in rows]
        return summary

    def _ranked(self, scores: Array, names: list[str] | None) -> list[dict[str, Any]]:
        best = np.argsort(-scores.astype(np.float64), kind="stable")[: self._top].tolist()
        return [{"class": each, "label": names[each] if names else None, "score": scores[each].item()} for each in best]

    def _names_for(self, count: int) -> list[str] | None:
        if self._labels and count not in self._names:
            self._names[count], remark = self._labels.for_classes(count) or (None, "")
            if remark:
                self._remark(f"{self._labels.origin}: {remark}")
        return self._names.get(count)


def _score_rows(array: Array) -> Array | None:
    """The array as [batch, classes], if it has no other size but 1."""
    batch, *others = array.shape if array.ndim > 1 else (1, array.size)
    is_rows = 0 < batch < array.size and array.size // batch in others
    return array.reshape(batch, -1) if is_rows and array.dtype.kind in "fiu" else None


def show(summary: dict[str, Any], console: Console) -> None:
    console.line(f"output {summary['name']!r}: {summary['dtype']}{summary['shape']}")
    rankings = summary.get("top", ())
    for position, ranking in enumerate(rankings[:_MOST_ROWS]):
        if len(rankings) > 1:
            console.line(f"item {position} of {len(rankings)}")
        rows = [(f"{each['score']:.4f}", each["class"], each["label"] or "") for each in ranking]
        console.table((">score", ">class", "label" if ranking[0]["label"] is not None else ""), rows)
    if not rankings and "values" in summary:
        values = np.ravel(summary["values"]).tolist()
        console.line("  " + " ".join(f"{value:.5g}" if isinstance(value, float) else str(value) for value in values))
    elif not rankings and "mean" in summary:
        console.line(f"  min {summary['min']:.5g}, max {summary['max']:.5g}, mean {summary['mean']:.5g}")


def save(path: Path, outputs: Sequence[Binding], arrays: Sequence[Array], *, dequantize: bool) -> None:
    """A .npz file by output name. If any name is shared, empty or unsafe to unzip, all are `output_N`."""
    names = [binding.name for binding in outputs]
    if len(set(names)) < len(names) or not all(map(_is_safe_member, names)):
        names = [f"output_{index}" for index in range(len(names))]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:  # np.savez would take some names for its own arguments
        for name, binding, array in zip(names, outputs, arrays, strict=True):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, binding.dequantize(array) if dequantize and binding.quantization else array)
    write_atomically(path, content.getvalue())


def _is_safe_member(name: str) -> bool:
    return name.isprintable() and len(name) < 4096 and "\\" not in name and not {"", ".."} & set(name.split("/"))
