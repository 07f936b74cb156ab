"""From the user's model to model.pte and its reference data."""

import traceback
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from . import rewrites
from .backends import create_backend
from .backends.portable import Backend
from .capture import capture, refuse_dynamic, rewritten
from .diagnosis import diagnose
from .eager import EagerRun, require_same_outputs, run_eagerly
from .fidelity.evidence import EXAMPLE, MOST_SAMPLES, Call, in_sequence, spread
from .fidelity.finite import refuse_nan
from .fidelity.limits import ERROR_PERCENT
from .fidelity.scales import refuse_unlike_inputs
from .fidelity.setup import each_from_the_start, make_judge
from .fidelity.yardstick import stacked
from .graph import Inputs, StepFunction, laid_out
from .origin import Origins
from .precision.choose import Choice, choose_precision
from .precision.verdict import PastLimit, entry_for, refuse_past_limit
from .program import emit
from .program.layout import Ends
from .program.state import keep_in_buffers
from .quantize import IntegerIo, is_quantized, use_integer_io
from .reference import CannotFail, choose_reference, first_sequence, largest_difference, write_reference
from .request import Refusal, Request
from .review import NpuRecord, review
from .source import Source, load_source
from .speed import without_repeated_work
from .test_set import Arrays, TestSet, describe, from_arrays, from_script, mapped
from .watch import InputWatcher

# How many times smaller the error is made, where a reference could not fail.
FINER = 8
NO_CALIBRATION = (
    "There is no calibration data, and int8 ranges need some. Add a line to the script, with some tens of "
    'real samples:\n  calibration_inputs = torch.load("samples.pt")\n'
    'Or give a file of them as "calibration".'
)
CAME_QUANTISED = (
    "The graph came quantised, perhaps in a form that this backend lacks. Quantise it as the manual's "
    "page on precision shows, or export the float model."
)


def stage(name: str) -> None:
    print(f"et-cm33: {name}", flush=True)


def ends_of(function: StepFunction, example: Inputs, channels_last: bool) -> Ends:
    """With channels-last inputs, an output is channels-last where PyTorch's is."""
    inputs = laid_out(example, channels_last)
    tensors = [inputs, next(function.run([inputs]))]
    return Ends(
        *(
            [channels_last and tensor.is_contiguous(memory_format=torch.channels_last) for tensor in end]
            for end in tensors
        )
    )


def lower(backend: Backend, function: StepFunction, example: Inputs, ends: Ends) -> tuple[Any, IntegerIo]:
    if is_quantized(function.module):
        # The operators that run on the CPU need their out variants.
        import executorch.extension.pybindings.portable_lib  # noqa: F401
        import executorch.kernels.quantized  # noqa: F401

    edge, integers = backend.lower(backend.capture(function, example)), IntegerIo()
    if backend.request.quantized_io:
        edge, integers = use_integer_io(edge, len(function.state))
    edge = backend.finish(edge)
    keep_in_buffers(edge.exported_program(), function.state)
    return emit(edge, ends), integers


def export(request: Request, watcher: InputWatcher) -> dict[str, Any]:
    if request.precision == {"": "float"}:
        channels_last = request.channels_last or request.backend == "cortex-m"
        request = replace(request, backend="portable", channels_last=channels_last, precision={})
    backend = create_backend(request)

    stage("loading the model")
    origins = Origins(watcher.is_local)
    # What a test set must fit. A failure has it too, as the test set may be its cause.
    tensors: dict[str, Any] = {}
    with watcher.watching(), origins.noting_new_layers():
        source = load_source(request, quantizes=backend.quantizer is not None)
        watcher.note_named_files(flag.rpartition("=")[2] for flag in request.vela_flags)
        # forward() may import or read something too.
        eager = run_eagerly(source.model, first_sequence(source.example, source.samples()))
        if request.test_set or source.test_set is not None:
            tensors = {"tensors": {"inputs": describe(source.example), "outputs": describe(eager.outputs[0])}}
        arrays = None
        if source.test_set is not None and not request.test_set:
            arrays = from_script(source.test_set, source.example, Path(request.output))

    try:
        arrays = mapped(request.test_set) if request.test_set else arrays
        with without_repeated_work():
            return tensors | convert(backend, source, eager, origins, arrays)
    except Exception as error:
        traceback.print_exc()
        other_way = CAME_QUANTISED if backend.was_quantized else backend.other_way
        cause = error if isinstance(error, Refusal) else diagnose(error, watcher.is_local, other_way)
        return tensors | {"error": str(cause), "pastLimit": isinstance(error, PastLimit)}


