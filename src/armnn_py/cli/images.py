"""From an image file to the array that a model's input takes."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import OPEN, Array, TensorInfo
from armnn_py.limits import limits

if TYPE_CHECKING:
    from PIL.Image import Image

_MODES = {1: "L", 3: "RGB", 4: "RGBA"}
_IMAGENET = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_ORIENTATION_TAG = 274


class UnknownFileError(InvalidArgumentError):
    """The file is of no kind that can be an input."""


class Scaling(NamedTuple):
    """The real value of a pixel of 0..255 is `(pixel - mean) / std`. Without either, the input's form decides."""

    mean: tuple[float, ...] | None = None
    std: tuple[float, ...] | None = None
    bgr: bool = False


def read_image(path: Path, info: TensorInfo, scaling: Scaling) -> tuple[Array, str]:
    """The array, and in words what was done to the image. An open height or width takes the image's own."""
    image, steps = _decode(path)
    axes = _axes(info)
    sizes = dict(zip(axes, info.dims, strict=True))
    channels = 3 if sizes.get("C") == OPEN else sizes.get("C", 1)
    image = _with_channels(image, channels, steps)
    width = image.width if sizes["W"] == OPEN else sizes["W"]
    height = image.height if sizes["H"] == OPEN else sizes["H"]
    if (width, height) != image.size:
        from PIL.Image import Resampling

        limits.check_tensor((height, width, channels), 4, "the image")
        steps.append(f"resized from {image.width}x{image.height} to {width}x{height} (bilinear, not cropped)")
        image = image.resize((width, height), Resampling.BILINEAR)
    pixels = np.asarray(image, np.float32).reshape(1, height, width, channels)
    if scaling.bgr and channels > 1:
        pixels = pixels[..., [2, 1, 0, 3][:channels]]
    values, formula = _scaled(pixels, info, scaling, channels_first=axes.endswith("W"))
    colours = "grey" if channels == 1 else image.mode.replace("RGB", "BGR" if scaling.bgr else "RGB")
    steps += [f"{colours} as {axes}", formula]
    absent = [index for index, axis in enumerate("NHWC") if axis not in axes]
    values = values.transpose([*absent, *map("NHWC".index, axes)])[(0,) * len(absent)]
    return np.ascontiguousarray(values), ", ".join(steps)


def _decode(path: Path) -> tuple[Image, list[str]]:
    """The image, upright and in 8 bits."""
    try:
        from PIL import Image, ImageOps, UnidentifiedImageError
    except ImportError:
        raise InvalidArgumentError("it is no .npy or .npz file, and images need Pillow: pip install pillow") from None
    Image.init()
    formats = [name for name in Image.OPEN if name != "EPS"]  # which Pillow would hand to Ghostscript
    try:
        with Image.open(path, formats=formats) as file:
            steps = ["turned upright by its EXIF tag"] if file.getexif().get(_ORIENTATION_TAG, 1) > 1 else []
            file.load()
            image = ImageOps.exif_transpose(file) or file
    except UnidentifiedImageError:
        raise UnknownFileError("it is not a .npy file, a .npz file or an image that Pillow can read") from None
    except Exception as error:  # Pillow's decoders report damage with many types
        raise InvalidArgumentError(f"this image cannot be decoded: {error}") from None
    if image.mode == "F" or image.mode.startswith("I"):
        samples = np.asarray(image)
        if image.mode == "F" or samples.min() < 0 or samples.max() > 65535:
            raise InvalidArgumentError("its pixels are of 32 bits and have no fixed range; scale them into a .npy file")
        image = Image.fromarray(np.rint(samples / 257).astype(np.uint8))
        steps.append("reduced from 16 bits to 8")
    return image, steps


def _with_channels(image: Image, channels: int, steps: list[str]) -> Image:
    from PIL import Image

    try:
        if channels < 4 and (
            "A" in image.mode.removeprefix("LAB") or image.mode == "P" or "transparency" in image.info
        ):
            image = image.convert("RGBA")
            if np.asarray(image.getchannel("A")).min() < 255:
                image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
                steps.append("laid on white")
        return image.convert(_MODES[channels])
    except ValueError as error:
        raise InvalidArgumentError(f"this {image.mode} image cannot be used ({error}); save it as RGB") from None


def _axes(info: TensorInfo) -> str:
    """What each axis of an input must be for it to hold one image."""
    candidates = [axes for axes in ("NHWC", "NCHW", "HWC", "CHW", "NHW", "HW") if len(axes) == len(info.shape or ())]
    for channel_counts in (_MODES, (OPEN,)):
        for axes in candidates:
            sizes = {"N": 1, "C": 1} | dict(zip(axes, info.dims, strict=True))
            has_area = all(sizes[axis] == OPEN or sizes[axis] > 1 for axis in "HW")
            is_numeric = info.dtype.kind in "iuf"
            if is_numeric and has_area and sizes["N"] in (1, OPEN) and sizes["C"] in channel_counts:
                return axes
    raise InvalidArgumentError(f"it is an image, but an input of {info} does not hold one image; give a .npy file")


def _scaled(pixels: Array, info: TensorInfo, scaling: Scaling, *, channels_first: bool) -> tuple[Array, str]:
    channels, is_chosen = pixels.shape[-1], scaling.mean is not None or scaling.std is not None
    if not is_chosen and info.dtype == np.int8:
        return (pixels - 128).astype(np.int8), "pixels less 128"
    if not is_chosen and info.dtype.kind != "f" and (info.dtype == np.uint8 or info.quantization is None):
        return pixels.astype(info.dtype), "pixels as they are, 0..255"
    if info.dtype.kind != "f" and info.quantization is None:
        raise InvalidArgumentError(f"--mean and --std need a float or a quantised input, but this one is {info}")
    if is_chosen:
        mean, std = scaling.mean or (0.0,), scaling.std or (1.0,)
    else:
        mean, std = _usual_scaling(channels, channels_first, scaling.bgr)
    if not {len(mean), len(std)} <= {1, channels} or 0 in std:
        raise InvalidArgumentError(f"--mean and --std take one value or one per channel ({channels}), and no std is 0")
    formula = f"scaled as (pixel - {_listed(mean)}) / {_listed(std)}"
    if info.quantization:
        formula += ", quantised"
    if not is_chosen:
        formula += " (a guess: --mean and --std change it)"
    elif max(map(abs, std)) < 1:
        warnings.warn("pixels are 0..255 here, so a --mean and --std for 0..1 must be multiplied by 255", stacklevel=1)
    return info.quantize((pixels - np.array(mean, np.float32)) / np.array(std, np.float32)), formula


def _usual_scaling(channels: int, channels_first: bool, bgr: bool) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """A guess by layout: channels come first in models from PyTorch, and last in those from TensorFlow."""
    if channels != 3:
        return (0.0,), (255.0,)
    order = -1 if bgr else 1
    return (_IMAGENET[0][::order], _IMAGENET[1][::order]) if channels_first else ((127.5,), (127.5,))


def _listed(values: tuple[float, ...]) -> str:
    return ",".join(f"{value:g}" for value in values)
