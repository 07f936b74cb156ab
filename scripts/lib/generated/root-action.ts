import { actionSteps, internalSteps } from "../../../actions/steps/index.ts";
import type { Step } from "../../../actions/steps/step.ts";
import { manifestInputs, manifestText } from "./manifests.ts";

async function loadStep(name: string): Promise<Step> {
  const load = actionSteps[name] ?? internalSteps[name];
  if (!load) throw new Error(`There is no step named ${name}.`);
  return (await load()).default;
}

function forwarded(inputs: object): Record<string, string> {
  return Object.fromEntries(Object.keys(inputs).map((name) => [name, `\${{ inputs.${name} }}`]));
}

/** The root action.yml. `$/` makes each sibling run at the ref that the user chose for this one. */
export async function rootManifest(): Promise<string> {
  const [packages, pipeline] = await Promise.all([loadStep("system-packages"), loadStep("pipeline")]);
  const outputs = Object.entries(pipeline.outputs).map(
    ([name, description]) =>
      [name, { description, value: `\${{ steps.pipeline.outputs.${name} }}` }] as const,
  );
  return manifestText({
    name: "et-cm33",
    description: "Build ExecuTorch firmware for a Cortex-M33, enforce its memory budgets, run it and report.",
    branding: { icon: "cpu", color: "blue" },
    inputs: {
      ...manifestInputs(pipeline),
      ...manifestInputs(packages),
      "retention-days": {
        description: "The days that the artifact is kept. Default: the repository's setting.",
        required: false,
      },
    },
    outputs: {
      ...Object.fromEntries(outputs),
      "artifact-name": {
        description: "The artifact that holds the results.",
        value: "${{ steps.upload.outputs.artifact-name }}",
      },
    },
    runs: {
      using: "composite",
      steps: [
        {
          name: "System packages",
          uses: "$/internal/system-packages",
          with: forwarded(manifestInputs(packages)),
        },
        { name: "Pipeline", id: "pipeline", uses: "$/pipeline", with: forwarded(manifestInputs(pipeline)) },
        {
          name: "Upload",
          id: "upload",
          if: "${{ !cancelled() && steps.pipeline.outputs.output-dir != '' }}",
          uses: "$/internal/upload",
          with: {
            path: "${{ steps.pipeline.outputs.output-dir }}",
            board: "${{ steps.pipeline.outputs.board }}",
            "report-name": "${{ inputs.report-name }}",
            "retention-days": "${{ inputs.retention-days }}",
          },
        },
        {
          name: "Report",
          if: "${{ !cancelled() && inputs.comment != 'false' }}",
          uses: "$/post-report",
          with: { "github-token": "${{ inputs.github-token }}", status: "${{ steps.pipeline.outcome }}" },
        },
      ],
    },
  });
}
