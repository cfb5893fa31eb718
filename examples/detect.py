"""Finds objects in a photo and draws their boxes.

python examples/detect.py ssd_mobilenet_v1.tflite street.jpg --labels coco_labels.txt

The model is an SSD or EfficientDet that ends in TFLite_Detection_PostProcess, as TensorFlow's do.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageOps

import armnn_py as ann


def load_detector(path: Path) -> ann.Model:
    """A model that gives boxes, classes, scores and their count. Converters list these in different orders."""
    network = ann.read_network(path)
    if [layer.inputs[0].layer.type for layer in network.outputs] != ["DetectionPostProcess"] * 4:
        raise SystemExit(f"{path} does not end in TFLite_Detection_PostProcess, so its boxes need decoding")
    network.outputs.sort(key=lambda layer: layer.inputs[0].index)
    return ann.load(network)


def detect(model: ann.Model, photo: Image.Image, threshold: float) -> list[tuple[int, float, list[int]]]:
    """Each object's class, score, and left, top, right and bottom in the photo's pixels."""
    spec = model.inputs[0]
    _, height, width, _ = spec.shape
    pixels = np.asarray(photo.resize((width, height), Image.Resampling.BILINEAR))[None]
    boxes, classes, scores, count = model.run(pixels if spec.dtype == np.uint8 else spec.quantize(pixels / 127.5 - 1))
    corners = np.rint(boxes[0][:, [1, 0, 3, 2]].clip(0, 1) * (photo.size * 2)).astype(int)
    kept = [index for index in range(int(count[0])) if scores[0, index] >= threshold]
    return [(int(classes[0, index]), float(scores[0, index]), corners[index].tolist()) for index in kept]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--labels", type=Path, help="a line for each class (default: those in the model)")
    parser.add_argument("--threshold", type=float, default=0.5)
    parser.add_argument("--output", type=Path, default=Path("detections.png"))
    args = parser.parse_args()

    model = load_detector(args.model)
    labels = args.labels.read_text("utf-8-sig").splitlines() if args.labels else model.metadata.get("labels", [])
    photo = ImageOps.exif_transpose(Image.open(args.photo)).convert("RGB")
    found = detect(model, photo, args.threshold)

    canvas = ImageDraw.Draw(photo)
    for kind, score, box in found:
        caption = f"{labels[kind] if kind < len(labels) else kind} {score:.0%}"
        colour = ImageColor.getrgb(f"hsl({kind * 137 % 360}, 90%, 60%)")
        corner = (box[0] + 3, box[1] + 3)
        canvas.rectangle(box, outline=colour, width=3)
        canvas.rectangle(canvas.textbbox(corner, caption), fill=colour)
        canvas.text(corner, caption, fill="black")
        print(caption, box)
    photo.save(args.output)
    print(f"drew {len(found)} box(es) in {args.output}")


if __name__ == "__main__":
    main()
