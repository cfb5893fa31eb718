"""The objects that an SSD has found, for a reader."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from armnn_py.cli.console import Console
from armnn_py.cli.labels import Labels
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.runtime.model import Model

_SIDES = ("left", "top", "right", "bottom")


class Detector(NamedTuple):
    """`places` are those of the boxes, classes, scores and count among the outputs."""

    model: Model
    places: list[int]
    names: list[str] | None
    top: int

    @classmethod
    def of(cls, model: Model, labels: Labels | None, args: Namespace, remark: Callable[[str], None]) -> Detector | None:
        known, outputs = model.metadata.get("detections", {}), [binding.name for binding in model.outputs]
        wanted = [known.get(role) for role in ("boxes", "classes", "scores", "count")]
        if not set(wanted) <= set(outputs):
            return None
        fit = labels.for_classes(known["class_count"]) if labels else None
        if labels and fit and fit.remark:
            remark(f"{labels.origin}: {fit.remark}")
        if labels and not fit and args.labels:
            raise InvalidArgumentError(
                f"{labels.origin} has {len(labels)} labels, but the model has {known['class_count']} classes"
            )
        return cls(model, list(map(outputs.index, wanted)), fit.names if fit else None, args.top)

    def detections(self, arrays: Sequence[Array]) -> list[dict[str, Any]]:
        """The best first. A box's sides are shares of the image's width and height."""
        boxes, classes, scores, count = (self.model.outputs[each].dequantize(arrays[each])[0] for each in self.places)
        best = np.argsort(-scores[: round(float(count))], kind="stable")[: self.top]
        return [
            {
                "class": (kind := round(float(classes[index]))),
                "label": self.names[kind] if self.names and 0 <= kind < len(self.names) else None,
                "score": scores[index].item(),
                "box": dict(zip(_SIDES, boxes[index, [1, 0, 3, 2]].tolist(), strict=True)),
            }
            for index in best
        ]


def show_detections(detections: Sequence[dict[str, Any]], console: Console) -> None:
    console.line("detections:" if detections else "no detections")
    rows = [
        (f"{each['score']:.4f}", each["class"], *(f"{side:z.3f}" for side in each["box"].values()), each["label"] or "")
        for each in detections
    ]
    if rows:
        label = "label" if detections[0]["label"] is not None else ""
        console.table((">score", ">class", *(f">{side}" for side in _SIDES), label), rows)
