// The "script" input: one model to export or several, each with its own data and budgets.
import path from "node:path";
import * as z from "zod";
import { FIGURES, findFigure } from "../figures/table.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { type Budget, budgetInput } from "./budgets.ts";
import { type Input, listItems, parsePath, reporting, settings } from "./input.ts";
import { isUnset, parseInput } from "./parse.ts";

export const CIFARNET_SCRIPT = "executorch:cifarnet";

export interface ScriptEntry {
  file: string;
  calibration?: string;
  testSet?: string;
  /** They hold only for this script's model. */
  budgets: Budget[];
}

/** The name of the model that a script gives. */
export function modelNameOf(script: string): string {
  return script === CIFARNET_SCRIPT ? "cifarnet" : path.parse(script).name;
}

function parseFile(text: string, base: string): string {
  if (text.toLowerCase() === CIFARNET_SCRIPT) return CIFARNET_SCRIPT;
  if (/\.(py|pt2)$/i.test(text)) return parsePath(text, base);
  const advice = /\.(pte|h)$/i.test(text)
    ? 'It is exported already: give it as "model".'
    : /\.(pth?|ckpt|safetensors)$/i.test(text)
      ? "A checkpoint holds only weights: load it in a .py file that defines `model`."
      : `The one built-in script is ${CIFARNET_SCRIPT}.`;
  throw new UserError(`"${text}" is neither a .py nor a .pt2 file. ${advice}`);
}

const KEYS = {
  file: z.string().optional(),
  calibration: z.string().optional(),
  "test-set": z.string().optional(),
  budgets: z.unknown().optional(),
};
const entrySchema = z.looseObject(KEYS);

function parseEntry(entry: z.output<typeof entrySchema>, base: string): ScriptEntry {
  const unknown = Object.keys(entry).find((key) => !Object.hasOwn(KEYS, key));
  if (unknown !== undefined) throw new UserError(unknownName("key", unknown, Object.keys(KEYS)));
  if (!entry.file) throw new UserError('A script with settings of its own needs "file".');
  const file = parseFile(entry.file.trim(), base);
  const pathOf = (text?: string): string | undefined => (text ? parsePath(text.trim(), base) : undefined);
  const budgets = isUnset(entry.budgets) ? [] : parseInput(budgetInput, entry.budgets, base, entry.file);
  const shared = budgets.find(({ name }) => FIGURES[findFigure(name) ?? "stack"].parts !== "models");
  if (shared)
    throw new UserError(
      `${entry.file}: all models share ${shared.name}, so its budget belongs in the board's own "budgets".`,
    );
  return {
    file,
    calibration: pathOf(entry.calibration),
    testSet: pathOf(entry["test-set"]),
    budgets: budgets.map((budget) => ({ ...budget, part: modelNameOf(file) })),
  };
}

const rawScripts = z.union([z.string(), entrySchema, z.array(z.union([z.string(), entrySchema]))], {
  error:
    'Give a file, or a list whose items are files or have "file", "calibration", "test-set" and "budgets".',
});

function parseScripts(raw: z.output<typeof rawScripts>, base: string): ScriptEntry[] {
  const scripts = (Array.isArray(raw) ? raw : [raw])
    .flatMap((item): z.output<typeof entrySchema>[] =>
      typeof item === "string" ? listItems(item).map((file) => ({ file })) : [item],
    )
    .map((entry) => parseEntry(entry, base));
  const names = scripts.map(({ file }) => modelNameOf(file).toLowerCase());
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined) throw new UserError(`Two scripts would both give ${twice}.pte. Rename one.`);
  return scripts;
}

const scriptInput: Input<ScriptEntry[]> = {
  description: `The models to export: each a Python file that defines \`model\` and \`example_inputs\`, a \`.pt2\`, or \`${CIFARNET_SCRIPT}\`. In \`et-cm33.yml\`, an item can be a \`file\` with its own \`calibration\`, \`test-set\` and \`budgets\`.`,
  shape: "list",
  fallback: [],
  schema: (base) => rawScripts.transform(reporting((raw) => parseScripts(raw, base))),
};

export const scriptSettings = settings({ script: scriptInput });

export function scriptFiles({ script }: { script: readonly ScriptEntry[] | string | undefined }): string[] {
  return typeof script === "string" ? [script] : (script ?? []).map(({ file }) => file);
}

interface Data {
  calibration: string | undefined;
  testSet: string | undefined;
}

/** The settings of each export. */
export function eachScript<Settings extends Data & { script: readonly ScriptEntry[] }>(
  given: Settings,
): (Omit<Settings, "script"> & { script: string })[] {
  // A run gives the shared set to every model, which would pass over the script's own.
  const own = given.script.find(({ testSet }) => testSet !== undefined);
  if (own && given.testSet !== undefined)
    throw new UserError(
      `${path.basename(own.file)} has its own "test-set", and another is set for all models. Give each script its own.`,
    );
  return given.script.map(({ file, calibration = given.calibration, testSet = given.testSet }) => ({
    ...given,
    script: file,
    calibration,
    testSet,
  }));
}

/** The budgets of the file's scripts, for a step that may be given their models and no script. */
export function scriptBudgets(
  inFile: readonly ScriptEntry[] = [],
  given: { script?: readonly ScriptEntry[]; model?: readonly string[] },
): Budget[] {
  const names = (given.script?.map(({ file }) => file) ?? given.model)?.map(modelNameOf);
  return inFile
    .filter(({ file }) => names?.includes(modelNameOf(file)) ?? true)
    .flatMap(({ budgets }) => budgets);
}
