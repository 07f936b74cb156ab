"""From the user's model to model.pte and its reference data."""

from pathlib import Path
from typing import Any

import torch
from executorch.exir import ExecutorchBackendConfig

from .backends import create_backend
from .graph import laid_out, module_of, outputs_of, to_channels_last
from .quantize import IntegerIo, batches, is_quantized, quantize, use_integer_io
from .reference import Expected, distance, expect_quantized, is_vacuous, write_reference
from .request import Request
from .source import load_source
from .watch import InputWatcher


def stage(name: str) -> None:
    print(f"et-cm33: {name}", flush=True)


def export(request: Request, watcher: InputWatcher) -> dict[str, Any]:
    backend = create_backend(request)
    channels_last = request.channels_last or backend.needs_channels_last
    warnings = []

    stage("loading the model")
    with watcher.watching():
        source = load_source(request, quantizes=backend.quantizer is not None)
        watcher.note_named_files(flag.rpartition("=")[2] for flag in request.vela_flags)
        example = laid_out(source.example, channels_last=False)
        # forward() may import or read something too. A stateful model must not be left changed.
        state = [(buffer, buffer.clone()) for buffer in source.model.buffers()]
        float_outputs = outputs_of(source.model, example)
        for buffer, initial in state:
            buffer.copy_(initial)

    stage("capturing the graph")
    program = torch.export.export(source.model, example)
    # The second capture is of the graph, so it does not matter what Python the user's model is written in.
    if channels_last or backend.needs_strict_capture:
        example = laid_out(example, channels_last)
        graph = to_channels_last(module_of(program)) if channels_last else module_of(program)
        program = torch.export.export(graph, example, strict=backend.needs_strict_capture)
    module = module_of(program)
    if backend.quantizer and not is_quantized(module):
        stage("quantising")
        if source.calibration is None:
            warnings.append(
                "There is no calibration data, so the int8 ranges fit the example inputs alone. "
                'Define `calibration_inputs` in the script, or give "calibration".'
            )
        samples = batches(module, source.calibration, channels_last) if source.calibration else [example]
        module = quantize(module, backend.quantizer, samples)
        program = torch.export.export(module, example, strict=backend.needs_strict_capture)
    quantized = is_quantized(module)
    if quantized:
        # The operators that run on the CPU need their out variants.
        import executorch.extension.pybindings.portable_lib  # noqa: F401
        import executorch.kernels.quantized  # noqa: F401

    stage(f"lowering to {request.backend}")
    edge, integers = backend.lower(program), IntegerIo()
    if request.quantized_io:
        edge, integers = use_integer_io(edge)
    stateful = bool(edge.exported_program().graph_signature.buffers_to_mutate)
    # Inline, a delegate's data is used where it lies in the model, with no copy.
    lowered = backend.finish(edge).to_executorch(ExecutorchBackendConfig(extract_delegate_segments=False))
    folder = Path(request.output)
    (folder / "model.pte").write_bytes(lowered.buffer)

    if stateful:
        warnings.append("The model keeps state between calls, so no reference outputs were written.")
        return {"warnings": warnings}
    stage("computing the reference outputs")
    expected = (
        expect_quantized(module, example) if quantized else [Expected(value) for value in float_outputs]
    )
    if any(map(is_vacuous, expected)):
        warnings.append(
            "An output is so near zero for the example inputs that zeros would pass as correct. "
            "Give real weights and a real example."
        )
    if not all(output.isfinite().all() for output in float_outputs):
        warnings.append("The model returns NaN or infinity for the example inputs.")
    plan = next(plan for plan in lowered.executorch_program.execution_plan if plan.name == "forward")
    result = {"warnings": warnings, "reference": write_reference(folder, plan, example, expected, integers)}
    if quantized:
        error = max(
            distance(ours.value, theirs) for ours, theirs in zip(expected, float_outputs, strict=True)
        )
        result["quantizationError"] = float(f"{error:.4g}")
    return result
