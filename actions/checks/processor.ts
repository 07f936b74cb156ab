import { MACHINE_ARM } from "../formats/elf.ts";
import { cpuFlagsOf } from "../toolchain/toolchain.ts";
import { error, notChecked, type CheckResult, passed, warning } from "./result.ts";
import type { Subject } from "./subject.ts";

const CPU_CURE = "Compile and link everything with -mcpu=cortex-m33 -mthumb.";
const NO_ATTRIBUTES = "The ELF has no .ARM.attributes section.";
/** A Cortex-M33 runs their code too. */
const OLDER_ARCHITECTURES = ["v6-M", "v6S-M", "v7", "v7E-M", "v8-M.baseline"];

export function checkCpu({ elf }: Subject): CheckResult[] {
  const id = "cpu-mismatch";
  if (elf.machine !== MACHINE_ARM)
    return [
      error(
        id,
        `The ELF is for machine type ${elf.machine}, not for Arm.`,
        "Build it with arm-none-eabi-gcc.",
      ),
    ];
  if (!elf.attributes) return [notChecked(id, NO_ATTRIBUTES)];
  const { architecture, profile, mve } = elf.attributes;
  if (architecture === "v8-M.mainline" && !mve) return [passed(id)];
  const built = `The code is built for Arm${architecture}${mve ? " with Helium" : ""}`;
  return profile === "M" && OLDER_ARCHITECTURES.includes(architecture)
    ? [warning(id, `${built}. A Cortex-M33 runs it, but it may be meant for another chip.`, CPU_CURE)]
    : [error(id, `${built}, which has instructions that a Cortex-M33 lacks.`, CPU_CURE)];
}

export function checkFloatAbi({ elf, target }: Subject): CheckResult[] {
  const id = "float-abi";
  const { attributes } = elf;
  if (!attributes) return [notChecked(id, NO_ATTRIBUTES)];
  const flags = cpuFlagsOf(target?.board).join(" ");
  const cure = `Compile and link everything with ${flags}.`;
  if (attributes.floatingPoint === "double")
    return [
      error(
        id,
        "The code is built for a double-precision FPU. A Cortex-M33's has single precision, and faults on the rest.",
        cure,
      ),
    ];
  if (attributes.floatingPoint !== "none" && /\+nofp\b|-mfloat-abi=soft\b/.test(flags))
    return [error(id, "The code is built for an FPU, and the board's flags say that it has none.", cure)];
  if (attributes.hardFloatCalls === flags.includes("-mfloat-abi=hard")) return [passed(id)];
  const cost = attributes.hardFloatCalls
    ? "passes floats in the FPU's registers"
    : attributes.floatingPoint === "none"
      ? "leaves the FPU unused"
      : "passes floats in integer registers";
  return [
    warning(id, `The code ${cost}. The SDK's and our libraries for this board use another float ABI.`, cure),
  ];
}
