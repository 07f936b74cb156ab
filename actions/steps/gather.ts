import { gatherResults } from "../pull-request/gather.ts";
import { required, single } from "../settings/input.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Turn the artifacts of a workflow's builds into its outputs.",
  inputs: {
    expected: required(
      single(
        "Each board's artifact, as `plan` gives them.",
        (json) => JSON.parse(json) as Record<string, string>,
      ),
    ),
  },
  outputs: {
    artifacts: "The artifacts that exist, by board, as a JSON object.",
    figures: "Each board's figures and banks, as a JSON object.",
  },
  async run({ expected }) {
    const document = await gatherResults(expected);
    const outputs = {
      artifacts: JSON.stringify(document.artifacts),
      figures: JSON.stringify(document.figures),
    };
    return { document, text: outputs.figures, outputs };
  },
});
