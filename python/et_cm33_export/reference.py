"""Reference inputs and outputs, and how far a correct device may be from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import torch
from torch.fx import GraphModule, Node

from .fidelity.evidence import CALIBRATION, EXAMPLE, Call, in_sequence, spread
from .fidelity.parts import find_makers
from .fidelity.yardstick import stacked
from .graph import Inputs, StepFunction, calls, laid_out
from .moves import output_nodes
from .quantize import IntegerIo, is_quantized, to_integers
from .request import Refusal
from .simulate import is_rounded_already, simulate

# How far integer kernels are from PyTorch before they round, in steps.
DITHER = {torch.int8: 1 / 8, torch.int16: 1.0}
# Calls with noise, and calls in the reference of a model with state and of one without.
DITHERED_CALLS, STEPS, SAMPLES = 16, 8, 4
# As defaultTolerance() in actions/model/reference.ts has them for float32.
FLOAT_ABSOLUTE, FLOAT_RELATIVE = 1e-5, 1e-4
# Parts of an output whose tolerances differ by more get one each.
UNLIKE = 2


class CannotFail(Refusal):
    """No reference would tell the model from a constant."""


@dataclass
class Expected:
    # For all the calls, along the first dimension.
    value: torch.Tensor
    # For each value of a call. None leaves the default for the dtype.
    tolerance: torch.Tensor | None = None

    def rules_out_a_constant(self) -> bool:
        values = self.value.double().nan_to_num(0)
        allowed = (
            FLOAT_ABSOLUTE + FLOAT_RELATIVE * values.abs().amax(0) if self.value.is_floating_point() else 0
        )
        allowed = allowed if self.tolerance is None else self.tolerance
        return bool((values.amax(0) - values.amin(0) > 2 * allowed).any())


def first_sequence(example: Inputs, samples: Sequence[Inputs]) -> list[Inputs]:
    """The example twice, which shows the state alone at work, and then any samples."""
    others = islice(chain(samples, repeat(example)), STEPS - 2)
    return [laid_out(inputs, channels_last=False) for inputs in (example, example, *others)]


def variations(example: Inputs, count: int, strength: float) -> Iterator[Inputs]:
    """Made-up inputs do, since the firmware must compute the same for any. Integers may be indices."""
    generator = torch.Generator().manual_seed(0)

    def varied(tensor: torch.Tensor, number: int) -> torch.Tensor:
        if not tensor.is_floating_point():
            values = tensor.flatten()
            picks = torch.randint(
                max(len(values), 1), values.shape if number % 2 else (1,), generator=generator
            )
            return values[picks].expand(values.shape).reshape(tensor.shape) if len(values) else tensor
        noise = torch.rand(tensor.shape, generator=generator).to(tensor.dtype)
        if strength < 1:
            return tensor * (1 - strength * noise) if tensor.any() else noise
        return (2 * noise - number % 3) * tensor.nan_to_num(0, 0, 0).abs().max().clamp(min=1) * strength

    return (tuple(varied(tensor, number) for tensor in example) for number in range(count))


def most_unlike(first: Call, others: Sequence[Call], count: int) -> list[Inputs]:
    """Each is the farthest in its outputs from those before it. Most samples may be of one class."""
    columns = []
    for values in stacked(call.outputs for call in (first, *others)):
        flat = values.reshape(len(values), -1).float().nan_to_num(0, 0, 0)
        columns.append((flat - flat[0]) / (flat - flat[0]).norm(dim=1).max().clamp(min=1e-20))
    points = torch.cat(columns, 1)[1:]
    gaps, chosen = points.norm(dim=1), []
    for _ in range(min(count, len(others))):
        index = int(gaps.argmax())
        chosen.append(others[index].inputs)
        gaps = gaps.minimum((points - points[index]).norm(dim=1))
        gaps[index] = -1
    return chosen


def sequences(
    function: StepFunction, example: Inputs, samples: Sequence[Inputs], known: Sequence[Call]
) -> Iterator[list[Inputs]]:
    """The user's own samples first, and ever less like them after that."""
    start = [example, example] if function.state else [example]
    count = (STEPS if function.state else SAMPLES) - len(start)
    if function.state:
        yield first_sequence(example, samples)
    known = known or list(in_sequence(function, spread(samples, 8 * count), CALIBRATION))
    known = [call for call in known if not all(map(torch.equal, call.inputs, example))]
    others = most_unlike(next(in_sequence(function, [example], EXAMPLE)), known, 3 * count)
    for first in range(0, len(others) - count + 1, count):
        yield [*start, *others[first : first + count]]
    for strength in (0.9, 1, 8):
        made_up = variations(example, count, strength)
        yield [*start, *islice(chain(others[:1] if strength < 1 else [], made_up), count)]


def last_roundings(module: GraphModule) -> set[Node]:
    """Those that no other follows on some way to an output."""
    found, waiting, seen = set(), list(output_nodes(module)), set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            if calls(node, "quantize_per_tensor") and not is_rounded_already(node):
                found.add(node)
            else:
                waiting += node.all_input_nodes
    return found


