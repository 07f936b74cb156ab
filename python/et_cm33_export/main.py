"""Runs an export, and writes result.json beside the request whether it works or not."""

import gc
import json
import os
import site
import sys
import tempfile
import traceback
import warnings
from pathlib import Path
from typing import Any

from .request import Refusal, Request, read_request
from .watch import InputWatcher


def explain(error: BaseException, watcher: InputWatcher) -> str:
    """The error with the user's own frames. The hundreds in torch say nothing to them."""
    if isinstance(error, Refusal):
        return str(error)
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if watcher.is_local(frame.filename)
    ]
    cause = traceback.format_exception_only(error)
    lines = "".join([*traceback.format_list(frames[-5:]), *cause]).rstrip().splitlines()
    advice = []
    if isinstance(error, ModuleNotFoundError):
        advice = ['Add its package to "exporter-packages", or install it in the "exporter-python".']
    elif isinstance(error, FileNotFoundError):
        advice = ["Relative paths start at the script's folder."]
    return "\n".join([*(line[:500] for line in lines[:40]), *advice])


def collect_only_new_garbage() -> None:
    """Tracing makes millions of objects, and each full collection would walk all of torch's again."""
    if not gc.get_freeze_count():
        gc.freeze()
    gc.set_threshold(500_000, 20, 100)
    gc.enable()


def attempt(request: Request, watcher: InputWatcher) -> dict[str, Any]:
    try:
        from .export import export

        collect_only_new_garbage()
        return export(request, watcher) | watcher.report()
    except (Exception, SystemExit) as error:
        traceback.print_exc(file=sys.stderr)
        return {"error": explain(error, watcher)}


def main(request_file: Path) -> int:
    request = read_request(request_file)
    warnings.simplefilter("ignore", FutureWarning)
    for folder in request.package_folders:
        site.addsitedir(folder)
    # The Arm backend splits Vela's command line at spaces, also those in its temporary folder.
    if " " in tempfile.gettempdir() and os.access("/tmp", os.W_OK):
        tempfile.tempdir = "/tmp"
    watcher = InputWatcher([request.output, *request.package_folders])
    result = attempt(request, watcher)
    request_file.with_name("result.json").write_text(json.dumps(result), encoding="utf-8")
    return int("error" in result)
