import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { initProject } from "../init/init.ts";
import { allSettings, settingGroups } from "../settings/all.ts";
import { single, toggle } from "../settings/input.ts";
import { defaultConfigFile } from "./resolve.ts";
import { configInput, defineStep } from "./step.ts";

function parseUses(text: string): string {
  if (!/^[\w.-]+\/[\w.-]+@[\w./-]+$/.test(text)) throw new UserError(`"${text}" is not owner/name@ref.`);
  return text;
}

export default defineStep({
  description:
    "Write et-cm33.yml and workflows for a board, and propose budgets from a first build. An `app` folder that does not exist gets a starter that calls the model. It also takes the pipeline's inputs.",
  inputs: {
    config: configInput,
    uses: single(
      "Where the workflows find et-cm33, as `owner/name@ref`. Default: the repository that this copy was cloned from, or else the placeholder `org/et-cm33@v1`.",
      parseUses,
    ),
    build: toggle("Build once, to propose budgets.", true),
    ...allSettings,
  },
  groups: settingGroups,
  outputs: {},
  writesConfig: true,
  run: (values, typed) =>
    initProject(values, typed, values.config ?? defaultConfigFile() ?? path.resolve("et-cm33.yml")),
});
