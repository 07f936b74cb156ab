import { error, notChecked, type Outcome, passed, warning } from "./outcome.ts";
import type { Subject } from "./subject.ts";

function minorRelease(version: string): string | undefined {
  return /^\d+\.\d+/.exec(version)?.[0];
}

export function checkExporter({ runner, models }: Subject): Outcome[] {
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

export function checkExternalWeights({ runner, models }: Subject): Outcome[] {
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
