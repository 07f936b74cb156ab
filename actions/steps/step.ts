import type { JobReport } from "../formats/job-report.ts";
import { file, type Input, type Inputs, publicName, text, type Values } from "../settings/input.ts";

export interface StepResult<Output extends string = string> extends JobReport {
  outputs?: Partial<Record<Output, string | number | boolean>>;
  /** Variables, PATH entries and problem matchers for the job's later steps. */
  environment?: Record<string, string>;
  paths?: string[];
  matchers?: string[];
}

/** What the user typed for an input, by its public name. */
export type RawInputs = (name: string) => string | string[] | undefined;

export interface Step<Of extends Inputs = Inputs, Output extends string = string> {
  /** One sentence, for help and the manifest. */
  description: string;
  inputs: Of;
  /** Public names that differ from the setting's: `toolchain` is `version` in setup-toolchain. */
  names?: Partial<Record<keyof Of, string>>;
  /** Further names. Each passes its value to the input whose name `standsFor` gives. */
  aliases?: Record<string, { description: string; standsFor(value: string): string }>;
  /** Headings for a long list of inputs, in order, each with its inputs' keys. */
  groups?: Record<string, readonly string[]>;
  /** Each output's description. */
  outputs: Record<Output, string>;
  /** Its document carries a `verdict` even when the step throws. */
  hasVerdict?: boolean;
  /** It replaces the firmware in the output folder, so not even bad inputs may leave the earlier one. */
  buildsFirmware?: boolean;
  /** It writes `config`, which therefore need not exist yet. */
  writesConfig?: boolean;
  /** `typed` tells what the user gave from what et-cm33.yml holds. */
  run(
    values: Values<Of>,
    typed: RawInputs,
  ): Promise<StepResult<NoInfer<Output>>> | StepResult<NoInfer<Output>>;
}

export function defineStep<Of extends Inputs, Output extends string>(
  step: Step<Of, Output>,
): Step<Of, Output> {
  return step;
}

export const configInput = file(
  "The project's settings. Default: `et-cm33.yml` in the working folder, if there is one.",
);

export type StepInputs = Pick<Step, "inputs" | "names" | "aliases" | "writesConfig">;

export interface NamedInput {
  key: string;
  name: string;
  input: Input<unknown>;
}

/** A step's inputs as users see them. A step with any setting also takes `config`. */
export function namedInputs(step: StepInputs): NamedInput[] {
  const readsConfig = Object.values(step.inputs).some((input) => input.inFile);
  const aliases = Object.entries(step.aliases ?? {}).map(
    ([name, { description }]) => [name, text(description)] as const,
  );
  return [...Object.entries({ ...(readsConfig && { config: configInput }), ...step.inputs }), ...aliases].map(
    ([key, input]) => ({
      key,
      name: step.names?.[key] ?? publicName(key),
      input,
    }),
  );
}

/** A step's inputs under their headings. Those under none come first, with an empty one. */
export function groupedInputs(step: Step): [heading: string, inputs: NamedInput[]][] {
  const groups = Object.entries(step.groups ?? {});
  const headingOf = ({ key }: NamedInput): string => groups.find(([, keys]) => keys.includes(key))?.[0] ?? "";
  const inputs = namedInputs(step);
  return ["", ...groups.map(([heading]) => heading)].map((heading) => [
    heading,
    inputs.filter((input) => headingOf(input) === heading),
  ]);
}

/** An input's description with its default, if that is a plain value. */
export function describeInput({ description, fallback }: Input<unknown>): string {
  const isPlain =
    typeof fallback === "string" || typeof fallback === "number" || typeof fallback === "boolean";
  return isPlain && !description.includes("Default:")
    ? `${description} Default: \`${String(fallback)}\`.`
    : description;
}
