"""Classifies a photo, or without arguments the sample digit that ships with the package.

python examples/classify.py
python examples/classify.py mobilenet_v2.tflite parrot.jpg imagenet_labels.txt
"""

import argparse
from pathlib import Path

import numpy as np

import armnn_py as ann

DEMO = Path(ann.__file__).parent / "demo"


def read_input(path: Path, spec: ann.Binding) -> np.ndarray:
    """A saved array, or a photo as MobileNets take it: RGB in NHWC, from -1 to 1."""
    if path.suffix == ".npy":
        return np.load(path)
    from PIL import Image, ImageOps

    _, height, width, channels = spec.shape
    if channels != 3:
        raise SystemExit(f"this example prepares photos as [1, height, width, 3], but the model takes {spec}")
    photo = ImageOps.exif_transpose(Image.open(path)).convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
    pixels = np.asarray(photo)[None]
    return pixels if spec.dtype == np.uint8 else spec.quantize(pixels / 127.5 - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", nargs="?", type=Path)
    parser.add_argument("photo", nargs="?", type=Path)
    parser.add_argument("labels", nargs="?", type=Path, help="a line for each class")
    args = parser.parse_args()
    if not args.model:
        args.model, args.photo, args.labels = DEMO / "model.tflite", DEMO / "seven.npy", DEMO / "labels.txt"
    elif not args.photo:
        parser.error("give a photo with the model")

    model = ann.load(args.model)
    (result,) = model.run(read_input(args.photo, model.inputs[0]))
    scores = model.outputs[0].dequantize(result).ravel()

    labels = args.labels.read_text("utf-8-sig").splitlines() if args.labels else range(scores.size)
    if len(labels) != scores.size:
        raise SystemExit(f"there are {len(labels)} labels, but the model has {scores.size} classes")
    for index in np.argsort(-scores)[:3]:
        print(f"{scores[index]:.3f}  {labels[index]}")


if __name__ == "__main__":
    main()
