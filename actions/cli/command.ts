import { Command, Option } from "commander";
import { UserError } from "../formats/errors.ts";
import { describeInput, groupedInputs, type NamedInput, type RawInputs, type Step } from "../steps/step.ts";

function helpFor({ input }: NamedInput): string {
  return [
    describeInput(input),
    input.shape === "list" && "Repeatable.",
    input.required && "Required.",
    input.variable && `Also read from ${input.variable}.`,
  ]
    .filter(Boolean)
    .join(" ")
    .replaceAll("`", "");
}

/** The command for a step, and what the user typed for each input once it is parsed. */
export function commandFor(name: string, step: Step): { command: Command; rawInputs: RawInputs } {
  const command = new Command(name).description(step.description.replaceAll("`", ""));
  const typed = new Map<string, string[]>();
  const inputs = groupedInputs(step).flatMap(([heading, members]) =>
    members.map((named) => ({ ...named, heading })),
  );
  command.addOption(
    new Option("--format <format>", "What stdout carries.").choices(["text", "json"]).default("text"),
  );
  for (const named of inputs) {
    command.optionsGroup(`${named.heading || "Options"}:`);
    const record = (value: string): void =>
      void typed.set(named.name, [...(typed.get(named.name) ?? []), value]);
    const isSwitch = named.input.shape === "switch";
    command.addOption(new Option(`--${named.name} ${isSwitch ? "[true|false]" : "<value>"}`, helpFor(named)));
    command.on(`option:${named.name}`, (value: string | null) => {
      record(value ?? "true");
    });
    if (!isSwitch) continue;
    command.addOption(new Option(`--no-${named.name}`).hideHelp()).on(`option:no-${named.name}`, () => {
      record("false");
    });
  }

  const rawInputs: RawInputs = (inputName) => {
    const values = typed.get(inputName)?.filter((value) => value.trim() !== "");
    if (!values?.length) return undefined;
    if (inputs.find((named) => named.name === inputName)?.input.shape === "list") return values;
    if (new Set(values).size > 1)
      throw new UserError(`--${inputName} takes one value, and was given ${values.length}.`);
    return values[0];
  };
  return { command, rawInputs };
}
