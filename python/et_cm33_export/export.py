"""From the user's model to model.pte and its reference data."""

from pathlib import Path
from typing import Any

import torch

from . import rewrites
from .backends import create_backend
from .backends.portable import Backend
from .capture import capture, refuse_dynamic, rewritten
from .diagnosis import diagnose
from .eager import EagerRun, require_same_outputs, run_eagerly
from .graph import Inputs, StepFunction, laid_out
from .origin import Origins
from .program import emit
from .program.layout import Ends
from .program.state import keep_in_buffers
from .quantize import IntegerIo, is_quantized, quantize, use_integer_io
from .reference import (
    Expected,
    expect_quantized,
    quantization_error,
    reference_sequence,
    serious_errors,
    stacked,
    warnings_about,
    write_reference,
)
from .request import Refusal, Request
from .review import Review
from .source import Source, load_source
from .speed import without_repeated_work
from .watch import InputWatcher

NO_CALIBRATION = (
    "There is no calibration data, so the int8 ranges fit the example inputs alone. "
    'Define `calibration_inputs` in the script, or give "calibration".'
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
    backend = create_backend(request)

    stage("loading the model")
    origins = Origins(watcher.is_local)
    with watcher.watching(), origins.noting_new_layers():
        source = load_source(request, quantizes=backend.quantizer is not None)
        watcher.note_named_files(flag.rpartition("=")[2] for flag in request.vela_flags)
        sequence = reference_sequence(source)
        # forward() may import or read something too.
        eager = run_eagerly(source.model, sequence)
        review = Review(request, source)

    try:
        with without_repeated_work():
            return convert(backend, source, sequence, eager, origins, review)
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(diagnose(error, watcher.is_local, backend.other_way)) from error


def convert(
    backend: Backend,
    source: Source,
    sequence: list[Inputs],
    eager: EagerRun,
    origins: Origins,
    review: Review,
) -> dict[str, Any]:
    request, example, warnings = backend.request, sequence[0], []
    stage("capturing the graph")
    program = capture(source.model, example, origins)
    backend.was_quantized = is_quantized(program.graph_module)
    if backend.quantizer:
        refuse_dynamic(program.graph.nodes)
    function = rewritten(program, example, rewrites.ESSENTIAL if backend.was_quantized else backend.rewrites)
    require_same_outputs(function, sequence, eager)
    sequence = sequence if function.state else [example]
    float_outputs = stacked(eager.outputs[: len(sequence)])
    review.run_test_set(function)
    ends = ends_of(function, example, backend.channels_last)

    if backend.quantizer and not backend.was_quantized:
        stage("quantising")
        if source.calibration is None:
            warnings.append(NO_CALIBRATION)
        samples = source.samples() if source.calibration else sequence
        function = quantize(backend.for_quantizer(function, example), backend.quantizer, samples)

    stage(f"lowering to {request.backend}")
    with review.npu.listening():
        lowered, integers = lower(backend, function, example, ends)
    folder = Path(request.output)
    (folder / "model.pte").write_bytes(lowered.buffer)

    stage("computing the reference outputs")
    result: dict[str, Any] = {}
    expected = [Expected(value) for value in float_outputs]
    if is_quantized(function.module):
        expected = expect_quantized(function, sequence)
        review.judge_ranges(function)
        result["quantizationError"] = quantization_error(expected, float_outputs)
    plan = next(plan for plan in lowered.executorch_program.execution_plan if plan.name == "forward")
    return (
        result
        | review.report(lowered, plan, integers)
        | {
            "warnings": [
                *warnings,
                *(review.warnings or serious_errors(expected, float_outputs)),
                *warnings_about(expected, float_outputs),
            ],
            "reference": write_reference(folder, plan, stacked(sequence), expected, integers),
        }
    )
