import { publishRelease } from "../release/publish.ts";
import { file, required, toggle } from "../settings/input.ts";
import { githubToken } from "../settings/common.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Publish bundles as the release of this run's tag.",
  inputs: {
    path: required(file("The folder that holds the bundles.")),
    draft: toggle("Leave the release as a draft.", false),
    githubToken,
  },
  outputs: { url: "The release's address." },
  async run(values) {
    const report = await publishRelease(values);
    return { ...report, outputs: report.document };
  },
});
