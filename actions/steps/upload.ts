import { requireRunContext } from "../host/github/context.ts";
import { unstoredLines } from "../pull-request/unstored.ts";
import { uploadResults } from "../pull-request/upload.ts";
import { boardSettings } from "../settings/common.ts";
import { choice, count, file, required, withDefault } from "../settings/input.ts";
import { reportName } from "../settings/review.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Upload a build's results as an artifact.",
  inputs: {
    path: required(file("The folder. Hidden files and links are left out.")),
    kind: withDefault(choice("What the folder holds.", ["firmware", "bundle", "run"]), "firmware"),
    // A broken et-cm33.yml must not stop the upload as well.
    board: { ...boardSettings.board, inFile: false },
    reportName,
    retentionDays: count("The days that the artifact is kept. Default: the repository's setting."),
  },
  outputs: {
    "artifact-name": "The artifact's name. Empty when there was nothing to upload.",
    "unstored-reports": "The job's reports that could not be uploaded, for `post-report` in another job.",
  },
  async run(values) {
    const name = await uploadResults(values.kind, values, values.path);
    const unstored = unstoredLines(requireRunContext("upload")).join("\n");
    return {
      document: { artifactName: name },
      text: name ? `Uploaded ${name}.` : "Nothing was uploaded.",
      outputs: {
        "artifact-name": name,
        ...(unstored !== "" && { "unstored-reports": unstored }),
      },
    };
  },
});
