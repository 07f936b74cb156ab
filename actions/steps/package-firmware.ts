import { packageFirmware } from "../release/package.ts";
import { file, files, text } from "../settings/input.ts";
import { limitSettings, typedLimits } from "../settings/limits.ts";
import { memorySettings } from "../settings/memory.ts";
import { modelSettings } from "../settings/model.ts";
import { isUnset } from "../settings/parse.ts";
import { reportName } from "../settings/review.ts";
import { defineStep } from "./step.ts";

const { board, outputDir, region, bank, linkerScript } = memorySettings;

export default defineStep({
  description: "Make a reproducible release bundle, with a manifest, checksums, licence notices and an SBOM.",
  inputs: {
    ...{ board, outputDir },
    elf: file("An ELF that something else built. Default: what `build-firmware` left in `output-dir`."),
    map: file("Its linker map. Default: the one beside the ELF."),
    ...modelSettings,
    name: text("The firmware's name. Default: the ELF's."),
    version: text("The firmware's version. Default: the run's tag, or the commit."),
    reportName,
    executorchDir: file("The output of `build-executorch`, to ship its libraries and headers too."),
    include: files("More files or folders for the bundle, such as your own licence."),
    previous: file("The last release's bundle, for the notes to show what changed."),
    bundleDir: file("Where the bundle and its notes are written. Default: `<output-dir>/bundle`."),
    ...limitSettings,
    ...{ region, bank, linkerScript },
  },
  outputs: {
    bundle: "The bundle, a `.zip`.",
    sha256: "The bundle's SHA-256.",
    notes: "A Markdown file with the memory table, for release notes.",
  },
  async run(values, typed) {
    const report = await packageFirmware({
      ...values,
      isModelTyped: !isUnset(typed("model")),
      typedLimits: typedLimits(typed),
    });
    const { bundle, sha256, notes } = report.document;
    return { ...report, outputs: { bundle, sha256, notes } };
  },
});
