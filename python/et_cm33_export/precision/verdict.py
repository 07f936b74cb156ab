"""What the model's .json says of its error, and what the user is told when it is too large."""

import math
from typing import Any

from ..fidelity.limits import FEWEST_LABELS, Judge
from ..request import Refusal, Request
from ..review.places import place_of
from .choose import Choice

LAYERS_NAMED = 3


class PastLimit(Refusal):
    """The input is usable, and the model fails."""


def percent(share: float) -> float:
    return float(f"{100 * share:.3g}")


def entry_for(choice: Choice, judge: Judge) -> dict[str, Any]:
    worst = choice.measure.worst
    entry: dict[str, Any] = {
        "percent": percent(worst.share),
        "samples": len(judge.yardstick.calls),
        "worstPart": str(worst),
        "layers": [
            place_of(origin) | {"precision": str(level), "percent": percent(share)}
            for origin, (level, share) in choice.layers.items()
        ],
        "raised": [
            place_of(origin)
            | {"precision": str(level), "chosenBy": "user" if is_pinned else "export"}
            | {
                "instructions": cost.instructions,
                "npuCycles": cost.npu_cycles,
                "weightBytes": cost.weight_bytes,
            }
            for (origin, level, is_pinned), cost in choice.raised.items()
        ],
    }
    if not judge.accuracy_decides:
        entry["limitPercent"] = judge.error_percent
    if choice.plain:
        entry["int8Percent"] = percent(choice.plain.worst.share)
    if judge.labelled:
        entry["accuracy"] = {
            "samples": len(judge.labelled.labels),
            "correct": choice.measure.correct,
            "floatCorrect": judge.float_correct,
            **({} if judge.drop_points is None else {"limitPoints": round(judge.drop_points, 6)}),
        }
    return entry


def ways_on(choice: Choice, judge: Judge, request: Request) -> list[str]:
    if not choice.layers:
        return ["The graph came quantised. Train it longer, or export the float model, which can be mended."]
    ways = []
    if request.quantized_io:
        ways.append('Leave out "quantized-io", which holds each input and output to one int8 scale.')
    if set(request.precision.values()) - {"auto", "float"}:
        ways.append('Take the layers above out of "precision", so that the export can give them more.')
    return ways or ['Set "precision" to float, which is exact and slow, or train with quantisation.']


def refuse_past_limit(choice: Choice, judge: Judge, request: Request) -> None:
    measure = choice.measure
    if errors := judge.too_large(measure):
        worst = max(errors, key=lambda error: error.share)
        cause = (
            f"The error against the float model is {percent(worst.share):g}% in {worst}. "
            f"The limit is {judge.error_percent:g}%."
        )
        budget = math.ceil(100 * worst.share)
        accept = [f"To accept it, add `error: {budget}%` to the budgets."] if budget <= 100 else []
        if not judge.labelled and request.max_error is None and worst.part.output == 0:
            accept.append(
                f"For a classifier, accuracy decides once it has {FEWEST_LABELS} labelled test samples."
            )
    elif judge.labelled and judge.loses_accuracy(measure):
        accuracy, drop = judge.labelled.percent(judge.float_correct), judge.drop(measure)
        cause = (
            f"Quantising takes the accuracy from {accuracy:.4g}% to {accuracy - drop:.4g}% on "
            f"{len(judge.labelled.labels)} samples. The limit is {judge.drop_points:.3g} points less."
        )
        accept = [
            f'To accept it, set "max-accuracy-drop" to {math.ceil(drop)}%, and no higher "min-accuracy".'
        ]
    else:
        return
    ranked = sorted(choice.layers.items(), key=lambda layer: -layer[1][1])[:LAYERS_NAMED]
    layers = [
        f"  Lost in {origin}" for origin, (_, share) in ranked if origin and share >= ranked[0][1][1] / 3
    ]
    raise PastLimit("\n".join([cause, *layers, *ways_on(choice, judge, request), *accept]))
