import path from "node:path";
import { type Document, isMap, isScalar, parseDocument } from "yaml";
import { type Board, findBoard } from "../boards/boards.ts";
import { CONFIG_VERSION } from "../config/config-file.ts";
import { forwardSlashes } from "../host/files.ts";
import type { Bank } from "../memory/report.ts";
import type { AllSettings } from "../settings/all.ts";

const HEADROOM = 1.1;
const GROWTH_PER_CHANGE = "2KiB";

/** A tenth more than today's use, in whole KiB, and never more than the bank holds. */
export function proposeBudget({ used, length }: Pick<Bank, "used" | "length">): {
  max: string;
  "max-growth": string;
} {
  const kib = Math.max(1, Math.ceil((used * HEADROOM) / 1024));
  return { max: kib * 1024 >= length ? "100%" : `${kib}KiB`, "max-growth": GROWTH_PER_CHANGE };
}

/** The settings that say what to build. Mirrors and tools belong to a machine, and are left out. */
export function describeBuild(settings: AllSettings, folder: string): Record<string, unknown> {
  const relative = (file: string | undefined): string | undefined =>
    file && path.isAbsolute(file) ? forwardSlashes(path.relative(folder, file)) || "." : file;
  const { model, project, patches } = settings;
  const described = {
    model: model.length > 1 ? model.map(relative) : relative(model[0]),
    script: relative(settings.script),
    backend: settings.backend,
    app: relative(settings.app),
    project:
      project && ("folder" in project ? relative(project.folder) : `executorch:${project.inExecutorch}`),
    preset: settings.preset,
    patches: patches.length > 0 ? patches.map(({ text }) => text) : undefined,
    toolchain: settings.toolchain,
    "sdk-version": settings.sdkVersion,
    ref: settings.ref,
  };
  return Object.fromEntries(Object.entries(described).filter(([, value]) => value !== undefined));
}

/** The board's key as the file spells it. */
function boardKey(document: Document, board: Board): string {
  const boards = document.get("boards");
  const names = isMap(boards)
    ? boards.items.flatMap(({ key }) => (isScalar(key) ? [String(key.value)] : []))
    : [];
  return names.find((name) => findBoard(name).id === board.id) ?? board.id;
}

/** Adds to a board's section what neither it nor the top level has. Nothing in `source` is changed or lost. */
export function extendConfig(
  source: string | undefined,
  board: Board,
  wanted: Record<string, unknown>,
): string {
  // Failsafe, as the reader is: a commit of digits or 14.20 is written back as it was typed.
  const document: Document = parseDocument(source ?? `version: ${CONFIG_VERSION}\n`, { schema: "failsafe" });
  const section = ["boards", boardKey(document, board)];
  const additions = Object.entries(wanted).filter(
    ([key]) => !document.has(key) && !document.hasIn([...section, key]),
  );
  if (source !== undefined && additions.length === 0 && document.hasIn(section)) return source;

  if (!isMap(document.contents)) document.contents = document.createNode({});
  for (const keys of [["boards"], section]) {
    if (!isMap(document.getIn(keys))) document.setIn(keys, document.createNode({}));
  }
  for (const [key, value] of additions) document.setIn([...section, key], document.createNode(value));
  return document.toString({ lineWidth: 0 });
}
