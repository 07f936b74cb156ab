"""Compiles a graph with Vela, and drives the NPU model as the driver does."""

import contextlib
import functools
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tosa_reference_model
from et_cm33_emulator.ethos_u import BusError, EthosU65
from ethosu.vela import vela
from graph import Graph

STREAM, CONSTANTS, SCRATCH = 0x1000_0000, 0x2000_0000, 0x3000_0000
STATUS, CMD, RESET = 0x04, 0x08, 0x0C
SUCCESS = 0xFFFF0022
VELA_FLAGS = [
    "--accelerator-config=ethos-u65-256",
    "--config=Arm/vela.ini",
    "--system-config=Ethos_U65_High_End",
    "--memory-mode=Shared_Sram",
    "--output-format=raw",
]


@dataclass
class Job:
    """Memory with one compiled graph and its inputs in it, and nothing around them."""

    areas: dict
    output: slice
    expected: np.ndarray

    def view(self, address, size):
        start = address & ~0x0FFF_FFFF
        if start not in self.areas or address - start + size > len(self.areas[start]):
            raise BusError(f"{size} bytes at {address:#x} are not memory")
        return self.areas[start][address - start :][:size]

    def copy(self):
        return Job({start: area.copy() for start, area in self.areas.items()}, self.output, self.expected)

    def run(self, npu=None):
        npu = npu or EthosU65(self)
        for offset, value in {
            0x10: STREAM,
            0x20: len(self.areas[STREAM]),
            0x80: CONSTANTS,
            0x88: SCRATCH,
        }.items():
            npu.write(offset, value)
        npu.write(CMD, 1)
        return npu

    @property
    def actual(self):
        return self.areas[SCRATCH][self.output].view(self.expected.dtype)


def command_stream(payload):
    """Skips the records for the driver: type 1 has two more words, and type 2 starts the stream."""
    words, at = payload.view("<u4"), 1
    while words[at] & 0xFF != 2:
        at += 3 if words[at] & 0xFF == 1 else 1
    return payload[4 * (at + 1) :]


@functools.cache
def compile_graph(family, seed):
    """Even seeds give 8-bit graphs, and odd ones 16-bit. Run a copy of the result."""
    graph = Graph([seed, *family.__name__.encode()])
    output = family(graph, 16 if seed % 2 else 8)
    tosa = graph.serialize(output)
    (expected,), status = tosa_reference_model.run(tosa, graph.inputs)
    assert status == tosa_reference_model.GraphStatus.TOSA_VALID, status
    with compiled_by_vela("graph.tosa", tosa, graph.vela_flags) as folder:
        compiled = dict(np.load(folder / "graph_vela.npz", allow_pickle=True))
    return job_of(compiled, graph.inputs, expected.ravel().view(f"int{output.bits}"), graph.random)


@contextlib.contextmanager
def compiled_by_vela(name, model, flags):
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        Path(folder, name).write_bytes(model)
        vela.main([*VELA_FLAGS, *flags, f"--output-dir={folder}", f"{folder}/{name}"])
        yield Path(folder)


def job_of(compiled, inputs, expected, random):
    scratch = random.integers(0, 256, compiled["scratch_shape"][0], np.uint8)
    for offset, values in zip(compiled["input_offset"], inputs, strict=True):
        scratch[offset : offset + values.nbytes] = values.ravel().view(np.uint8)
    payload, constants = (
        np.frombuffer(bytearray(compiled[name].tobytes()), np.uint8) for name in ("cmd_data", "weight_data")
    )
    areas = {STREAM: command_stream(payload), CONSTANTS: constants, SCRATCH: scratch}
    start = int(compiled["output_offset"][0])
    return Job(areas, slice(start, start + expected.nbytes), expected)
