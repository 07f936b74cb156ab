"""Exports the zoo, builds one firmware for each board, runs every model on it and lists those of note.

Options that are not listed here, such as --toolchain, go to build-firmware.
"""

import argparse
import json
import logging
import sys
from collections import Counter
from itertools import product
from pathlib import Path

import runs
from exports import BOARDS, MODELS, export
from random_networks import write_networks

# Operators that only convert, lay out or store, and so are no work that fell back.
NO_WORK = ("quantize_per_tensor", "dim_order_ops::", "aten::copy_")
MOVE_INT8 = ("aten::cat", "aten::slice_copy", "aten::constant_pad_nd", "aten::permute_copy")
GOOD = {"pass", "exported"}


def fallbacks(result):
    """The operators that neither CMSIS-NN nor the NPU took."""
    names = [instruction["operator"] for instruction in result["instructions"]]
    spared = NO_WORK + (() if "EthosUBackend" in names else MOVE_INT8)
    left = [name for name in names if name.startswith("aten::") and not any(part in name for part in spared)]
    return sorted({name.removeprefix("aten::").partition(".")[0] for name in left})


def verdict_of(result, run):
    if "error" in result:
        return "refused"
    if run is None:
        return "exported"
    return "pass" if run["verdict"] == "pass" and run["outputsChecked"] else "FAIL"


def remarks(backend, result, run):
    """Empty for a model that passes with all its work on the backend."""
    if (verdict := verdict_of(result, run)) not in GOOD:
        return verdict
    if backend == "portable":
        return ""
    parts = sum(instruction["operator"] == "EthosUBackend" for instruction in result["instructions"])
    notes = [f"{parts} NPU parts"] * (backend == "ethos-u" and parts != 1)
    if left := fallbacks(result):
        notes.append(f"portable: {', '.join(left)}")
    return "; ".join(notes)


def report(names, backends, results, found):
    print("| Model | Backend | Remark |\n| --- | --- | --- |")
    counts = {backend: Counter() for backend in backends}
    for name, backend in product(names, backends):
        case = results[f"{name}-{backend}"], found.get(f"{name}-{backend}")
        counts[backend][verdict_of(*case)] += 1
        if text := remarks(backend, *case):
            print(f"| `{name}` | `{backend}` | {text} |")
    print()
    for backend, verdicts in counts.items():
        print(f"{backend}: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.most_common())}")
    for name, run in found.items():
        if run["verdict"] != "pass":
            print(f"{name}: {run['message']}", file=sys.stderr)
    return all(verdicts.keys() <= GOOD for verdicts in counts.values())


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
    parser.add_argument("--resume", action="store_true", help="repeat only what failed, and what has not run")
    parser.add_argument("--output-dir", type=Path, default=Path("build/zoo"))
    options, for_build = parser.parse_known_args()
    output, backends = options.output_dir.resolve(), options.backend or list(BOARDS)
    logging.disable(logging.WARNING)

    scripts = write_networks(output / "scripts", options.random) if options.random else MODELS
    scripts = [script for script in scripts if script.match(f"{options.only}.py")]
    if not scripts:
        parser.error(f"no model matches {options.only}")
    results, models, found = {}, {}, {}
    for script in scripts:
        for backend in backends:
            name = f"{script.stem}-{backend}"
            sidecar = output / name / f"{name}.json"
            record = sidecar.with_name("zoo-run.json")
            run = json.loads(record.read_text()) if options.resume and record.exists() else None
            is_kept = options.resume and sidecar.exists() and verdict_of({}, run) in GOOD
            results[name] = (
                json.loads(sidecar.read_text()) if is_kept else export(script, backend, output / name)
            )
            if is_kept and run:
                found[name] = run
            elif "error" not in results[name]:
                models.setdefault(BOARDS[backend], []).append(sidecar.with_suffix(".pte"))

    for board, own in {} if options.no_run else models.items():
        runs.build(own, board, output / board, for_build)
        for name, run in runs.run(own, board, output / board).items():
            (output / name / "zoo-run.json").write_text(json.dumps(run))
            found[name] = run
    return int(not report([script.stem for script in scripts], backends, results, found))


if __name__ == "__main__":
    sys.exit(main())