def distances(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """The largest over the calls, for each value."""
    return (a.double() - b.double()).abs().nan_to_num(0, 0).amax(0)


def expect_quantized(function: StepFunction, sequence: list[Inputs]) -> list[Expected]:
    """Integer kernels round a little differently from PyTorch. This measures what later layers make of it."""

    def dither(step: Node) -> float:
        is_input = step.all_input_nodes[0].op == "placeholder"
        return 0 if is_input else DITHER.get(step.args[-1], DITHER[torch.int8])

    def run(module: GraphModule) -> list[torch.Tensor]:
        return stacked(function.run(sequence, module))

    torch.manual_seed(0)
    exact, dithered = run(simulate(function.module)), simulate(function.module, dither)
    runs = [run(dithered) for _ in range(max(DITHERED_CALLS // len(sequence), 4))]
    last = last_roundings(function.module)
    # A last rounding can always tip, though a few runs may not show it.
    tipped = simulate(function.module, lambda step: 0.999 * (step in last))
    expected = []
    results = output_nodes(function.module)
    tips = (
        []
        if all(calls(node, "dequantize_per_tensor") for node in results)
        else [run(tipped) for _ in range(4)]
    )
    for index, (value, result) in enumerate(zip(exact, results, strict=False)):
        spreads = torch.stack([distances(each[index], value) for each in runs]).amax(0)
        if calls(result, "dequantize_per_tensor"):
            steps = torch.full_like(spreads, float(result.args[1]))
        elif value.is_floating_point():
            steps = torch.stack([distances(each[index], value) for each in tips]).amax(0)
        else:
            steps = torch.zeros_like(spreads)
        makers, indices = find_makers(result, value.shape[1:])
        tolerance = torch.zeros_like(spreads)
        for part in (indices == number for number in range(len(makers))):
            if part.any():
                # One step, with a margin for float error that stays short of a second.
                least = (
                    FLOAT_ABSOLUTE + FLOAT_RELATIVE * value[:, part].nan_to_num(0, 0, 0).abs().max()
                    if value.is_floating_point()
                    else 0
                )
                tolerance[part] = max(
                    float(1.25 * steps[part].max() + 1.5 * spreads[part].max()), float(least)
                )
        expected.append(Expected(value, tolerance))
    return expected


def choose_reference(
    function: StepFunction, example: Inputs, samples: Sequence[Inputs], known: Sequence[Call]
) -> tuple[list[Inputs], list[Expected]]:
    """Calls whose outputs differ by more than their tolerance, so that a wrong firmware cannot pass.

    `known` are any samples that the float model has run already.
    """
    best: tuple[int, list[Inputs], list[Expected]] = (0, [], [])
    for inputs in sequences(function, example, samples, known):
        sequence = [laid_out(each, channels_last=False) for each in inputs]
        if is_quantized(function.module):
            expected = expect_quantized(function, sequence)
        else:
            expected = [Expected(value) for value in stacked(function.run(sequence))]
        if any(each.value.isnan().any() for each in expected):
            continue
        telling = sum(each.rules_out_a_constant() for each in expected if each.value.numel())
        if telling == len(expected):
            return sequence, expected
        best = (telling, sequence, expected) if telling > best[0] else best
    # An output may be constant by design, as a detector's anchors are. Its tolerance must then be small.
    if not best[0] or any(is_vacuous(each) for each in best[2]):
        raise CannotFail(
            "The model's outputs are all but the same for every input, so a firmware that returned "
            "a constant would pass. Load trained weights, and give a real example."
        )
    return best[1:]


def is_vacuous(expected: Expected) -> bool:
    """Whether it varies only within a tolerance that zeros would meet too."""
    if expected.tolerance is None or not expected.value.is_floating_point() or not expected.value.any():
        return False
    return not expected.rules_out_a_constant() and bool((expected.value.abs() <= expected.tolerance).all())


def largest_difference(expected: list[Expected], floats: list[torch.Tensor]) -> float:
    pairs = zip(expected, floats, strict=True)
    errors = (distances(ours.value, theirs) for ours, theirs in pairs if theirs.is_floating_point())
    return float(f"{max((float(error.max()) for error in errors if error.numel()), default=0):.4g}")


def write_reference(
    folder: Path, plan: Any, inputs: list[torch.Tensor], outputs: list[Expected], integers: IntegerIo
) -> dict[str, Any]:
    """Writes each tensor as the bytes that `plan`, the emitted method, holds it in."""

    def write(role: str, index: int, tensor: torch.Tensor, name: str) -> str:
        values = [plan.values[value].val for value in getattr(plan, f"{role}s")]
        order = [value.dim_order for value in values if hasattr(value, "dim_order")][index]
        flat = (
            tensor.permute(0, *(dim + 1 for dim in order))
            .flatten()
            .clone(memory_format=torch.contiguous_format)
        )
        (folder / name).write_bytes(flat.view(torch.uint8).numpy().tobytes())
        return name

    def entry(role: str, index: int, tensor: torch.Tensor) -> dict[str, Any]:
        if index in (quantizations := getattr(integers, f"{role}s")):
            tensor = to_integers(tensor, quantizations[index])
        return {"file": write(role, index, tensor, f"{role}-{index}.bin")}

    def tolerances(index: int, allowed: torch.Tensor | None) -> dict[str, Any]:
        if allowed is None or not allowed.any():
            return {}
        if index in integers.outputs:
            return {
                "absoluteTolerance": int(allowed.max() / integers.outputs[index][0]),
                "relativeTolerance": 0,
            }
        found: dict[str, Any] = {"absoluteTolerance": float(f"{allowed.max():.4g}"), "relativeTolerance": 0}
        if allowed.max() > UNLIKE * allowed.min():
            found["tolerancesFile"] = write("output", index, allowed[None].float(), f"tolerances-{index}.bin")
        return found

    return {
        "method": plan.name,
        "steps": len(inputs[0]),
        "inputs": [entry("input", index, tensor) for index, tensor in enumerate(inputs)],
        "outputs": [
            entry("output", index, output.value) | tolerances(index, output.tolerance)
            for index, output in enumerate(outputs)
        ],
    }
