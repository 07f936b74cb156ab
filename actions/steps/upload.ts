import { uploadResults } from "../pull-request/upload.ts";
import { boardSettings } from "../settings/common.ts";
import { choice, file, required, withDefault } from "../settings/input.ts";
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
  },
  outputs: { "artifact-name": "The artifact's name. Empty when there was nothing to upload." },
  async run(values) {
    const name = await uploadResults(values.kind, values, values.path);
    return {
      document: { artifactName: name },
      text: name ? `Uploaded ${name}.` : "There is nothing to upload.",
      outputs: { "artifact-name": name },
    };
  },
});
