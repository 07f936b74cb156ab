// A model with packed weights can only run on our kernels, which some builds cannot or do not want to have.
import { UserError } from "../formats/errors.ts";
import { log } from "../host/log.ts";
import type { Patch } from "../patching/patch.ts";
import { UPSTREAM_KERNELS_FLAG } from "../settings/executorch.ts";
import { PACKED_OPERATORS } from "./own-operators.ts";
import type { Selection } from "./selection.ts";

const REPLACED_SOURCES = /^backends\/cortex_m\/ops\/op_quantized_(conv2d|depthwise_conv2d|linear)\.cpp$/;
const PLAIN = 'Export the model with "packed-weights: false".';

export async function checkPackedOperators(
  { operators }: Selection,
  build: { cpuFlags: readonly string[]; flags: readonly string[]; patches: readonly Patch[] },
): Promise<void> {
  const packed = operators.find(({ name }) => PACKED_OPERATORS.has(name))?.name;
  if (packed === undefined) return;
  if (build.cpuFlags.some((flag) => flag.includes("+nodsp")))
    throw new UserError(`${packed} needs the DSP extension, which this board's core lacks. ${PLAIN}`);
  const patched = (await Promise.all(build.patches.map((patch) => patch.files()))).flat();
  const bypassed = build.flags.includes(UPSTREAM_KERNELS_FLAG)
    ? UPSTREAM_KERNELS_FLAG
    : patched.filter((file) => REPLACED_SOURCES.test(file)).map((file) => `The patch to ${file}`)[0];
  if (bypassed !== undefined)
    log.warning(`${bypassed} does not reach the layers that run as ${packed} and its kin. ${PLAIN}`);
}
