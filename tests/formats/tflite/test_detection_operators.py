import numpy as np
import pytest
from flatbuffers import flexbuffers

import armnn_py as ann
from armnn_py.formats.flatbuffer.flexbuffer import read_flexbuffer_map
from tests.support.tflite_case import FLOAT, Case, differential


def post_process(case, **changes):
    count, classes = case.integer(20, 60), case.integer(1, 4)
    options = {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": classes}
    options |= {"use_regular_nms": case.flag(), "detections_per_class": 4, "_output_quantized": True}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": case.random.uniform(0.3, 0.7)}
    options |= {"x_scale": 10.0, "y_scale": 9.0, "w_scale": 5.0, "h_scale": 4.0}
    anchors = case.constant(np.float32(case.random.uniform([0, 0, 0.1, 0.1], [1, 1, 0.4, 0.4], (count, 4))))
    inputs = [case.data([1, count, 4]), case.data([1, count, classes + 1], 0, 1), anchors]
    outputs, custom = [case.tensor() for _ in range(4)], bytes(flexbuffers.Dumps(options | changes))
    case.operator("TFLite_Detection_PostProcess", inputs, outputs, custom=custom)


@differential(FLOAT)
def test_detection_post_process(case):
    case.kernels = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"
    post_process(case, max_detections=3)


def test_a_custom_option_that_we_lack_is_refused():
    post_process(case := Case("float32", 0), soft_nms_sigma=0.5)
    with pytest.raises(ann.UnsupportedError, match="unknown option 'soft_nms_sigma'"):
        ann.read_network(case.finish())


@differential(FLOAT, "NON_MAX_SUPPRESSION_V4", "NON_MAX_SUPPRESSION_V5")
def test_non_max_suppression(case, name):
    limits = [
        case.constant(case.integer(1, 25)),
        case.constant(case.choice(0.3, 1.0)),
        case.given(np.float32(case.choice(0.2, 0.9, 2))),
    ]
    inputs, outputs = [case.data([20, 4], 0, 1), case.data([20], 0, 1), *limits], case.result(dtype="int32")
    if name.endswith("5"):
        inputs, outputs = [*inputs, case.constant(case.choice(0.0, 0.1, 0.5))], outputs + case.result()
    case.operator(name, inputs, outputs + case.result(dtype="int32"))


def test_flexbuffer_maps_read_or_are_refused():
    values = {"flag": True, "large": -70000, "ratio": 0.25, "sizes": [1, 300], "text": "SAME"}
    data, random, refused = bytes(flexbuffers.Dumps(values)), np.random.default_rng(0), 0
    assert read_flexbuffer_map(data) == values
    for _ in range(2000):
        damaged = bytearray(data)
        damaged[random.integers(len(data))] = random.integers(256)
        try:
            read_flexbuffer_map(bytes(damaged))
        except ann.ParseError:
            refused += 1
    assert refused > 200
