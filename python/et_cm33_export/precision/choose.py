"""Quantises a model as coarsely as its limits allow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from torch.fx import GraphModule, Node
from torchao.quantization.pt2e.quantizer import Quantizer

from ..fidelity.limits import Judge, Measure
from ..graph import Inputs, StepFunction
from ..origin import Origin
from ..quantize import fold_weights, quantize
from ..request import Request
from .cost import Cost, cost_of, summed
from .harm import estimate_harm
from .int16 import int16_operators
from .pins import find_pins
from .plan import Plan, Planner
from .ranges import find_ranges, note_drifts, observe
from .search import Search, Trial
from .skeleton import Level, Skeleton

# Of the limit. Below it, even a free cure is not worth the time to look for.
GOOD_ENOUGH = 0.5
# Leaving out rare values gains a bit at most.
BEYOND_TRIMMING = 3
EFFORT_FOR_THE_REPORT = 4e8


@dataclass
class Choice:
    module: GraphModule
    measure: Measure
    # Of the quantiser's own graph, if that is not the one chosen.
    plain: Measure | None = None
    # Each layer's precision, and the share of error that it causes alone.
    layers: dict[Origin | None, tuple[Level, float]] = field(default_factory=dict)
    # By layer, precision, and whether the user set it.
    raised: dict[tuple[Origin | None, Level, bool], Cost] = field(default_factory=dict)


def integer_ends(skeleton: Skeleton, state: int) -> list[Node]:
    graph = skeleton.module.graph
    results: Any = graph.output_node().args[0]
    return [*graph.find_nodes(op="placeholder")[: -state or None], *results[: -state or None]]


def harm_by_layer(skeleton: Skeleton, trial: Trial, judge: Judge) -> dict[Origin | None, tuple[Level, float]]:
    (harm,) = estimate_harm(
        skeleton, [trial.rounding], judge.yardstick, [trial.measure.worst], EFFORT_FOR_THE_REPORT
    )
    levels: dict[Origin | None, Level] = {}
    for unit in sorted(skeleton.units, key=lambda unit: unit.only_moves):
        if not unit.only_moves or unit.origin not in levels:
            levels[unit.origin] = min(trial.levels[unit], levels.get(unit.origin, Level.FLOAT))
    squares = dict.fromkeys((unit.origin for unit in skeleton.units), 0.0)
    for (tensor, _), square in harm.items():
        # Inputs and weights count for the layer that takes them.
        if owner := next(filter(None, map(skeleton.unit_of.get, (tensor, *tensor.users))), None):
            squares[owner.origin] += square
    return {origin: (levels[origin], square**0.5) for origin, square in squares.items()}


def describe(skeleton: Skeleton, trial: Trial, pins: Plan, judge: Judge, has_npu: bool) -> Choice:
    choice = Choice(trial.module, trial.measure, layers=harm_by_layer(skeleton, trial, judge))
    for unit, level in trial.levels.items():
        if level > Level.INT8:
            is_pinned = unit in pins or (unit.only_moves and pins == trial.plan and any(pins.values()))
            key = (unit.origin, level, is_pinned)
            cost = cost_of(skeleton, unit, trial.levels, has_npu)
            choice.raised[key] = summed([cost, choice.raised.get(key, Cost())])
    return choice


def choose_precision(
    function: StepFunction,
    request: Request,
    quantizer: Quantizer,
    samples: Sequence[Inputs],
    judge: Judge,
    before_mending: Callable[[Measure], None],
) -> Choice:
    """The choice may be past the limits, where nothing that is allowed meets them."""
    has_npu = request.target is not None
    converted = quantize(function, quantizer, samples)
    skeleton = Skeleton(converted)
    fold_weights(converted)
    plain = Trial(
        {}, dict.fromkeys(skeleton.units, Level.INT8), skeleton.rounding, converted, judge.measure(converted)
    )
    if judge.accepts(plain.measure, GOOD_ENOUGH) and not request.precision:
        return describe(skeleton, plain, {}, judge, has_npu)

    ends = integer_ends(skeleton, len(function.state)) if request.quantized_io else []
    seen = observe(skeleton, function.state, samples)
    planner = Planner(skeleton, find_ranges(skeleton, seen), int16_operators(request), ends)
    note_drifts(skeleton, seen)
    pins = find_pins(request.precision, planner)
    search = Search(planner, judge, pins, has_npu)
    chosen = search.attempt(pins)
    if GOOD_ENOUGH < judge.severity(chosen.measure) < BEYOND_TRIMMING:
        planner.trims = True
        trimmed = search.attempt(pins) if planner.rounding(pins) != chosen.rounding else chosen
        planner.trims = judge.severity(trimmed.measure) < 0.9 * judge.severity(chosen.measure)
        chosen = trimmed if planner.trims else chosen
    is_no_better = judge.severity(chosen.measure) > 0.8 * judge.severity(plain.measure)
    if not any(pins.values()) and judge.accepts(plain.measure) and is_no_better:
        chosen = plain
    if not judge.accepts(chosen.measure):
        before_mending(chosen.measure)
        mended = search.mend(chosen)
        chosen = mended if judge.accepts(mended.measure) else chosen
    choice = describe(skeleton, chosen, pins, judge, has_npu)
    choice.plain = None if chosen is plain else plain.measure
    return choice
