import numpy as np
import pytest
from flatbuffers import flexbuffers

import armnn_py as ann
from tests.support.tflite_case import FLOAT, Case, differential

KERNELS = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"


@differential(FLOAT, "long", "short")
def test_audio_spectrogram(case, clip):
    case.kernels, size = KERNELS, case.choice(30, 64, 65, 480)
    options = {"window_size": size, "stride": case.integer(1, 70), "magnitude_squared": case.flag()}
    x = case.data([size + case.integer(0, 200) if clip == "long" else size, case.integer(1, 2)], -1, 1)
    case.operator("AudioSpectrogram", [x], custom=bytes(flexbuffers.Dumps(options)))


def mfcc(case, rate):
    options = {
        "lower_frequency_limit": case.choice(0.0, 20.0, 125.7),
        "upper_frequency_limit": case.choice(4000, 7600.5),
    }
    options |= {"filterbank_channel_count": case.integer(13, 60), "dct_coefficient_count": case.integer(1, 13)}
    spectrum = case.data([case.integer(1, 2), 3, case.choice(65, 257)], 0, 9)
    case.arrays[0][0, 0] = 0
    case.operator("Mfcc", [spectrum, case.operand(rate)], custom=bytes(flexbuffers.Dumps(options)))


@differential(FLOAT, "16000", "44100")
def test_mfcc(case, rate):
    case.kernels = KERNELS
    mfcc(case, int(rate))


def test_frequencies_beyond_the_sample_rate_are_an_error():
    mfcc(case := Case("float32", 0), 4000)
    with pytest.raises(ann.ArmnnError, match="a sample rate of 4000"):
        ann.load(case.finish(*case.graph["operators"][-1]["outputs"])).run(case.arrays)


def test_a_clip_shorter_than_the_window_has_no_frames():
    case = Case("float32", 0)
    options = bytes(flexbuffers.Dumps({"window_size": 16, "stride": 4, "magnitude_squared": True}))
    model = ann.load(case.finish(case.operator("AudioSpectrogram", [case.input([-1, 1])], custom=options)))
    assert [model.run(np.ones((count, 1), np.float32))[0].shape for count in (9, 21)] == [(1, 0, 9), (1, 2, 9)]
