import fs from "node:fs";
import { messageOf, UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { cacheRoot } from "../host/cache/location.ts";
import { findOnPath } from "../host/process.ts";
import { installCommand } from "../host/system-tools.ts";
import { isRealBoard } from "../run/routes/table.ts";
import { examineRig } from "../run/rigs/examine.ts";
import type { RigSettings } from "../settings/run.ts";
import type { ToolchainSettings } from "../settings/toolchain.ts";
import { chooseArchive } from "../toolchain/releases.ts";
import { type NeedSettings, systemNeeds } from "./needs.ts";

type Settings = NeedSettings & ToolchainSettings & RigSettings;

interface Diagnosis {
  name: string;
  /** A warning costs time or one feature; "missing" stops the pipeline. */
  status: "ok" | "warning" | "missing";
  detail: string;
}

async function systemDiagnoses(settings: Settings): Promise<Diagnosis[]> {
  return (await systemNeeds(settings)).map(({ tool, purpose, optional, present }) => ({
    name: tool,
    status: present ? "ok" : optional ? "warning" : "missing",
    detail: present ? `It ${purpose}.` : `It ${purpose}. Install it: ${installCommand(tool)}`,
  }));
}

function toolchainDiagnoses(settings: Settings): Diagnosis[] {
  if (settings.toolchain?.toLowerCase() === "system") return [];
  try {
    return [
      {
        name: "toolchain",
        status: "ok",
        detail: `${chooseArchive(settings).release} is downloaded when first needed.`,
      },
    ];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return [{ name: "toolchain", status: "missing", detail: error.message }];
  }
}

function buildToolDiagnosis(name: string): Diagnosis {
  return {
    name,
    status: "ok",
    detail: findOnPath(name) ?? "A pinned release is installed with pip when first needed.",
  };
}

function cacheDiagnosis(): Diagnosis {
  try {
    fs.mkdirSync(cacheRoot(), { recursive: true });
    fs.accessSync(cacheRoot(), fs.constants.W_OK);
    return { name: "cache", status: "ok", detail: cacheRoot() };
  } catch (error) {
    return {
      name: "cache",
      status: "warning",
      detail: `${messageOf(error)}. Set ET_CM33_CACHE to a writable folder.`,
    };
  }
}

async function boardDiagnoses({ board, ...settings }: Settings): Promise<Diagnosis[]> {
  // For an emulator, the system findings say it all.
  if (!board || !isRealBoard(board)) return [];
  const checks = await examineRig({ ...settings, board });
  if (checks.length === 0)
    return [
      {
        name: board.id,
        status: "warning",
        detail: "No board is attached, so nothing will run. See docs/hardware.md.",
      },
    ];
  return checks.map(({ name, ok, detail }) => ({ name, status: ok ? "ok" : "missing", detail }));
}

/** What this machine, and any board attached to it, lacks for these settings. */
export async function examineMachine(settings: Settings): Promise<JobReport> {
  const findings = [
    ...(await systemDiagnoses(settings)),
    ...toolchainDiagnoses(settings),
    ...["cmake", "ninja"].map(buildToolDiagnosis),
    cacheDiagnosis(),
    ...(await boardDiagnoses(settings)),
  ];
  const width = Math.max(...findings.map(({ name }) => name.length));
  const missing = findings.filter(({ status }) => status === "missing").map(({ name }) => name);
  return {
    document: { ok: missing.length === 0, findings },
    text: findings
      .map(({ name, status, detail }) => `${status.padEnd(8)} ${name.padEnd(width)}  ${detail}`)
      .join("\n"),
    failure: missing.length === 0 ? undefined : { message: `Not ready: ${missing.join(", ")}.`, exitCode: 2 },
  };
}
