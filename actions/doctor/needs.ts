import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { findOnPath } from "../host/process.ts";
import { canMakeEnvironments } from "../host/python.ts";
import type { SystemTool } from "../host/system-tools.ts";
import { loadModel, type Model } from "../model/load.ts";
import { ROUTE_TABLE } from "../targets/table.ts";
import { needsNoNpu } from "../targets/runnable.ts";
import type { AllSettings } from "../settings/all.ts";
import type { Via } from "../settings/routes.ts";

export interface Need {
  tool: SystemTool;
  purpose: string;
  /** The pipeline passes without it. */
  optional: boolean;
  present: boolean;
}

export type NeedSettings = Pick<
  AllSettings,
  "board" | "toolchain" | "toolchainUrl" | "python" | "project" | "via" | "model" | "backend"
>;

/** A model that does not exist yet, or is unusable, is the pipeline's to report. */
export function usableModels(files: readonly string[]): Model[] {
  try {
    return files.map((file) => loadModel(file));
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

function isCpuOnly({ model, backend }: NeedSettings): boolean {
  if (backend !== undefined) return backend === "portable" || backend === "cortex-m";
  return needsNoNpu(usableModels(model));
}

/** The system programs that a pipeline with these settings calls. With no board, those of any board. */
export async function systemNeeds(settings: NeedSettings): Promise<Need[]> {
  const needs: Need[] = [];
  const need = (
    tool: SystemTool,
    purpose: string,
    { optional = false, present = findOnPath(tool) !== undefined } = {},
  ): void => {
    needs.push({ tool, purpose, optional, present });
  };

  need("git", "fetches ExecuTorch and the SDK");
  need("python3", "installs CMake, Ninja and the exporter", {
    present: await canMakeEnvironments(settings.python),
  });
  if (settings.toolchain?.toLowerCase() !== "system" || settings.toolchainUrl !== undefined) {
    if (process.platform === "linux") need("xz", "unpacks the toolchain");
  } else if (!process.env.ARMGCC_DIR || !fs.existsSync(path.join(process.env.ARMGCC_DIR, "bin"))) {
    need("arm-none-eabi-gcc", 'is what "toolchain: system" asks for');
  }
  const { board } = settings;
  // A real board may not be attached here.
  const via =
    settings.via ?? (board ? (board.via as Via[]).find((each) => ROUTE_TABLE[each].isEmulator) : "qemu");
  for (const { tool, purpose, optional } of via ? ROUTE_TABLE[via].tools : [])
    need(tool, purpose, { optional });
  if (via === undefined && isCpuOnly(settings))
    need("qemu-system-arm", "runs a model that needs no NPU", { optional: true });
  if (settings.project !== undefined) need("ccache", "speeds up your own project", { optional: true });
  return needs;
}
