"""`script: executorch:cifarnet`: the CifarNet of ExecuTorch's RT700 guide, from the ExecuTorch checkout."""

import os
import runpy
from collections.abc import Iterator
from pathlib import Path

import torch

FOLDER = Path(os.environ["ET_CM33_CIFARNET"])
CALIBRATION_BATCH = 64

upstream = runpy.run_path(str(FOLDER / "cifar_net.py"))["CifarNet"](pth_file=str(FOLDER / "cifar_net.pth"))
model = upstream.get_eager_model()


def calibration_inputs() -> Iterator[tuple[torch.Tensor]]:
    """CIFAR-10's test images, which upstream's loader downloads. The first is also the example."""
    return upstream.get_calibration_inputs(CALIBRATION_BATCH)
