import fs from "node:fs";
import path from "node:path";
import { messageOf, UserError } from "../formats/errors.ts";
import { forwardSlashes } from "./files.ts";
import { run } from "./process.ts";
import { requireTool } from "./system-tools.ts";

function firstBytes(file: string): string {
  const bytes = Buffer.alloc(6);
  const descriptor = fs.openSync(file, "r");
  fs.readSync(descriptor, bytes);
  fs.closeSync(descriptor);
  return bytes.toString("latin1");
}

async function unzip(file: string, folder: string): Promise<void> {
  const { extractZip } = await import("@actions/tool-cache");
  // PowerShell goes by the extension.
  const named = `${file}.zip`;
  fs.renameSync(file, named);
  try {
    await extractZip(named, folder);
  } catch (error) {
    throw new UserError(
      `Cannot unpack the archive: ${messageOf(error)}. Check the free disk space, and that unzip is installed.`,
    );
  } finally {
    fs.renameSync(named, file);
  }
}

/** Unpacks a zip or a tar, told apart by content. Both tools refuse to write outside `folder`. */
export async function unpack(file: string, folder: string): Promise<void> {
  fs.mkdirSync(folder, { recursive: true });
  const magic = firstBytes(file);
  if (magic.startsWith("PK")) return unzip(file, folder);
  if (magic === "\xfd7zXZ\0" && process.platform === "linux") requireTool("xz");
  // GNU tar takes "C:" for a host name, so the path is relative.
  await run("tar", ["--no-same-owner", "-xf", forwardSlashes(path.relative(folder, file))], {
    cwd: folder,
    env: { XZ_OPT: "-T0" },
    failure: "Cannot unpack the archive.",
  });
}
