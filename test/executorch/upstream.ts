import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { strToU8, zipSync } from "fflate";
import { fixture, scratch, writeTree } from "../support/files.ts";

const FLATBUFFERS = {
  "include/flatbuffers/base.h": ["MAJOR 24", "MINOR 3", "REVISION 25"]
    .map((part) => `#define FLATBUFFERS_VERSION_${part}\n`)
    .join(""),
  LICENSE: "A stand-in for FlatBuffers' licence.\n",
};

const CMSIS_NN = {
  "Include/arm_nnfunctions.h": 'extern "C" int arm_triple_s8(int value);\n',
  "Source/Basic/arm_triple_s8.c":
    "int arm_nn_scale(int);\n\nint arm_triple_s8(int value)\n{\n  return arm_nn_scale(value);\n}\n",
  "Source/Support/helpers.c":
    "extern const int factors[1];\n\nint arm_nn_scale(int value) { return value * factors[0]; /* not arm_unused_s8() */ }\n",
  "Source/Support/tables.c": "const int factors[1] = {3};\n",
  "Source/Basic/arm_unused_s8.c": "#error No kernel needs this.\nint arm_unused_s8(void) { return 0; }\n",
  LICENSE: "A stand-in for CMSIS-NN's licence.\n",
};

function flatcScript(version: string) {
  return `#!/bin/sh\n[ "$1" = --version ] && echo "flatc version ${version}" || touch program_generated.h\n`;
}

export function git(cwd: string, ...args: string[]) {
  const identity = [
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.invalid",
    "-c",
    "commit.gpgsign=false",
  ];
  return execFileSync("git", [...identity, ...args], { cwd, encoding: "utf8" }).trim();
}

function publish(folder: string, tag: string, submodules: Record<string, string> = {}) {
  git(folder, "init", "--quiet", "--initial-branch=main");
  git(folder, "add", ".");
  for (const [name, commit] of Object.entries(submodules))
    git(folder, "update-index", "--add", "--cacheinfo", `160000,${commit},${name}`);
  git(folder, "commit", "--quiet", "--message=Stand-in");
  git(folder, "tag", tag);
  return git(folder, "rev-parse", "HEAD");
}

/** A checkout of the miniature, with its submodule, in a folder of this name. */
export function makeCheckout(name = "checkout") {
  const folder = path.join(scratch(), name);
  fs.cpSync(fixture("executorch/source"), folder, { recursive: true });
  writeTree(path.join(folder, "third-party/flatbuffers"), FLATBUFFERS);
  return folder;
}

/** A folder for `git-mirror`, with the miniature as v1.4.1. */
export function makeMirror() {
  const mirror = scratch();
  const repository = path.join(mirror, "pytorch/executorch");
  const flatbuffers = publish(writeTree(path.join(mirror, "google/flatbuffers"), FLATBUFFERS), "v24.3.25");
  publish(writeTree(path.join(mirror, "ARM-software/CMSIS-NN"), CMSIS_NN), "v7.0.0");
  fs.cpSync(fixture("executorch/source"), repository, { recursive: true });
  const commit = publish(repository, "v1.4.1", { "third-party/flatbuffers": flatbuffers });
  return { mirror, repository, commit };
}

/** A folder for `pip-index`, whose executorch wheel depends on a torch that it lacks. */
export function makePackageIndex(flatcVersion = "24.3.25") {
  const name = "executorch-1.4.1-py3-none-any.whl";
  const wheel = zipSync({
    "executorch/data/bin/flatc": strToU8(flatcScript(flatcVersion)),
    "executorch-1.4.1.dist-info/METADATA": strToU8(
      "Metadata-Version: 2.1\nName: executorch\nVersion: 1.4.1\nRequires-Dist: torch\n",
    ),
    "executorch-1.4.1.dist-info/WHEEL": strToU8(
      "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    ),
  });
  return scratch({ [`executorch/${name}`]: wheel, "executorch/index.html": `<a href="${name}">${name}</a>` });
}

/** An environment with a flatc of this version first on PATH. */
export function withFlatc(version = "24.3.25") {
  const folder = scratch();
  fs.writeFileSync(path.join(folder, "flatc"), flatcScript(version), { mode: 0o755 });
  return { PATH: `${folder}${path.delimiter}${process.env.PATH}` };
}
