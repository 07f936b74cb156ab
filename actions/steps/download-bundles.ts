import { downloadBundles } from "../release/download.ts";
import { file, required } from "../settings/input.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Download the bundles that this run's jobs have made.",
  inputs: { path: required(file("The folder to fill. What it held is replaced.")) },
  outputs: {},
  async run(values) {
    const bundles = await downloadBundles(values.path);
    return { document: { bundles }, text: `Downloaded ${bundles.join(", ")}.` };
  },
});
