// A report that could not be uploaded, as when the artifact quota is full, reaches the comment as text instead.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { type Files, readZip, writeZip } from "../formats/zip.ts";
import { writeFileAtomically } from "../host/files.ts";
import type { Artifact } from "../host/github/artifacts.ts";
import type { RunContext } from "../host/github/context.ts";
import type { Item } from "../memory/usage.ts";
import type { MemoryReport } from "../report/document.ts";

/** More than a comment shows. */
const MAX_ROWS = 50;

function folderOf({ runId }: RunContext): string {
  return path.join(process.env.RUNNER_TEMP || os.tmpdir(), `et-cm33-unstored-${runId}`);
}

/** An input of a step holds 128 KiB at most. Small items are merged, so that every sum stays right. */
export function withoutDetail(memory: MemoryReport): MemoryReport {
  const rest = new Map<string, Item>();
  for (const item of memory.items.slice(MAX_ROWS)) {
    const key = `${item.region} ${item.group}`;
    rest.set(key, { ...item, size: item.size + (rest.get(key)?.size ?? 0) });
  }
  return { ...memory, items: [...memory.items.slice(0, MAX_ROWS), ...rest.values()], history: undefined };
}

type Documents = Record<string, object | undefined>;

/** Documents by file name, as one line of text that a job's output can carry. */
export function pack(documents: Documents): string {
  const files = Object.entries(documents).flatMap(([file, document]) =>
    document ? [[file, Buffer.from(JSON.stringify(document))] as const] : [],
  );
  return Buffer.from(writeZip(new Map(files))).toString("base64");
}

export function unpack(packed: string, label: string, maxBytes: number): Files {
  return readZip(Buffer.from(packed, "base64"), label, maxBytes);
}

export function keepUnstored(context: RunContext, name: string, documents: Documents): void {
  writeFileAtomically(path.join(folderOf(context), name), `${name}=${pack(documents)}`);
}

/** Those of this job, one a line. */
export function unstoredLines(context: RunContext): string[] {
  const folder = folderOf(context);
  return fs.existsSync(folder)
    ? fs.readdirSync(folder).map((name) => fs.readFileSync(path.join(folder, name), "utf8"))
    : [];
}

/** They count as newer than any artifact, which is an earlier attempt's. */
export function asArtifacts(lines: readonly string[]): Artifact[] {
  return lines.map((line, index) => {
    const [name = "", content = ""] = line.split("=");
    const read: Artifact["read"] = (maxBytes) =>
      Promise.resolve(unpack(content, `The report ${name}`, maxBytes));
    return { id: -1 - index, name, created: Number.MAX_SAFE_INTEGER, read };
  });
}
