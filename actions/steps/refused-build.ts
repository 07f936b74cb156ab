import { withdrawFirmware } from "../firmware/output-files.ts";
import { UserError } from "../formats/errors.ts";
import { keepingBaseline } from "../pipeline/baseline-file.ts";
import type { Values } from "../settings/input.ts";
import { memorySettings } from "../settings/memory.ts";
import { resolveInputs } from "./resolve.ts";
import type { RawInputs } from "./step.ts";

const { board, outputDir, baseline } = memorySettings;
const PLACE = { board, outputDir, baseline };
const TYPED_PLACE = Object.fromEntries(
  Object.entries(PLACE).map(([key, input]) => [key, { ...input, inFile: false }]),
);

/** For a build whose inputs were refused. The fault may be in et-cm33.yml, or in the place itself. */
export async function withdrawEarlierBuild(typed: RawInputs): Promise<void> {
  for (const inputs of [PLACE, TYPED_PLACE]) {
    try {
      const place = (await resolveInputs({ inputs }, typed)) as Values<typeof PLACE>;
      await keepingBaseline(place, () => withdrawFirmware(place).then(() => ({ verdict: "error" })));
      return;
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
    }
  }
}
