"""The user's model and samples, from a script or a .pt2."""

import importlib.util
import os
import random
import sys
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .graph import Inputs
from .request import Refusal, Request


@dataclass
class Source:
    model: torch.nn.Module
    example: Inputs
    # Stacks of examples. None when the user gave no calibration data.
    calibration: list[Inputs] | None
    # As the script defines it.
    test_set: Any = None

    def samples(self) -> Iterator[Inputs]:
        return (sample for stack in self.calibration or [] for sample in zip(*stack, strict=True))


def as_inputs(sample: Any, what: str) -> Inputs:
    values = tuple(sample) if isinstance(sample, tuple | list) else (sample,)
    values = tuple(torch.from_numpy(value) if isinstance(value, np.ndarray) else value for value in values)
    if not values or not all(isinstance(value, torch.Tensor) for value in values):
        found = ", ".join(type(value).__name__ for value in values) or "nothing"
        raise Refusal(
            f"{what} must be a tensor or a tuple of tensors, one for each input, but holds {found}."
        )
    return tuple(value.detach() for value in values)


def fitted(samples: Iterable[Any], example: Inputs) -> Iterator[Inputs]:
    """Makes each sample a stack of examples, whether it was one example, a batch or a whole data set."""
    for sample in samples:
        # A data loader's labels follow its inputs.
        sample = sample[: len(example)] if isinstance(sample, tuple | list) else sample
        values = as_inputs(sample, "A calibration sample")
        if len(values) != len(example):
            raise Refusal(
                f"A calibration sample has {len(values)} tensors, but the model takes {len(example)}."
            )
        pieces = []
        for value, wanted in zip(values, example, strict=True):
            item = wanted.shape[1:]
            if value.shape[value.dim() - len(item) :] != item or value.numel() % wanted.numel():
                raise Refusal(
                    f"A calibration sample has the shape {list(value.shape)}, but the model takes "
                    f"{list(wanted.shape)}. Give samples of that shape, or batches of them."
                )
            if not value.isfinite().all():
                raise Refusal("A calibration sample holds NaN or infinity. Remove it.")
            if value.is_floating_point() != wanted.is_floating_point():
                raise Refusal(
                    f"A calibration sample is {value.dtype}, but the model takes {wanted.dtype}. "
                    "Prepare the samples as for inference."
                )
            pieces.append(value.to(wanted.dtype).reshape(-1, *wanted.shape))
        if len({len(piece) for piece in pieces}) > 1:
            raise Refusal("The calibration data has more samples for one input than for another.")
        yield tuple(pieces)


def read_calibration(file: str) -> list[Any]:
    # Neither loader runs code from the file.
    try:
        if file.lower().endswith((".npy", ".npz")):
            data = np.load(file, allow_pickle=False)
            return [data] if isinstance(data, np.ndarray) else [tuple(data.values())]
        data = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise Refusal(
            f"Cannot read the calibration data {file} ({cause}). Save plain arrays or tensors "
            "with numpy.save, numpy.savez or torch.save."
        ) from error
    return data if isinstance(data, list) else [data]


def load_archive(file: Path) -> dict[str, Any]:
    if not zipfile.is_zipfile(file):
        raise Refusal(f"{file.name} is truncated, or is no .pt2 archive. Write it with torch.export.save.")
    with zipfile.ZipFile(file) as archive:
        if any(name.count("/") == 1 and name.endswith("/data.pkl") for name in archive.namelist()):
            raise Refusal(f"{file.name} was written by torch.save or TorchScript. Use torch.export.save.")
    program = torch.export.load(file)
    if not program.example_inputs or program.example_inputs[1]:
        raise Refusal(f"{file.name} needs example inputs, all positional. Export it again with them.")
    return {"model": program.module(check_guards=False), "example_inputs": program.example_inputs[0]}


def run_script(file: Path) -> dict[str, Any]:
    sys.path.insert(0, str(file.parent))
    sys.argv = [str(file)]
    loader = SourceFileLoader("model_script", str(file))
    spec = importlib.util.spec_from_file_location(loader.name, file, loader=loader)
    assert spec
    script = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(script)
    return vars(script)


def load_source(request: Request, quantizes: bool) -> Source:
    # A model with random weights or inputs is still the same model every time.
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    file = Path(request.script)
    os.chdir(request.working_folder)
    defined = load_archive(file) if file.suffix.lower() == ".pt2" else run_script(file)

    def value_of(*names: str) -> Any:
        value = next((defined[name] for name in names if name in defined), None)
        return value() if callable(value) and not isinstance(value, torch.nn.Module) else value

    # The second names are those that Arm's aot_arm_compiler.py reads.
    model, example = value_of("model", "ModelUnderTest"), value_of("example_inputs", "ModelInputs")
    if not isinstance(model, torch.nn.Module):
        found = "does not define it" if model is None else f"makes it a {type(model).__name__}"
        raise Refusal(
            f"`model` must be a torch.nn.Module or a function that returns one, but {file.name} {found}."
        )
    # A module from torch.export refuses eval(): its mode was fixed when it was captured.
    with suppress(NotImplementedError):
        model.eval()

    samples = None
    if quantizes or example is None:
        samples = (
            read_calibration(request.calibration) if request.calibration else value_of("calibration_inputs")
        )
    if samples is not None:
        samples = [samples] if isinstance(samples, torch.Tensor | np.ndarray) else list(samples)
        if not samples:
            raise Refusal("The calibration data is empty. Give at least one sample.")
    if example is not None:
        example = as_inputs(example, "`example_inputs`")
    elif samples:
        first = as_inputs(samples[0], "A calibration sample")
        example = tuple(tensor[:1].float() if tensor.is_floating_point() else tensor[:1] for tensor in first)
    else:
        raise Refusal(
            f"{file.name} does not define `example_inputs`. Add a tuple of tensors, one for each input."
        )
    return Source(model, example, samples and list(fitted(samples, example)), defined.get("test_set"))
