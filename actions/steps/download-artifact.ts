import { downloadArtifact } from "../host/github/artifacts.ts";
import { file, required, text } from "../settings/input.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Unpack an artifact of an earlier job of this run, such as a trained model.",
  inputs: {
    name: required(text("The artifact.")),
    path: required(file("The folder to unpack it in.")),
  },
  outputs: {},
  async run({ name, path }) {
    await downloadArtifact(name, path);
    return { document: {}, text: `Downloaded ${name}.` };
  },
});
