import { loadedSegments } from "../boards/linux-loader.ts";
import { error, notChecked, type CheckResult, passed, warning } from "./result.ts";
import type { Subject } from "./subject.ts";

/** What Program::load logs for the old constant layout, in a runtime built with it and in one built without. */
const READS_OLD_CONSTANTS = "!!DEPRECATED!! This branch is deprecated";
const REFUSES_OLD_CONSTANTS = "relies on the constant_buffer path";

function minorRelease(version: string): string | undefined {
  return /^\d+\.\d+/.exec(version)?.[0];
}

export function checkExporter({ runner, models }: Subject): CheckResult[] {
  const id = "exporter-mismatch";
  const runtime = runner?.versions.executorch;
  return models.map(({ name, sidecar }) => {
    const exporter = sidecar?.versions.executorch;
    if (runtime === undefined) return notChecked(id, "The ELF does not show its ExecuTorch release.");
    if (exporter === undefined)
      return notChecked(id, `No ${name}.json says which ExecuTorch exported the model.`);
    if (minorRelease(exporter) === minorRelease(runtime)) return passed(id);
    return warning(
      id,
      `${name} was exported by ExecuTorch ${exporter}, and the firmware runs ${runtime}. Kernels' arguments and delegates' formats change between releases.`,
      'Export and build with one "ref".',
    );
  });
}

export function checkExternalWeights({ runner, models }: Subject): CheckResult[] {
  const id = "external-weights";
  return models.map(({ name, program: { externalTensors } }) => {
    const [first] = externalTensors;
    if (!first) return passed(id);
    const evidence = `${name} keeps ${externalTensors.length} of its tensors, such as ${first.name}, in a separate .ptd file`;
    return runner
      ? error(
          id,
          `${evidence}, which our runner does not load.`,
          "Export the model with its weights inside the .pte.",
        )
      : notChecked(id, `${evidence}. The ELF does not show whether it loads one.`);
  });
}

/** Undefined when the firmware does not show it. */
function readsOldConstants({ elf, runner }: Subject): boolean | undefined {
  if (runner?.constantBuffer !== undefined) return runner.constantBuffer;
  const logs = (text: string): boolean =>
    loadedSegments(elf).some((segment) => elf.segmentBytes(segment).includes(text));
  if (logs(REFUSES_OLD_CONSTANTS)) return false;
  return logs(READS_OLD_CONSTANTS) || undefined;
}

export function checkConstantLayout(subject: Subject): CheckResult[] {
  const id = "constant-layout";
  return subject.models.map(({ name, program }) => {
    const isRead = program.constantLayout === "segment" || readsOldConstants(subject);
    if (isRead) return passed(id);
    const evidence = `${name} keeps its constants in the layout that ExecuTorch 0.7 deprecated`;
    return isRead === false
      ? error(
          id,
          `${evidence}, and the firmware's runtime is built without it.`,
          "Export the model again, or build the firmware again with this model.",
        )
      : notChecked(id, `${evidence}. The ELF does not show whether it loads that.`);
  });
}
