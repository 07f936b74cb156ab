"""The user's model and samples, from a script or a .pt2."""

import importlib.util
import inspect
import os
import random
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .graph import Inputs
from .request import Refusal, Request
from .test_set import as_tensor
from .torchscript import without_torchscript

LABELS = re.compile(r"(train_|test_|val_)?(y|labels?|targets?)(_train|_test|_val)?", re.IGNORECASE)
A_SAMPLE = "A calibration sample"
# A sample or a batch, after what messages call it.
Named = tuple[str, Any]


@dataclass
class Source:
    model: torch.nn.Module
    example: Inputs
    # Stacks of examples. None when the user gave no calibration data.
    calibration: list[Inputs] | None
    # As the script defines it.
    test_set: Any = None
    # What a graph that came quantised was made from.
    float_model: torch.nn.Module | None = None

    def samples(self) -> list[Inputs]:
        return [sample for stack in self.calibration or [] for sample in zip(*stack, strict=True)]


def as_inputs(sample: Any, what: str) -> Inputs:
    values = tuple(sample) if isinstance(sample, tuple | list) else (sample,)
    values = tuple(as_tensor(value) if isinstance(value, np.ndarray) else value for value in values)
    if not values or not all(isinstance(value, torch.Tensor) for value in values):
        found = ", ".join(type(value).__name__ for value in values) or "nothing"
        raise Refusal(
            f"{what} must be a tensor or a tuple of tensors, one for each input, but holds {found}."
        )
    return tuple(value.detach() for value in values)


def without_labels(sample: Sequence[Any], example: Inputs) -> Sequence[Any]:
    """A data loader's labels follow its inputs, and may be a clean copy. More of those are samples."""
    others = sample[len(example) :]
    if len(others) > 1 and all(
        getattr(other, "shape", ())[1:] == getattr(sample[0], "shape", (0, 0))[1:] != () for other in others
    ):
        raise Refusal(
            f"A calibration sample has {len(sample)} tensors, but the model takes {len(example)}. "
            "If each is a sample, join them with torch.cat."
        )
    return sample[: len(example)]


def fitted(samples: Iterable[Named], example: Inputs) -> Iterator[Inputs]:
    """Makes each sample a stack of examples, whether it was one example, a batch or a whole data set."""
    for what, sample in samples:
        sample = without_labels(sample, example) if isinstance(sample, tuple | list) else sample
        values = as_inputs(sample, what)
        if len(values) != len(example):
            raise Refusal(f"{what} has {len(values)} tensors, but the model takes {len(example)}.")
        pieces = []
        for value, wanted in zip(values, example, strict=True):
            item = wanted.shape[1:]
            if value.shape[value.dim() - len(item) :] != item or value.numel() % wanted.numel():
                raise Refusal(
                    f"{what} has the shape {list(value.shape)}, but the model takes "
                    f"{list(wanted.shape)}. Give samples of that shape, or batches of them."
                )
            # Minus infinity is a mask, or the logarithm of silence.
            if value.isnan().any() or value.isposinf().any():
                raise Refusal(f"{what} holds NaN or infinity. Remove it.")
            if value.is_floating_point() != wanted.is_floating_point():
                raise Refusal(
                    f"{what} is {value.dtype}, but the model takes {wanted.dtype}. "
                    "Prepare the samples as for inference."
                )
            pieces.append(value.to(wanted.dtype).reshape(-1, *wanted.shape))
        if len({len(piece) for piece in pieces}) > 1:
            raise Refusal("The calibration data has more samples for one input than for another.")
        yield tuple(pieces)


def sample_shape(batch: Any) -> tuple[int, ...]:
    return tuple(getattr(batch, "shape", ())[1:])


def named_samples(arrays: Mapping[str, Any], names: Sequence[str], file: str) -> list[Named]:
    """`names` are those of the model's inputs. Every array is used, but for labels."""
    keys = [key for key in arrays if not LABELS.fullmatch(str(key)) or key in names]
    shapes = {sample_shape(arrays[key]) for key in keys} - {()}
    if "target" in arrays and "target" not in keys and sample_shape(arrays["target"]) in shapes:
        raise Refusal(
            f'The array "target" of {file} may be labels or a class of samples. Name labels "labels", '
            "and samples anything else."
        )
    for wanted in (
        names,
        *([f"{stem}_{index}" for index in range(len(names))] for stem in ("inputs", "arr")),
    ):
        if set(keys) == set(wanted):
            return [(f"The calibration data {file}", tuple(arrays[key] for key in wanted))]
    if len(names) == 1:
        return [(f'The array "{key}" of {file}', arrays[key]) for key in keys]
    raise Refusal(
        f"The calibration data {file} has the arrays {', '.join(arrays)}, but the model takes {len(names)} "
        f"inputs. Name one array for each: {', '.join(names)}, or inputs_0, inputs_1 and so on."
    )


def read_calibration(file: str, names: Sequence[str]) -> list[Named]:
    # Neither loader runs code from the file.
    try:
        if file.lower().endswith((".npy", ".npz")):
            data = np.load(file, allow_pickle=False)
            data = data if isinstance(data, np.ndarray) else dict(data)
        else:
            data = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise Refusal(
            f"Cannot read the calibration data {file} ({cause}). Save plain arrays or tensors "
            "with numpy.save, numpy.savez or torch.save."
        ) from error
    if isinstance(data, Mapping):
        return named_samples(data, names, Path(file).name)
    is_one_each = isinstance(data, tuple) and len(names) == 1 and len(set(map(sample_shape, data))) == 1
    samples = data if isinstance(data, list) or is_one_each else [data]
    return [(f"A sample of {Path(file).name}", sample) for sample in samples]


def input_names(model: torch.nn.Module, example: Inputs | None) -> list[str]:
    parameters: list[inspect.Parameter] = []
    with suppress(TypeError, ValueError):
        parameters = list(inspect.signature(model.forward).parameters.values())
    count = len(example) if example else max(sum(each.default is each.empty for each in parameters), 1)
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD][:count]
    return names if len(names) == count else [f"inputs_{index}" for index in range(count)]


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

    float_model = value_of("float_model")
    if isinstance(float_model, torch.nn.Module):
        with suppress(NotImplementedError):
            float_model.eval()
    elif float_model is not None:
        raise Refusal(f"`float_model` must be a torch.nn.Module, but is a {type(float_model).__name__}.")

    example = None if example is None else as_inputs(example, "`example_inputs`")
    samples = None
    if quantizes or example is None or float_model is not None:
        if request.calibration:
            samples = read_calibration(request.calibration, input_names(model, example))
        elif (given := value_of("calibration_inputs")) is not None:
            batches = [given] if isinstance(given, torch.Tensor | np.ndarray) else given
            samples = [(A_SAMPLE, batch) for batch in batches]
    if samples == []:
        raise Refusal("The calibration data is empty. Give at least one sample.")
    if example is None and samples:
        first = as_inputs(samples[0][1], samples[0][0])
        example = tuple(tensor[:1].float() if tensor.is_floating_point() else tensor[:1] for tensor in first)
    if example is None:
        raise Refusal(
            f"{file.name} does not define `example_inputs`. Add a tuple of tensors, one for each input."
        )
    model = without_torchscript(model, example)
    float_model = None if float_model is None else without_torchscript(float_model, example)
    stacks = None if samples is None else list(fitted(samples, example))
    return Source(model, example, stacks, defined.get("test_set"), float_model)
