"""The operators of `ai.onnx.ml` that prepare features, whose axis is the last, and present scores."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from armnn_py.formats.onnx.builder import Builder, Ints, Slot
from armnn_py.formats.onnx.operators.movement import pad
from armnn_py.formats.onnx.operators.normalization import lp_normalization
from armnn_py.formats.onnx.operators.scores import regressor_outline, rows_of
from armnn_py.formats.onnx.registry import operator, same_shape
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.layers.elementwise import ComparisonOperation
from armnn_py.layers.indexing import GatherDescriptor
from armnn_py.layers.reduction import ReduceOperation
from armnn_py.layers.shapes import require, same_size

_NO_CATEGORY = -(2.0**62)
_MOST_ENTRIES_PER_KEY = 16


def _floats_outline(op: Builder) -> Sequence[TensorInfo]:
    return [TensorInfo(None, np.float32)]


def _is_nan(op: Builder, x: Slot) -> Slot:
    return op.compare(ComparisonOperation.NOT_EQUAL, x, x)


def _for_each_feature(x: Slot, values: Array, what: str) -> Array:
    if values.size != 1 and x.info.shape:
        same_size(x.shape[-1], values.size, f"the numbers of features and of {what}")
    return values.reshape(()) if values.size == 1 else values.ravel()


@operator("ai.onnx.ml.Scaler")
def scaler(op: Builder, x: Slot, *, offset: Array, scale: Array) -> Slot:
    real = x if x.info.dtype == np.float64 else op.cast(x, np.float32)
    centred = op.minus(real, _for_each_feature(x, offset, "offsets"))
    return op.cast(op.times(centred, _for_each_feature(x, scale, "scales")), np.float32)


@operator("ai.onnx.ml.Normalizer", outline=_floats_outline)
def normalizer(op: Builder, x: Slot, *, norm: Literal["MAX", "L1", "L2"] = "MAX") -> Slot:
    x = op.cast(x, np.float32)
    if norm != "MAX":
        return lp_normalization(op, x, p=1 if norm == "L1" else 2)
    largest = op.reduce(ReduceOperation.MAX, x, [-1])
    return op.over(x, op.where(op.equal(largest, 0), 1, largest))


@operator("ai.onnx.ml.Binarizer")
def binarizer(op: Builder, x: Slot, *, threshold: float = 0.0) -> Slot:
    real = x if x.info.dtype.kind == "f" else op.cast(x, np.float64)
    return op.cast(op.less(threshold, real), x.info.dtype)


@operator("ai.onnx.ml.Imputer")
def imputer(
    op: Builder,
    x: Slot,
    *,
    imputed_value_floats: Array | None = None,
    imputed_value_int64s: Array | None = None,
    replaced_value_float: float = 0.0,
    replaced_value_int64: int = 0,
) -> Slot:
    is_float = x.info.dtype.kind == "f"
    imputed = imputed_value_floats if is_float else imputed_value_int64s
    replaced = replaced_value_float if is_float else replaced_value_int64
    require(imputed is not None, f"it has no imputed values for {x.info.dtype}")
    is_missing = _is_nan(op, x) if np.isnan(replaced) else op.equal(x, replaced)
    return op.where(is_missing, _for_each_feature(x, np.asarray(imputed), "imputed values"), x)


@operator("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor(op: Builder, x: Slot, indices: Slot) -> Slot:
    rows = op.unsqueeze(x, [0]) if op.rank(x) == 1 else x
    return op.add(GatherDescriptor(-1), rows, op.reshape(indices, [indices.info.size]))


@operator("ai.onnx.ml.FeatureVectorizer", outline=regressor_outline)
def feature_vectorizer(op: Builder, first: Slot, *others: Slot, inputdimensions: Ints) -> Slot:
    """Each input is cut, or padded with zeros, to its stated width."""
    fits = len(inputdimensions) == 1 + len(others) and min(inputdimensions) >= 0
    require(fits, "inputdimensions must give the width of each input")
    parts = []
    for x, width in zip((first, *others), inputdimensions, strict=True):
        rows = op.cast(rows_of(op, op.flatten(x, 1, op.rank(x)) if op.rank(x) > 2 else x), np.float32)
        parts.append(pad(op, rows, (0, 0, 0, width - op.size(rows, 1))))
    return op.concat(parts, 1)


@operator("ai.onnx.ml.OneHotEncoder", outline=_floats_outline)
def one_hot_encoder(op: Builder, x: Slot, *, cats_int64s: Array, zeros: bool = True) -> Slot:
    if x.info.dtype.kind == "f":
        x = op.where(_is_nan(op, x), _NO_CATEGORY, x)
    marks = op.cast(op.equal(op.unsqueeze(op.cast(x, np.int64), [-1]), cats_int64s.ravel()), np.float32)
    if zeros:
        return marks
    # An unknown category must fail the call, as an index out of range does.
    is_unknown = op.cast(op.equal(op.reduce(ReduceOperation.MAX, marks, [-1]), 0), np.int32)
    name = f"{op.name}: a value is not one of the categories"
    return op.times(marks, op.network.add(GatherDescriptor(), op.constant([1], np.float32), is_unknown, name=name))


class _Mapping(TypedDict, total=False):
    default_float: float
    default_int64: int
    default_string: str  # exporters set the defaults of the other types too
    default_tensor: Array
    keys_floats: Array
    keys_int64s: Array
    keys_tensor: Array
    values_floats: Array
    values_int64s: Array
    values_tensor: Array


def _side(mapping: Mapping[str, Any], side: str) -> Array:
    forms = {"floats": np.float32, "int64s": np.int64, "tensor": None}
    given = [np.asarray(mapping[name], dtype) for form, dtype in forms.items() if (name := f"{side}_{form}") in mapping]
    require(len(given) == 1, f"it needs one list of {side}, not {len(given)}")
    return given[0].ravel()


@operator(
    "ai.onnx.ml.LabelEncoder", since=2, outline=lambda op: [TensorInfo(None, _side(op.attributes, "values").dtype)]
)
def label_encoder(op: Builder, x: Slot, **mapping: Unpack[_Mapping]) -> Slot:
    keys, values = _side(mapping, "keys"), _side(mapping, "values")
    require(0 < keys.size == values.size, f"{keys.size} keys do not fit {values.size} values")
    usual = mapping.get("default_float", -0.0) if values.dtype.kind == "f" else mapping.get("default_int64", -1)
    choices = np.append(np.asarray(mapping.get("default_tensor", usual), values.dtype).item(), values)
    return op.add(GatherDescriptor(), op.constant(choices, values.dtype), _place_among(op, x, keys))


def _place_among(op: Builder, x: Slot, keys: Array) -> Slot:
    """Which key each element is, counted from 1, or 0 for none. The last of equal keys counts, and NaN equals NaN."""
    places, low, high = np.arange(1, keys.size + 1), keys.min().item() - 1, keys.max().item() + 1
    if x.info.dtype.kind == keys.dtype.kind == "i" and high - low <= _MOST_ENTRIES_PER_KEY * keys.size:
        table = np.zeros(high - low + 1, np.int32)
        table[keys.astype(np.int64) - low] = places
        offsets = op.minus(op.minimum(op.maximum(op.cast(x, np.int64), low), high), low)
        return op.add(GatherDescriptor(), op.constant(table), offsets)
    matches = op.where(op.equal(op.unsqueeze(x, [-1]), keys), op.constant(places, np.int32), 0)
    found = op.reduce(ReduceOperation.MAX, matches, [-1], keep_dims=False)
    return op.where(_is_nan(op, x), places[np.isnan(keys)][-1], found) if np.isnan(keys).any() else found


@operator("ai.onnx.ml.ZipMap", outline=same_shape)
def zip_map(op: Builder, x: Slot, *, classlabels_int64s: Ints = (), classlabels_strings: tuple[str, ...] = ()) -> Slot:
    """The scores stay an array. `class_labels.py` notes the keys."""
    rows = rows_of(op, x)
    keys = classlabels_strings or classlabels_int64s
    require(rows.shape[1] in (OPEN, len(keys)), f"{len(keys)} labels do not fit {x.info}")
    return rows
