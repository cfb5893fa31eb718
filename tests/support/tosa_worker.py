"""Runs Arm's reference model, in the environment of tosa-tools. Each line of input names a folder with a request."""

import os
import sys
from pathlib import Path

import numpy as np
from tosa_tools import tosa_reference_model

answers = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)  # the model prints too
for line in sys.stdin:
    folder = Path(line.strip())
    inputs = list(np.load(folder / "inputs.npz").values())
    outputs, status = tosa_reference_model.run((folder / "model.tosa").read_bytes(), inputs)
    np.savez(folder / "outputs.npz", *outputs)
    print(status, file=answers)
