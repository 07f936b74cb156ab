import fs from "node:fs";
import path from "node:path";
import { cliJson } from "./cli.ts";
import { fixture, repoRoot, scratch } from "./files.ts";
import { type MethodSpec, writeModel } from "./pte.ts";

export const bringUpFolder = path.join(repoRoot, "firmware/examples/bring-up");

/** For `executorch-package`: the real runner then runs test/fixtures/firmware/stand-in/engine.cpp. */
export const standInPackage = fixture("firmware/stand-in");

/** What the stand-in does in place of a sound inference, when the method has this name. */
export type Mishap =
  | "error"
  | "abort"
  | "fault"
  | "undefined"
  | "overflow"
  | "hungry"
  | "hang"
  | "chatty"
  | "deep"
  | "slow"
  | "waiting";

/** "counting" has state: it also adds the number of inferences since its last reset. */
type StandInName = "forward" | "counting" | Mishap;

export const standInInput = Float32Array.from({ length: 1000 }, (_, index) => index / 8 - 2);
export const standInOutput = standInInput.map((value) => value + value);

export function standInMethod(name: StandInName = "forward"): MethodSpec {
  const tensors = [{ shape: [standInInput.length] }];
  return { name, inputs: tensors, outputs: tensors, operators: ["aten::add.out"] };
}

/** A model for the stand-in, with reference data. */
export function writeStandInModel(file: string, method?: StandInName, expected = standInOutput) {
  return writeModel(file, standInMethod(method), { inputs: [standInInput], outputs: [expected] });
}

async function build(args: string[], layout: string[]) {
  const folder = scratch();
  const parts = layout.flatMap((part) => ["--layout", part]);
  const result = await cliJson(["build-firmware", ...args, ...parts, "--output-dir", folder]);
  if (result.code !== 0) throw new Error(result.stderr);
  return { folder, elf: result.json.elf as string, buildId: result.json.buildId as string };
}

/** The real runner for QEMU, around the stand-in. Unless it embeds its model, it serves every mishap. */
export async function buildTestFirmware({
  layout = [] as string[],
  executorch = standInPackage,
  model = writeStandInModel(path.join(scratch(), "double.pte")),
} = {}) {
  const args = ["--board=qemu", "--toolchain=system", "--executorch-package", executorch, "--model", model];
  return { model, ...(await build(args, layout)) };
}

export function buildBringUp({ layout = [] as string[] } = {}) {
  return build(["--config", path.join(bringUpFolder, "et-cm33.yml")], layout);
}

export function copyOfBringUp(name = "project") {
  const cwd = path.join(scratch(), name);
  fs.cpSync(bringUpFolder, cwd, { recursive: true, filter: (source) => path.basename(source) !== "build" });
  return cwd;
}
