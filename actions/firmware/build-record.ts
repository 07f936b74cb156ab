// build.json: what a firmware was made from. It holds no absolute path and no time.
import path from "node:path";
import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { displayPath, readUserFile } from "../host/files.ts";

export const BUILD_RECORD = "build.json";
const MAX_BYTES = 4 * 1024 * 1024;

/** Relative to the output folder, with "/". */
const relativeName = z.string().refine((name) => !/^\/|[\\:]|(^|\/)\.\.(\/|$)/.test(name));

const componentSchema = z.object({
  name: z.string(),
  version: z.string().optional(),
  commit: z.string().optional(),
  url: z.string().optional(),
  /** An SPDX expression. */
  license: z.string().optional(),
  licenseFiles: z.array(relativeName),
});

export const buildRecordSchema = z.object({
  schemaVersion: z.literal(1),
  etCm33: z.string(),
  board: z.string(),
  program: z.enum(["runner", "app", "project"]),
  /** A user's project has none. */
  buildId: z.string().optional(),
  preset: z.string().optional(),
  files: z.object({ elf: relativeName, bin: relativeName, hex: relativeName, map: relativeName.optional() }),
  models: z.array(z.object({ file: relativeName, sha256: z.string(), size: z.int() })),
  /** `bin`, and each part of the layout that has a fixed address. */
  loadAddresses: z.record(z.string(), z.int()),
  toolchain: z.object({
    release: z.string(),
    gccVersion: z.string(),
    banner: z.string(),
    archiveSha256: z.string().optional(),
  }),
  flags: z.array(z.string()),
  executorchFlags: z.array(z.string()).optional(),
  patches: z.array(z.object({ name: z.string(), sha256: z.string(), target: z.enum(["sdk", "executorch"]) })),
  /** The third-party code that the build was given. */
  components: z.array(componentSchema),
});

export type BuildRecord = z.output<typeof buildRecordSchema>;
export type Component = z.output<typeof componentSchema>;

export function readBuildRecord(folder: string): BuildRecord {
  const file = path.join(folder, BUILD_RECORD);
  const text = readUserFile(file, "build record", MAX_BYTES).toString();
  try {
    return buildRecordSchema.parse(JSON.parse(text));
  } catch {
    throw new UserError(
      `${displayPath(file)} is not a record that this et-cm33 wrote. Run build-firmware again.`,
    );
  }
}