def float_model_of(source: Source, function: StepFunction, origins: Origins) -> StepFunction | None:
    if not is_quantized(function.module):
        return function
    if source.float_model is None:
        return None
    truth = rewritten(capture(source.float_model, source.example, origins), source.example, rewrites.COMMON)
    ours, theirs = (describe(next(each.run([source.example]))) for each in (function, truth))
    if (
        is_quantized(truth.module)
        or ours != theirs
        or describe(truth.state.values()) != describe(function.state.values())
    ):
        raise Refusal(
            "`float_model` must be the model before it was quantised, with the same outputs and state."
        )
    return truth


def held_to_the_float_model(
    backend: Backend,
    source: Source,
    function: StepFunction,
    truth: StepFunction,
    test_set: TestSet | None,
    tested: list[Call],
    request: Request,
) -> tuple[StepFunction, dict[str, Any], list[Call]]:
    """The quantised function, what was measured of it, and on which calls."""
    samples = source.samples()
    if not backend.was_quantized and not samples:
        raise Refusal(NO_CALIBRATION)
    stage("quantising")
    judge = make_judge(request, truth, source.example, samples, test_set, tested)
    refuse_nan(truth, judge.yardstick.calls)
    if backend.was_quantized:
        choice = Choice(function.module, judge.measure(function.module))
    else:
        prepared = backend.for_quantizer(function, source.example)
        check = partial(refuse_unlike_inputs, samples, judge)
        choice = choose_precision(prepared, request, backend.quantizer, samples, judge, check)
    refuse_past_limit(choice, judge, request)
    return StepFunction(choice.module, function.state), entry_for(choice, judge), judge.yardstick.calls


def convert(
    backend: Backend, source: Source, eager: EagerRun, origins: Origins, arrays: Arrays | None
) -> dict[str, Any]:
    request, folder = backend.request, Path(backend.request.output)
    sequence = first_sequence(source.example, source.samples())
    example = sequence[0]
    stage("capturing the graph")
    program = capture(source.model, example, origins)
    backend.was_quantized = is_quantized(program.graph_module)
    if backend.quantizer:
        refuse_dynamic(program.graph.nodes)
    function = rewritten(program, example, rewrites.ESSENTIAL if backend.was_quantized else backend.rewrites)
    require_same_outputs(function, sequence, eager)
    refuse_nan(function, list(in_sequence(function, [example], EXAMPLE)))
    ends = ends_of(function, example, backend.channels_last)
    truth = float_model_of(source, function, origins)

    result: dict[str, Any] = {"warnings": []}
    test_set, tested = None, []
    if arrays is not None:
        stage("running the test set")
        test_set = from_arrays(arrays, example)
        tested = each_from_the_start(truth, test_set) if truth else []
        result["testSet"] = test_set.write(folder, arrays, stacked(call.outputs for call in tested))
    known = spread(tested, MOST_SAMPLES)
    if backend.was_quantized and request.precision:
        raise Refusal('The graph came quantised, so "precision" cannot change it. Export the float model.')
    hold = None
    if truth and (backend.was_quantized or backend.quantizer):
        hold = partial(held_to_the_float_model, backend, source, function, truth, test_set, tested)
        function, result["measured"], known = hold(request)
    elif truth:
        result["measured"] = {"percent": 0, "samples": len(sequence)}

    stage("computing the reference outputs")
    samples = source.samples() or (test_set.samples if test_set else [])
    try:
        sequence, expected = choose_reference(function, example, samples, known)
    except CannotFail as refusal:
        if not hold or backend.was_quantized:
            raise
        # Rounding may be what drowns the differences between samples.
        first = result["measured"]
        try:
            function, finer, known = hold(replace(request, max_error=first["percent"] / FINER))
        except PastLimit:
            raise refusal from None
        result["measured"] = finer | {"limitPercent": first.get("limitPercent", ERROR_PERCENT)}
        sequence, expected = choose_reference(function, example, samples, known)
    if truth and is_quantized(function.module):
        result["quantizationError"] = largest_difference(expected, stacked(truth.run(sequence)))

    stage(f"lowering to {request.backend}")
    npu = NpuRecord(request.backend == "ethos-u")
    with npu.listening():
        lowered, integers = lower(backend, function, example, ends)
    (folder / "model.pte").write_bytes(lowered.buffer)
    plan = next(plan for plan in lowered.executorch_program.execution_plan if plan.name == "forward")
    result["reference"] = write_reference(folder, plan, stacked(sequence), expected, integers)
    return result | review(lowered, plan, integers, npu)
