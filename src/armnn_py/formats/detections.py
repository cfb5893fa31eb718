"""Notes which outputs of a model are an SSD's detections. Converters name and order them in many ways."""

from __future__ import annotations

from armnn_py.graph import Network

_ROLES = ("boxes", "classes", "scores", "count")


def attach_detections(network: Network) -> None:
    names = [layer.name for layer in network.outputs]
    roles, makers = {}, set()
    for layer in network.outputs:
        made = layer.inputs[0]
        while made.layer.type in ("Quantize", "Dequantize"):
            made = made.layer.inputs[0]
        if made.layer.type == "DetectionPostProcess" and names.count(layer.name) == 1:
            roles[_ROLES[made.index]] = layer.name
            makers.add(made.layer)
    if len(roles) == len(_ROLES) and len(makers) == 1:
        network.lazy_metadata["detections"] = {**roles, "class_count": makers.pop().descriptor.fields()["num_classes"]}
