import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { didYouMean } from "../formats/suggest.ts";
import { forwardSlashes } from "../host/files.ts";
import type { PatchRequest } from "../settings/patching.ts";
import { builtInNames, builtInPatch } from "./built-in.ts";
import { readDiffs } from "./diff.ts";
import type { Patch } from "./patch.ts";

export interface PatchRecord {
  name: string;
  sha256: string;
}

const inSeriesOrder = new Intl.Collator("en", { numeric: true }).compare;

async function diffFiles({ text, base }: PatchRequest): Promise<string[]> {
  const target = path.resolve(base, text);
  const stats = fs.statSync(target, { throwIfNoEntry: false });
  if (stats && !stats.isDirectory()) return [target];
  if (!stats && !/[*?[{]/.test(text)) {
    throw new UserError(
      `The patch "${text}" is neither a file nor a built-in patch (${builtInNames().join(", ")}).${didYouMean(text, builtInNames())}`,
    );
  }
  const { glob } = await import("tinyglobby");
  const files = await (stats
    ? glob("*.{patch,diff}", { cwd: target, absolute: true, caseSensitiveMatch: false })
    : glob(forwardSlashes(text), { cwd: base, absolute: true, expandDirectories: false }));
  if (files.length === 0)
    throw new UserError(
      `"${text}" ${stats ? "holds no .patch or .diff file" : "matches no file"}. Check the path.`,
    );
  return files.sort(inSeriesOrder);
}

/** Reads patches in the order given. A bare string is a built-in's name. One that is named twice counts once. */
export async function loadPatches(requests: readonly (PatchRequest | string)[]): Promise<Patch[]> {
  const patches: Patch[] = [];
  for (const request of requests) {
    const name = typeof request === "string" ? request : request.text.toLowerCase();
    if (typeof request === "string" || builtInNames().includes(name)) patches.push(builtInPatch(name));
    else patches.push(...(await diffFiles(request)).flatMap(readDiffs));
  }
  return [...new Map(patches.map((patch) => [`${patch.name} ${patch.sha256}`, patch])).values()];
}

export function describePatches(patches: readonly Patch[]): PatchRecord[] {
  return patches.map(({ name, sha256 }) => ({ name, sha256 }));
}
