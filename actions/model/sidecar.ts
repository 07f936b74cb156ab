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
const count = z.int().nonnegative();

/** Of an input or output that `quantized-io` made an integer: real = (integer - zeroPoint) * scale. */
const quantizationSchema = z.looseObject({
  scale: z.number().positive(),
  zeroPoint: z.int(),
  min: z.int(),
  max: z.int(),
});

/** Where in the user's model something comes from. */
const originSchema = z.looseObject({
  /** The module's name, as `named_modules()` gives it. Absent for the outermost forward(). */
  layer: z.string().optional(),
  /** Such as `keywords.py:31`. */
  source: z.string().optional(),
});
export const operatorSchema = originSchema.extend({ operator: z.string() });

const percent = z.number().nonnegative();

/** How far the quantised model is from the float model, as the export measured it. */
const errorSchema = z.looseObject({
  /** Of the worst part of any output. */
  percent,
  samples: z.int().positive(),
  /** Such as `output 0, from layer "scores", on the test set`. */
  worstPart: z.string().optional(),
  /** What `percent` was held to. Absent where accuracy decided in its place. */
  limitPercent: percent.optional(),
  /** With labels: in PyTorch, of the quantised graph and of the float model. */
  accuracy: z
    .looseObject({ samples: count, correct: count, floatCorrect: count, limitPoints: percent.optional() })
    .optional(),
  /** With int8 throughout. Absent where nothing was changed. */
  int8Percent: percent.optional(),
  /** An estimate of the error that each layer's rounding causes alone, in the model's order. */
  layers: z.array(originSchema.extend({ precision: z.string(), percent })).default([]),
  /** The layers that have more than int8, each with an estimate of what that adds to one inference. */
  raised: z
    .array(
      originSchema.extend({
        /** `int16` or `float`. */
        precision: z.string(),
        /** `export`, or `user` for the "precision" setting. */
        chosenBy: z.string(),
        instructions: count,
        npuCycles: count,
        weightBytes: count,
      }),
    )
    .default([]),
});

/**
 * `<model>.json`. Shapes and dtypes are not repeated here: the model has them.
 * Fields that a later release adds are kept, unread.
 */
export const sidecarSchema = z.looseObject({
  schemaVersion: z.literal(1),
  /** Of the .pte. It tells a sidecar that was left over from another export. */
  sha256: z.string().optional(),
  backend: z.string().optional(),
  /** Python packages by their published names: `executorch`, `ethos-u-vela`, `eiq-neutron-sdk`. */
  versions: z.record(z.string(), z.string()).default({}),
  /** The largest difference between the quantised model's reference outputs and the float model's. */
  quantizationError: z.number().optional(),
  /** Absent for a graph that came quantised with no `float_model`. 0 for a model that runs in float. */
  error: errorSchema.optional(),
  /** What the exporter warned of. */
  warnings: z.array(z.string()).optional(),
  reference: z
    .looseObject({
      method: z.string().optional(),
      /** A number of calls, 1 if absent. Each file holds that many tensors, back to back. */
      steps: z.int().positive().optional(),
      inputs: z.array(z.looseObject({ file: relativeFile })),
      outputs: z.array(
        z.looseObject({
          file: relativeFile,
          absoluteTolerance: tolerance.optional(),
          relativeTolerance: tolerance.optional(),
          /** A float32 for each value of one call, in place of `absoluteTolerance`, which is their largest. */
          tolerancesFile: relativeFile.optional(),
        }),
      ),
    })
    .optional(),
  /** One entry for each tensor of the main method: null where it has the model's own dtype. */
  quantization: z
    .looseObject({
      inputs: z.array(quantizationSchema.nullable()),
      outputs: z.array(quantizationSchema.nullable()),
    })
    .optional(),
  testSet: z
    .looseObject({
      /** An .npz with `inputs_<n>`, the float model's `outputs_<n>` and perhaps `labels`. */
      file: relativeFile,
      samples: z.int().positive(),
      /** The SHA-256 of the "test-set" that it was made from. Absent for a script's `test_set`. */
      madeFrom: z.string().optional(),
    })
    .optional(),
  /** One entry for each instruction of the main method, in order. */
  instructions: z.array(operatorSchema).optional(),
  /** What the backend left to the portable kernels. */
  fallbacks: z.array(operatorSchema.extend({ reason: z.string() })).optional(),
  /** Vela's estimate for one inference. It is no measurement. */
  npuEstimate: z
    .looseObject({
      cycles: count,
      /** `instruction` is the index of the delegate call that holds the layer. */
      layers: z.array(
        operatorSchema.extend({
          instruction: count,
          cycles: count,
          /** Compressed, as they lie in the model. */
          weightBytes: count.optional(),
          /** The NPU's scratch that is in use while the layer runs. */
          activationBytes: count.optional(),
        }),
      ),
    })
    .optional(),
});

export type Sidecar = z.output<typeof sidecarSchema>;
export type ModelError = z.output<typeof errorSchema>;
export type Quantization = z.output<typeof quantizationSchema>;

/** `keywords.pte` and `keywords.h` both have `keywords.json`. */
export function sidecarPath(model: string): string {
  const { dir, name } = path.parse(model);
  return path.join(dir, `${name}.json`);
}
