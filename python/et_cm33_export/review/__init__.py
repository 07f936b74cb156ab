"""What a model's .json keeps for those who review a change: layers and Vela's estimate."""

from typing import Any

from ..quantize import IntegerIo
from .instructions import describe_instructions
from .vela import NpuRecord

__all__ = ["NpuRecord", "review"]


def describe_quantization(count: int, found: dict[int, tuple[Any, ...]]) -> list[dict[str, Any] | None]:
    fields = ("scale", "zeroPoint", "min", "max")
    return [
        dict(zip(fields, found[index], strict=False)) if index in found else None for index in range(count)
    ]


def review(lowered: Any, plan: Any, integers: IntegerIo, npu: NpuRecord) -> dict[str, Any]:
    instructions, delegates = describe_instructions(lowered, plan, npu.reasons)
    result: dict[str, Any] = {"instructions": instructions, **npu.estimate(delegates)}
    if integers.inputs or integers.outputs:
        result["quantization"] = {
            "inputs": describe_quantization(len(plan.inputs), integers.inputs),
            "outputs": describe_quantization(len(plan.outputs), integers.outputs),
        }
    return result
