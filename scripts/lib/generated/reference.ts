import { markdownTable } from "../../../actions/formats/markup.ts";
import { publicName } from "../../../actions/settings/input.ts";
import { actionSteps, cliSteps } from "../../../actions/steps/index.ts";
import {
  describeInput,
  groupedInputs,
  type NamedInput,
  namedInputs,
  type Step,
} from "../../../actions/steps/step.ts";

const INTRODUCTION = `<!-- Generated from actions/steps/ by "npm run generate". -->

# Inputs and outputs

Each step is an action (\`org/et-cm33/<step>@v1\`) and a command (\`et-cm33 <step>\`). An input \`foo-bar\` is the flag
\`--foo-bar\`. A list is one item a line, or a repeated flag. "Key" is the input's name in
[et-cm33.yml](configuration.md). [Verdicts](verdicts.md) gives the exit codes.

The root action (\`org/et-cm33@v1\`) has the inputs and outputs of [pipeline](#pipeline). It adds the inputs \`comment\`
and \`install-packages\`, both \`true\` by default, and the output \`artifact-name\`.`;

function inputRow({ key, name, input }: NamedInput): string[] {
  const notes = [
    input.shape === "list" && "A list.",
    input.required && "Required.",
    input.variable && `Also read from \`${input.variable}\`.`,
  ];
  const fileKey = input.inFile ? `\`${input.fileKey ?? publicName(key)}\`` : "";
  return [`\`${name}\``, fileKey, [describeInput(input), ...notes].filter(Boolean).join(" ")];
}

const HEADINGS = ["Input", "Key", "Meaning"];

/** The pipeline's rows are `common`. Another step only names those that it shares. */
function inputTables(name: string, step: Step, common: Set<string>): string[] {
  if (name === "pipeline")
    return groupedInputs(step)
      .filter(([, inputs]) => inputs.length > 0)
      .flatMap(([heading, inputs]) => [
        `### ${heading || "Other names"}`,
        markdownTable(HEADINGS, inputs.map(inputRow)),
      ]);
  const rows = namedInputs(step).map(inputRow);
  const own = rows.filter((row) => !common.has(row.join()));
  const shared = rows.filter((row) => common.has(row.join())).map(([input]) => input);
  const names = shared.length > common.size * 0.9 ? "nearly all of its inputs" : shared.join(", ");
  return [
    ...(own.length > 0 ? [markdownTable(HEADINGS, own)] : []),
    ...(shared.length > 0 ? [`As for [pipeline](#pipeline): ${names}.`] : []),
  ];
}

function section(name: string, step: Step, common: Set<string>): string {
  const isAction = name in actionSteps;
  const outputs = Object.entries(step.outputs).map(([output, description]) => [`\`${output}\``, description]);
  return [
    `## ${name}`,
    step.description + (isAction ? "" : " Command line only."),
    ...inputTables(name, step, common),
    ...(isAction && outputs.length > 0 ? [markdownTable(["Output", "Meaning"], outputs)] : []),
  ].join("\n\n");
}

export async function referencePage(): Promise<string> {
  const steps = await Promise.all(
    Object.entries(cliSteps).map(async ([name, load]) => ({ name, step: (await load()).default })),
  );
  steps.sort((a, b) => Number(b.name === "pipeline") - Number(a.name === "pipeline"));
  const common = new Set(
    steps.slice(0, 1).flatMap(({ step }) => namedInputs(step).map((input) => inputRow(input).join())),
  );
  const contents = steps.map(({ name }) => `[${name}](#${name})`).join(" · ");
  return `${[INTRODUCTION, contents, ...steps.map(({ name, step }) => section(name, step, common))].join("\n\n")}\n`;
}
