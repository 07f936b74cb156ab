import fs from "node:fs";
import type { Board } from "../boards/boards.ts";
import { fitsStockLayout } from "../firmware/layout.ts";
import { messageOf, UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { cacheRoot } from "../host/cache/location.ts";
import { displayPath } from "../host/files.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { findOnPath } from "../host/process.ts";
import { installCommand } from "../host/system-tools.ts";
import type { Model } from "../model/load.ts";
import type { Journal } from "../targets/route.ts";
import { isRealBoard } from "../targets/table.ts";
import { type Examination, examineRigs } from "../targets/rigs/examine.ts";
import type { LayoutRequest } from "../settings/layout.ts";
import { outputFolder } from "../settings/output-folder.ts";
import type { EmulatorSettings } from "../settings/routes.ts";
import type { RigSettings } from "../settings/run.ts";
import type { ToolchainSettings } from "../settings/toolchain.ts";
import { chooseArchive } from "../toolchain/releases.ts";
import { type NeedSettings, systemNeeds, usableModels } from "./needs.ts";
import { reportPage, type Section } from "./report.ts";

type Settings = NeedSettings &
  ToolchainSettings &
  RigSettings &
  EmulatorSettings & { layout?: LayoutRequest; outputDir?: string; report: boolean };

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

function rigDiagnoses(board: Board, examinations: readonly Examination[]): Diagnosis[] {
  if (examinations.length === 0)
    return [
      {
        name: board.id,
        status: "warning",
        detail: "No board is attached, so firmware runs at most on an emulator. See docs/guide/hardware.md.",
      },
    ];
  return examinations.flatMap(({ rig, checks }) =>
    checks.map(({ name, ok, detail }) => ({
      name: `${rig.name}: ${name}`,
      status: ok ? "ok" : "missing",
      detail,
    })),
  );
}

function layoutDiagnoses(board: Board, { layout }: Settings, models: readonly Model[]): Diagnosis[] {
  if (layout?.base !== undefined || !fitsStockLayout(board, models)) return [];
  return [
    {
      name: "layout",
      status: "ok",
      detail: 'The model fits "layout: stock", which needs no change to the board\'s device tree.',
    },
  ];
}

/** What this machine, and any board attached to it, lacks for these settings. */
export async function examineMachine(settings: Settings): Promise<JobReport> {
  const { board } = settings;
  const models = usableModels(settings.model);
  const facts: Section[] = [];
  const journal: Journal | undefined = settings.report ? (...section) => void facts.push(section) : undefined;
  // For an emulator, the system's programs say it all.
  const isReal = board !== undefined && isRealBoard(board);
  const examinations = isReal ? await examineRigs({ ...settings, board }, models[0], journal) : [];
  const findings = [
    ...(await systemDiagnoses(settings)),
    ...toolchainDiagnoses(settings),
    ...["cmake", "ninja"].map(buildToolDiagnosis),
    cacheDiagnosis(),
    ...(isReal ? [...layoutDiagnoses(board, settings, models), ...rigDiagnoses(board, examinations)] : []),
  ];
  const width = Math.max(...findings.map(({ name }) => name.length));
  const text = findings
    .map(({ name, status, detail }) => `${status.padEnd(8)} ${name.padEnd(width)}  ${detail}`)
    .join("\n");
  const rigs = examinations.map(({ rig }) => rig);
  const report = settings.report
    ? new Outputs(outputFolder(settings)).write(
        "doctor.md",
        await reportPage([["Checks", text], ...facts], rigs),
      )
    : undefined;
  const missing = findings.filter(({ status }) => status === "missing").map(({ name }) => name);
  return {
    document: { ok: missing.length === 0, findings, report },
    text:
      report === undefined
        ? text
        : `${text}\n\nThe report is ${displayPath(report)}. Read it before you post it.`,
    failure: missing.length === 0 ? undefined : { message: `Not ready: ${missing.join(", ")}.`, exitCode: 2 },
  };
}
