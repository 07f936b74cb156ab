import path from "node:path";
import * as z from "zod";

/** A file beside the sidecar or below it, so that a model and its data can be copied anywhere. */
const relativeFile = z
  .string()
  .refine(
    (file) => !/^\/|[\\:\0]/.test(file) && file.split("/").every((part) => part !== ".." && part !== ""),
    'Give a path below the folder of this file, with "/" and without "..".',
  );
const tolerance = z.number().nonnegative();

/** `<model>.json`. Shapes and dtypes are not repeated here: the model has them. */
export const sidecarSchema = z.strictObject({
  schemaVersion: z.literal(1),
  /** Of the .pte. It tells a sidecar that was left over from another export. */
  sha256: z.string().optional(),
  backend: z.string().optional(),
  /** Python packages by their published names: `executorch`, `ethos-u-vela`, `eiq-neutron-sdk`. */
  versions: z.record(z.string(), z.string()).default({}),
  /** The largest difference between the quantised model's reference outputs and the float model's. */
  quantizationError: z.number().optional(),
  /** What the exporter warned of. */
  warnings: z.array(z.string()).optional(),
  reference: z
    .strictObject({
      method: z.string().optional(),
      inputs: z.array(z.strictObject({ file: relativeFile })),
      outputs: z.array(
        z.strictObject({
          file: relativeFile,
          absoluteTolerance: tolerance.optional(),
          relativeTolerance: tolerance.optional(),
        }),
      ),
    })
    .optional(),
});

export type Sidecar = z.output<typeof sidecarSchema>;

/** `keywords.pte` and `keywords.h` both have `keywords.json`. */
export function sidecarPath(model: string): string {
  const { dir, name } = path.parse(model);
  return path.join(dir, `${name}.json`);
}
