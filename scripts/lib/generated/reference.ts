import { markdownTable } from "../../../actions/formats/markup.ts";
import { publicName } from "../../../actions/settings/input.ts";
import { actionSteps, cliSteps } from "../../../actions/steps/index.ts";
import { describeInput, groupedInputs, type NamedInput, type Step } from "../../../actions/steps/step.ts";

const INTRODUCTION = `<!-- Generated from actions/steps/ by "npm run generate". -->

# Reference

Each step is an action (\`org/et-cm33/<step>@v1\`) and a command (\`et-cm33 <step>\`). An input \`foo-bar\` is the flag
\`--foo-bar\`. A list is one item a line, or a repeated flag. "Key" is the input's name in
[et-cm33.yml](configuration.md), which also gives the exit codes and the JSON conventions.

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

function section(name: string, step: Step): string {
  const isAction = name in actionSteps;
  const outputs = Object.entries(step.outputs).map(([output, description]) => [`\`${output}\``, description]);
  return [
    `## ${name}`,
    step.description + (isAction ? "" : " Command line only."),
    ...inputTables(name, step),
    ...(isAction && outputs.length > 0 ? [markdownTable(["Output", "Meaning"], outputs)] : []),
  ].join("\n\n");
}

function inputTables(name: string, step: Step): string[] {
  // init takes all that the pipeline does, which is listed once.
  const groups = groupedInputs(step).filter(
    ([heading, inputs]) => inputs.length > 0 && (name !== "init" || heading === ""),
  );
  return groups.flatMap(([heading, inputs]) => [
    ...(heading === "" ? [] : [`### ${heading}`]),
    markdownTable(["Input", "Key", "Meaning"], inputs.map(inputRow)),
  ]);
}

export async function referencePage(): Promise<string> {
  const sections = await Promise.all(
    Object.entries(cliSteps).map(async ([name, load]) => section(name, (await load()).default)),
  );
  const contents = Object.keys(cliSteps).map((name) => `[${name}](#${name})`);
  return `${[INTRODUCTION, contents.join(" · "), ...sections].join("\n\n")}\n`;
}
