import { stringify } from "yaml";
import { actionSteps, internalSteps } from "../../../actions/steps/index.ts";
import { describeInput, namedInputs, type Step } from "../../../actions/steps/step.ts";

export function manifestText(manifest: object): string {
  const header = '# Generated from actions/steps/ by "npm run generate".\n';
  return header + stringify(manifest, { lineWidth: 110, aliasDuplicateObjects: false });
}

/** No input has a default of its own here: GitHub would pass it as if typed, and it would beat et-cm33.yml. */
export function manifestInputs(step: Step): Record<string, object> {
  return Object.fromEntries(
    namedInputs(step).map(({ name, input }) => [
      name,
      {
        description: describeInput(input) + (input.shape === "list" ? " One a line." : ""),
        required: input.required === true && !input.inFile,
        default: input.actionDefault,
      },
    ]),
  );
}

/** Each step's action.yml, by path. */
export async function stepManifests(): Promise<Map<string, string>> {
  const manifests = new Map<string, string>();
  for (const [parent, steps] of [
    ["", actionSteps],
    ["internal/", internalSteps],
  ] as const) {
    for (const [name, load] of Object.entries(steps)) {
      const { default: step } = await load();
      const outputs = Object.entries(step.outputs).map(
        ([output, description]) => [output, { description }] as const,
      );
      const manifest = {
        name: `et-cm33 ${name}`,
        description: step.description,
        inputs: manifestInputs(step),
        outputs: Object.fromEntries(outputs),
        runs: { using: "node24", main: `${parent && "../"}../dist/${name}.js` },
      };
      manifests.set(`${parent}${name}/action.yml`, manifestText(manifest));
    }
  }
  return manifests;
}
