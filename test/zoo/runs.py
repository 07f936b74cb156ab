"""Builds one firmware for many exported models, and runs them all on it."""

import json
import subprocess
import sys

from exports import ROOT

# The union of all the models' kernels is more than an i.MX 93's ITCM holds.
FOLDERS = {"qemu": str(ROOT / "test/zoo/roomy-qemu")}
ROUTES = {"qemu": "qemu", "imx93": "emulator"}


def step(name, models, board, output, *options):
    arguments = ["--board", FOLDERS.get(board, board), "--output-dir", output, "--format", "json", *options]
    for model in models:
        arguments += ["--model", model]
    done = subprocess.run(
        ["node", ROOT / "dist/cli.js", name, *arguments], stdout=subprocess.PIPE, check=False
    )
    return json.loads(done.stdout)


def build(models, board, output, options):
    built = step("build-firmware", models, board, output, *options)
    if "error" in built:
        sys.exit(f"The firmware for {board} did not build: {built['error']}")


def run(models, board, output):
    """The run of each model, by its name."""
    return {
        case["name"]: case
        for case in step("run-firmware", models, board, output, "--via", ROUTES[board])["runs"]
    }
