"""Refuses an operator that no kernel on the target would run, while its layer is still known."""

from importlib.resources import files

import yaml
from torch.fx import GraphModule, Node

from ..origin import refusal_at

OUTSIDE = "Compute it outside the model, and give the result as an input or take its argument as an output."
SPECTRUM = (
    "Multiply by a constant matrix of sines and cosines instead: with "
    "`basis = torch.fft.rfft(torch.eye(n))`, the parts are `x @ basis.real` and `x @ basis.imag`."
)
REWRITES = {
    "aten::_fft_r2c": SPECTRUM,
    "aten::sort": "Write `x.topk(x.shape[dim], dim, largest=descending)` instead.",
    "aten::median": "Write `x.topk((n + 1) // 2, largest=False).values[..., -1]` instead, for n values.",
    "aten::cumprod": "For positive values, write `x.log().cumsum(dim).exp()` instead.",
    "aten::upsample_bicubic2d": 'Use mode="bilinear" or "nearest" instead.',
    "aten::adaptive_max_pool2d": "Choose an output size that divides the input's, or use MaxPool2d.",
}
# The runtime itself has these operators.
ON_NUMBERS = ("aten::sym_", "aten::_local_scalar_dense")
INT8_KERNELS = ("cortex_m::", "et_cm33::")


def kernel_of(node: Node) -> str:
    """Such as "aten::add". Empty for a node that calls no operator."""
    return str(getattr(getattr(node.target, "_schema", None), "name", ""))


def portable_kernels() -> set[str]:
    listing = files("executorch").joinpath("kernels/portable/functions.yaml").read_text(encoding="utf-8")
    names = (entry.get("op") or entry["func"] for entry in yaml.load(listing, yaml.CSafeLoader))
    return {f"aten::{name.partition('.')[0]}" for name in names}


def refuse_what_no_kernel_runs(module: GraphModule) -> None:
    available = portable_kernels()
    for node in module.graph.nodes:
        kernel = kernel_of(node)
        if kernel.startswith("aten::") and kernel not in available and not kernel.startswith(ON_NUMBERS):
            cause = f"ExecuTorch has no kernel for {kernel} on a microcontroller."
            raise refusal_at(node.meta, cause, REWRITES.get(kernel, OUTSIDE))
        if kernel == "aten::convolution" and node.meta["val"].dim() > 4:
            raise refusal_at(
                node.meta,
                "ExecuTorch has no kernel for a 3-D convolution on a microcontroller.",
                "Make the depth part of the channels, with `x.flatten(1, 2)`, and use Conv2d.",
            )
