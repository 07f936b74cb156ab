import type { ExportResult, Lowering } from "./exporter.ts";
import type { Sidecar } from "./sidecar.ts";

/** Operators that only convert or lay out tensors. The `xor` turns a camera's bytes into int8. */
const PLUMBING =
  /::(de)?quantize_per_tensor\.|^dim_order_ops::|^aten::(view|permute|squeeze|unsqueeze)_copy\.|^executorch_prim::|^aten::copy_?(\.|$)|^aten::bitwise_xor\.Scalar/;
/** CMSIS-NN's own kernels, and those that only move its int8 data. */
const CORTEX_M = /^(cortex_m|et_cm33)::|^aten::(cat|slice_copy|constant_pad_nd|clamp)\./;

/** Whether a portable kernel does work that a user would expect of the backend. */
export function isFallback(operator: string, { backend }: Lowering): boolean {
  if (backend === "portable" || !operator.includes("::") || PLUMBING.test(operator)) return false;
  return !(backend === "cortex-m" && CORTEX_M.test(operator));
}

const ACTIVATION = /^aten::(relu|hardtanh|clamp)\./;

/** The reason of an operator that the export, or the user, chose to run in float. */
export const FOR_PRECISION = "It runs in float for its precision.";

/** The exporter gives a reason where the backend gave one, and for a copy or a conversion that costs much. */
export function sortInstructions(
  instructions: ExportResult["instructions"],
  lowering: Lowering,
  raised: NonNullable<Sidecar["error"]>["raised"] = [],
): Pick<Sidecar, "instructions" | "fallbacks"> {
  const usual =
    lowering.target === undefined
      ? "CMSIS-NN has no kernel for it as it is used here."
      : `${lowering.target} cannot run it as it is used here.`;
  type Instruction = NonNullable<typeof instructions>[number];
  const isInFloat = ({ layer, source }: Instruction): boolean =>
    raised.some((each) => each.precision === "float" && each.layer === layer && each.source === source);
  const reasonOf = (instruction: Instruction, before?: Instruction): string => {
    const { operator, reason } = instruction;
    // An activation is raised with the layer before it.
    const isRaised = isInFloat(instruction) || (ACTIVATION.test(operator) && before && isInFloat(before));
    // The Arm backend says so of whatever is float.
    return isRaised && (reason?.includes("not marked as quantized") ?? true)
      ? FOR_PRECISION
      : (reason ?? usual);
  };
  return {
    instructions: instructions?.map(({ operator, layer, source }) => ({ operator, layer, source })),
    fallbacks: instructions?.flatMap((instruction, index) =>
      isFallback(instruction.operator, lowering) || instruction.reason !== undefined
        ? { ...instruction, reason: reasonOf(instruction, instructions[index - 1]) }
        : [],
    ),
  };
}

/** One for each copy or conversion that costs much. */
export function copyWarnings(instructions: ExportResult["instructions"], lowering: Lowering): string[] {
  return (instructions ?? []).flatMap(({ operator, source, reason }) =>
    reason === undefined || isFallback(operator, lowering)
      ? []
      : [`${operator}${source === undefined ? "" : `, at ${source}`}: ${reason}`],
  );
}
