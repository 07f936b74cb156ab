"""Declares the operators et_cm33::packed_*. Their kernels exist only in the firmware."""

import torch

LIBRARY = torch.library.Library("et_cm33", "DEF")
# Only tracing reads the output's sizes. As a list they would cost the firmware more RAM.
ARGUMENTS = "Tensor input, Tensor layer, Tensor? scratch, int channels, int height, int width"


def image_like(input: torch.Tensor, _layer: object, _scratch: object, *sizes: int) -> torch.Tensor:
    shape = (input.shape[0], *sizes)
    return torch.empty(shape, dtype=torch.int8, device=input.device, memory_format=torch.channels_last)


def rows_like(input: torch.Tensor, _layer: object, _scratch: object, *sizes: int) -> torch.Tensor:
    return input.new_empty((*input.shape[:-1], sizes[0]), dtype=torch.int8)


for name in ("conv2d", "depthwise_conv2d", "three_tap_conv2d", "global_conv2d", "linear", "batched_linear"):
    LIBRARY.define(f"packed_{name}({ARGUMENTS}) -> Tensor")
    LIBRARY.define(f"packed_{name}.out({ARGUMENTS}, *, Tensor(a!) out) -> Tensor(a!)")
    LIBRARY.impl(f"packed_{name}", rows_like if name.endswith("linear") else image_like, "Meta")
