"""What a model's .json keeps for those who review a change: accuracy, layers and Vela's estimate."""

from itertools import islice
from pathlib import Path
from typing import Any

from ..graph import StepFunction
from ..quantize import IntegerIo
from ..request import Refusal, Request
from ..source import Source
from .instructions import describe_instructions
from .ranges import find_wrong_range
from .test_set import TestSet, gather_test_set, read_test_set
from .vela import NpuRecord

__all__ = ["Review"]

# How many samples of each kind show whether the int8 ranges suit them.
JUDGED_SAMPLES = 16


def describe_quantization(count: int, found: dict[int, tuple[Any, ...]]) -> list[dict[str, Any] | None]:
    fields = ("scale", "zeroPoint", "min", "max")
    return [
        dict(zip(fields, found[index], strict=False)) if index in found else None for index in range(count)
    ]


class Review:
    """Make it while the script is watched: a test set reads files."""

    def __init__(self, request: Request, source: Source) -> None:
        self._source, self._folder = source, Path(request.output)
        self._test_set: TestSet | None = None
        self.warnings: list[str] = []
        self.npu = NpuRecord(request.backend == "ethos-u")
        if request.test_set:
            self._test_set = read_test_set(request.test_set, source.example)
        elif source.test_set is not None:
            try:
                self._test_set = gather_test_set(source.test_set, source.example)
            except Exception as error:
                # A script may use this name for something else.
                cause = error if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
                self.warnings.append(
                    f"The script's `test_set` is not used, so accuracy is not measured. {cause}"
                )

    def run_test_set(self, function: StepFunction) -> None:
        """Give it the float graph, before quantising changes it."""
        if self._test_set:
            self._test_set.write(self._folder, function)

    def judge_ranges(self, quantized: StepFunction) -> None:
        samples = self._test_set.samples(JUDGED_SAMPLES) if self._test_set else [self._source.example]
        name = "the test set" if self._test_set else "the example inputs"
        calibration = list(islice(self._source.samples(), JUDGED_SAMPLES))
        warning = find_wrong_range(quantized, samples, name)
        if warning := warning or find_wrong_range(quantized, calibration, "the first calibration samples"):
            self.warnings.append(warning)

    def report(self, lowered: Any, plan: Any, integers: IntegerIo) -> dict[str, Any]:
        instructions, delegates = describe_instructions(lowered, plan, self.npu.reasons)
        result: dict[str, Any] = {"instructions": instructions, **self.npu.estimate(delegates)}
        if self._test_set:
            result["testSet"] = self._test_set.entry()
        if integers.inputs or integers.outputs:
            result["quantization"] = {
                "inputs": describe_quantization(len(plan.inputs), integers.inputs),
                "outputs": describe_quantization(len(plan.outputs), integers.outputs),
            }
        return result
