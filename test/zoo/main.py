"""Exports the zoo, builds one firmware for each board, runs every model on it and prints a table.

Options that are not listed here, such as --toolchain, go to build-firmware.
"""

import argparse
import json
import logging
import sys
from collections import Counter
from pathlib import Path

import runs
from exports import BOARDS, MODELS, export
from random_networks import write_networks

# Operators that only convert, lay out or store, and so are no work that fell back.
NO_WORK = ("quantize_per_tensor", "dim_order_ops::", "aten::copy_")
MOVE_INT8 = ("aten::cat", "aten::slice_copy", "aten::constant_pad_nd", "aten::permute_copy")


def fallbacks(result):
    """The operators that neither CMSIS-NN nor the NPU took."""
    names = [instruction["operator"] for instruction in result["instructions"]]
    spared = NO_WORK + (() if "EthosUBackend" in names else MOVE_INT8)
    left = [name for name in names if name.startswith("aten::") and not any(part in name for part in spared)]
    return sorted({name.removeprefix("aten::").partition(".")[0] for name in left})


def verdict_of(result, run):
    if "error" in result:
        return "refused"
    # The reference is the int8 graph's, so this is what ties it to the float model.
    if any("int8" in warning and "alibrat" in warning for warning in result["warnings"]):
        return "imprecise"
    if run is None:
        return "exported"
    return "pass" if run["verdict"] == "pass" and run["outputsChecked"] else "FAIL"


def cell(backend, result, run):
    verdict = verdict_of(result, run)
    if verdict == "refused" or backend == "portable":
        return verdict
    parts = sum(instruction["operator"] == "EthosUBackend" for instruction in result["instructions"])
    notes = [f"{parts} NPU parts"] * (backend == "ethos-u" and parts != 1)
    if left := fallbacks(result):
        notes.append(f"portable: {', '.join(left)}")
    return "; ".join([verdict, *notes])


def report(names, backends, results, found):
    rows = [["Model", *(f"`{backend}`" for backend in backends)], ["---"] * (len(backends) + 1)]
    counts = Counter()
    for name in names:
        cases = [
            (backend, results[f"{name}-{backend}"], found.get(f"{name}-{backend}")) for backend in backends
        ]
        rows.append([f"`{name}`", *(cell(*case) for case in cases)])
        counts.update(verdict_of(*case[1:]) for case in cases)
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")
    totals = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    print(f"\nOf {counts.total()}: {totals}.")
    for name, run in found.items():
        if run["verdict"] != "pass":
            print(f"{name}: {run['message']}", file=sys.stderr)
    return counts


def main():
    parser = argparse.ArgumentParser("scripts/zoo", description=__doc__, allow_abbrev=False)
    parser.add_argument("--backend", action="append", choices=BOARDS, help="default: all")
    parser.add_argument("--only", default="*", help="a pattern for the models' names, such as 'audio_*'")
    parser.add_argument(
        "--random", type=int, metavar="COUNT", help="seeded random networks in place of the zoo"
    )
    parser.add_argument(
        "--no-run", action="store_true", help="only export, as with a release that is not built"
    )
    parser.add_argument("--resume", action="store_true", help="keep the exports that the output folder has")
    parser.add_argument("--output-dir", type=Path, default=Path("build/zoo"))
    options, for_build = parser.parse_known_args()
    output, backends = options.output_dir.resolve(), options.backend or list(BOARDS)
    logging.disable(logging.WARNING)

    scripts = write_networks(output / "scripts", options.random) if options.random else MODELS
    scripts = [script for script in scripts if script.match(f"{options.only}.py")]
    if not scripts:
        parser.error(f"no model matches {options.only}")
    results, models = {}, {}
    for script in scripts:
        for backend in backends:
            name = f"{script.stem}-{backend}"
            sidecar = output / name / f"{name}.json"
            is_kept = options.resume and sidecar.exists()
            results[name] = (
                json.loads(sidecar.read_text()) if is_kept else export(script, backend, output / name)
            )
            if "error" not in results[name]:
                models.setdefault(BOARDS[backend], []).append(sidecar.with_suffix(".pte"))

    found = {}
    for board, own in {} if options.no_run else models.items():
        runs.build(own, board, output / board, for_build)
        found |= runs.run(own, board, output / board)
    counts = report([script.stem for script in scripts], backends, results, found)
    failed = any(run["verdict"] != "pass" for run in found.values())
    return int(failed or bool(counts.keys() - {"pass", "exported"}))


if __name__ == "__main__":
    sys.exit(main())
