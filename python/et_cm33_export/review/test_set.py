"""Samples to measure accuracy with, from a script or an .npz, written with the float model's outputs."""

import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, IterableDataset

from ..graph import Inputs, StepFunction
from ..request import Refusal

FILE = "test-set.npz"


@dataclass
class TestSet:
    # For each of the model's inputs, the samples along a new first dimension.
    inputs: list[torch.Tensor]
    labels: torch.Tensor | None

    def samples(self, most: int) -> list[Inputs]:
        """Spread evenly, since a set may be sorted by class."""
        step = -(-len(self.inputs[0]) // most)
        return list(zip(*(stack[::step] for stack in self.inputs), strict=True))

    def write(self, folder: Path, function: StepFunction) -> None:
        """Each sample starts from the model's initial state."""
        outputs = [next(function.run([sample])) for sample in zip(*self.inputs, strict=True)]
        arrays = {f"inputs_{index}": stack for index, stack in enumerate(self.inputs)}
        for index, values in enumerate(zip(*outputs, strict=True)):
            arrays[f"outputs_{index}"] = torch.stack(values).float()
        if self.labels is not None:
            arrays["labels"] = self.labels
        np.savez(folder / FILE, **{name: each.contiguous().numpy() for name, each in arrays.items()})

    def entry(self) -> dict[str, Any]:
        return {"file": FILE, "samples": len(self.inputs[0])}


def as_tensor(value: Any, name: str) -> torch.Tensor:
    if isinstance(value, torch.Tensor):
        return value.detach()
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or not isinstance(value, np.ndarray | np.generic | int | list):
        kind = array.dtype if isinstance(value, np.ndarray) else type(value).__name__
        raise Refusal(f"{name} holds {kind}. Give tensors or arrays of numbers.")
    return torch.from_numpy(array.astype(array.dtype.newbyteorder("=")))


def as_stack(value: Any, wanted: torch.Tensor, name: str) -> torch.Tensor:
    """One sample or many, with or without the dimensions of size 1."""
    tensor, sizes = as_tensor(value, name), wanted.squeeze().shape
    if sizes not in (tensor.squeeze().shape, tuple(size for size in tensor.shape[1:] if size != 1)):
        item = ", ".join(map(str, wanted.shape[1:] if wanted.shape[:1] == (1,) else wanted.shape))
        raise Refusal(
            f"{name} has the shape {list(tensor.shape)}, but the model takes {list(wanted.shape)}. "
            f"Give it as [samples, {item}]."
        )
    if tensor.dtype != wanted.dtype:
        found, needed = (str(each.dtype).removeprefix("torch.") for each in (tensor, wanted))
        raise Refusal(
            f"{name} has the dtype {found}, but the model takes {needed}. "
            "Scale it as in training, and convert it."
        )
    return tensor.reshape(-1, *wanted.shape)


def as_labels(value: Any, name: str) -> torch.Tensor:
    labels = as_tensor(value, name)
    if labels.is_floating_point() or labels.shape[1:].numel() > 1:
        raise Refusal(
            f"{name} is {str(labels.dtype).removeprefix('torch.')}{list(labels.shape)}. "
            "Give one integer class for each sample, or no labels for a model that is no classifier."
        )
    return labels.flatten().long()


def checked(inputs: list[torch.Tensor], labels: torch.Tensor | None, name: str) -> TestSet:
    counts = [len(each) for each in (*inputs, labels) if each is not None]
    if not counts[0]:
        raise Refusal(f"{name} has no samples. Give at least one.")
    if len(set(counts)) > 1:
        raise Refusal(f"The arrays of {name} have {counts} samples. Give each as many.")
    return TestSet(inputs, labels)


def from_arrays(arrays: Mapping[str, Any], example: Inputs, name: str) -> TestSet:
    numbered = [f"inputs_{index}" for index in range(len(example))]
    keys = numbered if len(example) > 1 or numbered[0] in arrays else ["inputs"]
    if any(key not in arrays for key in keys) or f"inputs_{len(example)}" in arrays:
        raise Refusal(
            f"{name} has the arrays {', '.join(arrays) or '(none)'}, but the model needs {', '.join(keys)}. "
            "Name them so."
        )

    def read(key: str) -> Any:
        try:
            return arrays[key]
        except ValueError as error:
            raise Refusal(
                f'"{key}" of {name} is pickled or damaged ({error}). Save an array of numbers.'
            ) from error

    inputs = [
        as_stack(read(key), wanted, f'"{key}" of {name}') for key, wanted in zip(keys, example, strict=True)
    ]
    labels = as_labels(read("labels"), f'"labels" of {name}') if "labels" in arrays else None
    return checked(inputs, labels, name)


def read_test_set(file: str, example: Inputs) -> TestSet:
    name = f"the test set {Path(file).name}"
    try:
        with open(file, "rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as arrays:
            return from_arrays(arrays, example, name)
    except (zipfile.BadZipFile, EOFError) as error:
        raise Refusal(f"Cannot read {name} ({error}). Write it with numpy.savez.") from error


def batches_of(defined: Any) -> Iterable[Any]:
    if isinstance(defined, tuple | torch.Tensor | np.ndarray):
        return [defined]
    if isinstance(defined, Dataset) and not isinstance(defined, IterableDataset):
        defined = DataLoader(defined, batch_size=None)
    if isinstance(defined, DataLoader):
        # The files that other processes read would not count as inputs of the export.
        defined.num_workers = defined.timeout = 0
    batches: Iterable[Any] = defined
    return batches


def gather_test_set(defined: Any, example: Inputs) -> TestSet:
    """From a tuple of inputs and labels, anything that yields such tuples, or a function that gives one."""
    name = "`test_set`"
    defined = defined() if callable(defined) else defined
    if isinstance(defined, Mapping):
        return from_arrays(defined, example, name)
    stacks, labels = [], []
    for batch in batches_of(defined):
        values = list(batch) if isinstance(batch, tuple | list) else [batch]
        if values and isinstance(values[0], tuple | list):
            values[:1] = values[0]
        if len(values) - len(example) not in (0, 1):
            raise Refusal(
                f"A sample of {name} has {len(values)} parts. Give the model's {len(example)} input(s), "
                "and then perhaps the label."
            )
        stacks.append([as_stack(value, wanted, name) for value, wanted in zip(values, example, strict=False)])
        # A regression's targets are no classes. Its outputs are still compared with the float model's.
        targets = [as_tensor(value, name) for value in values[len(example) :] if not isinstance(value, float)]
        labels += [as_labels(each, f"A label of {name}") for each in targets if not each.is_floating_point()]
    if not stacks:
        raise Refusal(f"{name} has no samples. Give at least one.")
    inputs = [torch.cat(pieces) for pieces in zip(*stacks, strict=True)]
    return checked(inputs, torch.cat(labels) if labels else None, name)
