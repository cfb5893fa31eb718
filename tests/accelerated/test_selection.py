import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import armnn_py as ann
from tests.support.accelerated import check_against_reference, random_values
from tests.support.tensors import one_layer, shapes, types


@given(st.data(), shapes(1, 3), types(), st.booleans())
def test_top_k(data, shape, info, largest):
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    descriptor = ann.TopKDescriptor(data.draw(st.integers(1, shape[axis])), axis, largest)
    check_against_reference(one_layer(descriptor, info.with_shape(shape)), steps=0, tolerance=1e-30)


@pytest.mark.parametrize("largest", [True, False])
def test_top_k_keeps_equals_in_order_and_ranks_nan_highest(largest):
    values = np.tile(np.float32([0, -0.0, np.nan, np.inf, -np.inf, -np.nan, 1, -1]), 80)
    check_against_reference(one_layer(ann.TopKDescriptor(600, 0, largest), ann.TensorInfo(values.shape)), [values])


@given(st.sampled_from([1, 7, 100]), st.integers(100, 1200), st.booleans(), st.integers(0, 99))
def test_top_k_of_long_rows_with_ties_and_a_few_odd_values(k, length, largest, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(-40, 40, (3, length)).astype(np.float32)
    values.flat[rng.integers(values.size, size=8)] = np.nan, np.nan, np.inf, -np.inf, -0.0, 1e-45, -1e-45, 99
    values[2] = np.sort(values[2])
    network = one_layer(ann.TopKDescriptor(k, 1, largest), ann.TensorInfo(values.shape))
    check_against_reference(network, [values], tolerance=1e-30)


@pytest.mark.parametrize("regular", [False, True])
@given(data=st.data(), info=types(), count=st.sampled_from([1, 6, 150]), classes=st.sampled_from([1, 3, 20]))
def test_detection_post_process(regular, data, info, count, classes):
    limits = [data.draw(st.sampled_from(each)) for each in ([1, 10, 40], [1, 2, 4], [0, 2, 100])]
    thresholds = [data.draw(st.sampled_from(each)) for each in ([-10.0, 0.5, 10.0], [0.1, 0.6])]
    descriptor = ann.DetectionPostProcessDescriptor(*limits, *thresholds, classes, regular, 10, 9, 5, 6)
    encodings = info.with_shape((1, count, data.draw(st.sampled_from([4, 7]))))
    scores = info.with_shape((1, count, classes + data.draw(st.integers(0, 1))))
    anchors = np.random.default_rng(0).uniform(0.2, 1, (count, 4)).astype(np.float32)
    check_against_reference(one_layer(descriptor, encodings, scores, anchors), tolerance=1e-6)


@pytest.mark.parametrize("regular", [False, True])
def test_detection_passes_over_nan_scores_and_keeps_empty_boxes(regular):
    infos = [ann.TensorInfo(shape) for shape in ((1, 30, 4), (1, 30, 3), (30, 4))]
    encodings, scores, anchors = (np.abs(random_values(info, np.random.default_rng(1))) for info in infos)
    scores[0, ::4, 1], anchors[::3, 2:] = np.nan, 0
    descriptor = ann.DetectionPostProcessDescriptor(25, 1, 20, 0.1, 0.3, 3, regular, 10, 10, 5, 5)
    check_against_reference(one_layer(descriptor, *infos), [encodings, scores, anchors], tolerance=1e-6)


PLAIN = st.sampled_from("? i1 u1 i2 i4 i8 u8 f2 f8".split()).map(lambda name: ann.TensorInfo(None, name))  # noqa: SIM905


@given(shapes(1, 4), types() | PLAIN, st.sampled_from([0.0, 0.1, 0.9]), st.sampled_from([1, 7, 300]))
def test_non_zero(shape, info, share, count):
    info, random = info.with_shape(shape), np.random.default_rng(0)
    values = np.where(random.random(shape) < share, random_values(info, random), info.quantize(0))
    for descriptor in (ann.CountNonZeroDescriptor(), ann.NonZeroDescriptor(count)):
        check_against_reference(one_layer(descriptor, info), [values])


def test_non_zero_counts_nan_denormals_and_lone_sign_bits_but_not_minus_zero():
    for values in (np.float32([-0.0, np.nan, 1e-45, 0, -np.inf]), np.int8([0, -128, 1, 0, 64])):
        model = ann.load(one_layer(ann.NonZeroDescriptor(), ann.TensorInfo((5,), values.dtype)), backends="CpuAcc")
        assert model.run(values)[0].tolist() == [[1, 2, 4]]


@given(st.data(), st.sampled_from([1, 9, 200]), st.booleans(), st.booleans(), st.sampled_from([0.0, 0.0, 0.3]))
def test_padded_suppression(data, count, has_centres, drops_at_threshold, sigma):
    choices = ([-1, 3, 70], [-1, 2, 2**40], [0.0, 0.25, 0.5, 1.0], [-np.inf, 0.2, 0.9], [0, 1, 2])
    capacity, limit, iou, least, seed = (data.draw(st.sampled_from(each)) for each in choices)
    random = np.random.default_rng(seed)
    boxes, scores = random.integers(0, 9, (2, count, 4)).astype("f4"), random.random((2, 3, count), "f4")
    if not sigma:  # where rounding cannot reorder the boxes, there are ties and NaN too
        scores, scores[:, 0, ::7], boxes[:, ::11, seed] = scores.round(1), np.nan, np.nan
    descriptor = ann.PaddedSuppressionDescriptor(capacity, has_centres, drops_at_threshold, sigma)
    infos = ann.TensorInfo(boxes.shape), ann.TensorInfo(scores.shape)
    network = one_layer(descriptor, *infos, np.array(limit), np.array(iou, "f4"), np.array(least, "f4"))
    check_against_reference(network, [boxes, scores], tolerance=1e-5)
