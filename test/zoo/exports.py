"""Exports many scripts in one process, since importing torch and ExecuTorch takes longer than an export."""

import contextlib
import json
import shutil
import sys
import time
from pathlib import Path

from et_cm33_export.main import attempt
from et_cm33_export.request import Request
from et_cm33_export.watch import InputWatcher

ROOT = Path(__file__).resolve().parents[2]
BOARDS = {"portable": "qemu", "cortex-m": "qemu", "ethos-u": "imx93"}
MODELS = sorted(script for script in (ROOT / "test/zoo/models").glob("*.py") if script.stem != "samples")
# Python cannot remove a watcher's audit hook, so all exports share one.
WATCHER = InputWatcher([])


def request_for(script, backend, output, **options):
    board = json.loads((ROOT / "firmware/boards" / BOARDS[backend] / "export.json").read_text())
    if npu := backend == "ethos-u" and board["ethosU"]:
        options |= {
            "target": npu["target"],
            "system_config": npu["systemConfig"],
            "memory_mode": npu["memoryMode"],
        }
    options = {"channels_last": False, "quantized_io": False} | options
    return Request(str(script), str(script.parent), str(output), backend, **options)


def export(script, backend, output, **options):
    """Writes `output`/NAME.pte with its .json, as export-model does. Returns the exporter's result."""
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir(parents=True)
    started = time.process_time()
    with (
        (output / "export.log").open("w") as log,
        contextlib.redirect_stdout(log),
        contextlib.redirect_stderr(log),
    ):
        result = attempt(request_for(script, backend, output, **options), WATCHER)
    if "error" not in result:
        result = {key: value for key, value in result.items() if key not in ("inputs", "missingModules")}
        reasons = (instruction.pop("reason", None) for instruction in result["instructions"])
        result["reasons"] = list(filter(None, reasons))
        (output / "model.pte").rename(output / f"{output.name}.pte")
        (output / f"{output.name}.json").write_text(
            json.dumps({"schemaVersion": 1, "backend": backend} | result)
        )
    outcome = result.get("error", "exported")
    print(f"{output.name}: {outcome} ({time.process_time() - started:.1f} s)", file=sys.stderr, flush=True)
    return result
