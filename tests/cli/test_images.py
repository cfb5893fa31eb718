from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import armnn_py as ann
from armnn_py.cli.images import Scaling, read_image
from tests.support.command import armnn_py, identity_model, refusal, report

GREY = np.arange(24, dtype=np.uint8).reshape(4, 6) * 10
COLOUR = np.stack([GREY, 255 - GREY, GREY // 2], axis=-1)


def read(image, info=None, scaling=None, name="image.png", **saving):
    image.save(name, **saving)
    return read_image(Path(name), info or ann.TensorInfo((1, 4, 6, 3), "uint8"), scaling or Scaling())


@pytest.mark.parametrize(("mode", "name"), [("RGBA", "a.png"), ("P", "a.png"), ("CMYK", "a.tiff"), ("RGB", "a.bmp")])
def test_colour_modes_give_the_same_pixels(mode, name):
    image = Image.fromarray(COLOUR)
    np.testing.assert_array_equal(
        read(image.quantize() if mode == "P" else image.convert(mode), name=name)[0][0], COLOUR
    )


@pytest.mark.parametrize("samples", [GREY, GREY.astype(np.uint16) * 257])
def test_grey_of_8_or_16_bits_fills_every_channel(samples):
    np.testing.assert_array_equal(read(Image.fromarray(samples))[0][0], np.stack([GREY] * 3, axis=-1))


def test_exif_rotation_is_undone():
    exif = Image.Exif()
    exif[274] = 6
    array, steps = read(Image.fromarray(np.rot90(COLOUR)), exif=exif)
    np.testing.assert_array_equal(array[0], COLOUR)
    assert "EXIF" in steps


def test_what_is_transparent_becomes_white():
    array, steps = read(Image.new("RGBA", (6, 4), (10, 20, 30, 0)))
    assert (array == 255).all()
    assert "laid on white" in steps


@pytest.mark.parametrize(
    ("info", "scaling", "expected"),
    [
        (ann.TensorInfo((1, 4, 6, 3)), Scaling(), COLOUR[None] / 127.5 - 1),
        (ann.TensorInfo((-1, -1, -1, 3), "int8", ann.Quantization(0.1)), Scaling(), COLOUR[None] - 128.0),
        (ann.TensorInfo((3, 4, 6)), Scaling(std=(255,), bgr=True), COLOUR.transpose(2, 0, 1)[::-1] / 255),
        (ann.TensorInfo((1, 3, 4, 6)), Scaling(mean=(1, 2, 3)), (COLOUR - [1, 2, 3]).transpose(2, 0, 1)[None]),
        (
            ann.TensorInfo((4, 6, 3), "uint8", ann.Quantization(0.5, 10)),
            Scaling((5,), (2,)),
            np.minimum(COLOUR + 5.0, 255),
        ),
    ],
)
def test_layout_and_scaling_follow_the_input_and_the_flags(info, scaling, expected):
    array, _ = read(Image.fromarray(COLOUR), info, scaling)
    assert (array.shape, array.dtype) == (expected.shape, info.dtype)
    np.testing.assert_allclose(array, expected, atol=1e-6)


def test_it_says_what_it_did():
    Image.fromarray(COLOUR).save("photo", "PNG")
    (note,) = report("run", "float.tflite", "photo", "--mean", "10", "--std", "2")["preparation"]
    assert "resized from 6x4 to 32x32" in note
    assert note.endswith("RGB as NHWC, scaled as (pixel - 10) / 2")


def test_statistics_for_pixels_of_0_to_1_are_warned_of():
    Image.fromarray(COLOUR).save("photo.png")
    assert "multiplied by 255" in armnn_py("run", "float.tflite", "photo.png", "--mean", "0.5", "--std", "0.25").err
    assert armnn_py("run", "float.tflite", "photo.png", "--mean", "0.5", "--std", "64").err == ""


def test_what_cannot_be_an_input_is_refused():
    Image.effect_noise((64, 64), 50).save("photo.png")
    assert "does not hold one image" in refusal("run", identity_model("m", ann.TensorInfo((1, 10))), "photo.png")
    assert "one per channel (3)" in refusal("run", "float.tflite", "photo.png", "--mean", "1,2")
    Path("cut.png").write_bytes(Path("photo.png").read_bytes()[:500])
    assert "cut.png: this image cannot be decoded" in refusal("run", "float.tflite", "cut.png")
    Image.new("F", (4, 4)).save("depth.tiff")
    assert "no fixed range" in refusal("run", "float.tflite", "depth.tiff")
