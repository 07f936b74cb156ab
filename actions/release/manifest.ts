import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import { isPlainRelativeName } from "../formats/zip.ts";
import { deferredSchema } from "../report/verdict.ts";

// Bundles outlive releases of et-cm33. Within a version, fields are only ever added, as optional
// ones, and readers drop the fields that they do not know.
export const MANIFEST_VERSION = 1;
export const MANIFEST_FILE = "manifest.json";

const text = z.string().max(1000);
const member = text.refine(isPlainRelativeName);

const manifestSchema = z.object({
  schemaVersion: z.literal(MANIFEST_VERSION),
  name: text,
  version: text,
  /** The board, then whatever tells this build from the release's others for that board. */
  variant: text,
  board: text.optional(),
  source: z.object({ repository: text.optional(), commit: text.optional() }),
  packagedBy: text,
  files: z.object({
    elf: member,
    bin: member.optional(),
    hex: member.optional(),
    map: member.optional(),
    memory: member.optional(),
    models: z.array(member),
  }),
  /** What had run when the bundle was made. Absent before 1.1. */
  tested: z
    .object({
      run: z
        .object({
          board: text,
          via: text,
          emulated: z.boolean(),
          outputsChecked: z.boolean(),
          inRunner: z.boolean().optional(),
        })
        .optional(),
      deferred: z.array(deferredSchema),
    })
    .optional(),
  /** build-firmware's record: every version, commit, patch, flag and load address. */
  build: z.record(z.string(), z.unknown()).optional(),
});

export type Manifest = z.output<typeof manifestSchema>;

/** `label` names the bundle in messages. */
export function parseManifest(content: Uint8Array, label: string): Manifest {
  let data: unknown;
  try {
    data = JSON.parse(decodeText(content));
  } catch {
    throw new UserError(
      `${label} has a ${MANIFEST_FILE} that is not JSON. Use one that package-firmware made.`,
    );
  }
  const version = z.object({ schemaVersion: z.int() }).safeParse(data).data?.schemaVersion ?? 0;
  if (version > MANIFEST_VERSION) {
    throw new UserError(
      `${label} has manifest version ${version}, and this et-cm33 reads version ${MANIFEST_VERSION}. Upgrade et-cm33.`,
    );
  }
  const result = manifestSchema.safeParse(data);
  if (result.success) return result.data;
  const field = result.error.issues[0]?.path.join(".") || "schemaVersion";
  throw new UserError(
    `${label} has a ${MANIFEST_FILE} whose "${field}" is missing or wrong. Use one that package-firmware made.`,
  );
}
