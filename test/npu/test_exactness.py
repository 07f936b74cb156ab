"""The model against Arm's TOSA reference model and TFLite Micro, on graphs that the real Vela compiles."""

import ast
import os
import sys
import unittest
from pathlib import Path

import numpy as np
from et_cm33_emulator import ethos_u
from et_cm33_emulator.ethos_u import modes, weight_order
from job import STATUS, SUCCESS, compile_graph
from networks import FAMILIES
from tflite_networks import FAMILIES as TFLITE_FAMILIES
from tflite_networks import compile_network

SEEDS = int(os.environ.get("NPU_SEEDS", 16))
PACKAGE = Path(ethos_u.__file__).parent


class Coverage:
    """The modes that the model selects, and the lines that it runs."""

    def __init__(self):
        self.modes, self.lines = set(), set()

    def trace(self, frame, event, result):
        if not frame.f_code.co_filename.startswith(str(PACKAGE)):
            return None
        if event == "return" and frame.f_code is modes.select.__code__:
            self.modes.add(result)
        self.lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self.trace

    def run(self, job):
        sys.settrace(self.trace)
        try:
            return job.run()
        finally:
            sys.settrace(None)


def computing_statements(file):
    """All that a function does, but for refusing. `_from` runs on import."""
    for function in ast.walk(ast.parse(file.read_text())):
        if isinstance(function, ast.FunctionDef) and function.name != "_from":
            for node in ast.walk(function):
                is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
                if isinstance(node, ast.stmt) and not isinstance(node, ast.Raise | ast.FunctionDef):
                    if not is_docstring:
                        yield str(file), node.lineno


class Exactness(unittest.TestCase):
    def test_equals_the_reference_in_every_mode_and_on_every_line(self):
        coverage = Coverage()
        weight_order.load_weights.cache_clear()
        oracles = dict.fromkeys(FAMILIES, compile_graph) | dict.fromkeys(TFLITE_FAMILIES, compile_network)
        for family, compile_job in oracles.items():
            for seed in range(SEEDS):
                with self.subTest(family.__name__, seed=seed):
                    job = compile_job(family, seed).copy()
                    npu = coverage.run(job)
                    self.assertEqual((npu.read(STATUS), npu.problem), (SUCCESS, None))
                    np.testing.assert_array_equal(job.actual, job.expected)
            outputs = [compile_job(family, seed).expected for seed in range(SEEDS)]
            self.assertGreater(np.median([len(np.unique(each)) for each in outputs]), 5, family.__name__)

        every_mode = {mode for kind in modes.Mode.__subclasses__() for mode in kind}
        self.assertEqual(coverage.modes, every_mode - set(modes.UNTESTED))
        # The driver's side of the device has tests of its own.
        files = [file for file in PACKAGE.glob("*.py") if file.name != "device.py"]
        self.assertEqual(
            {line for file in files for line in computing_statements(file)} - coverage.lines, set()
        )
