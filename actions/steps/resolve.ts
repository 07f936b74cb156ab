import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import type { Config, Section } from "../config/config-file.ts";
import { UserError } from "../formats/errors.ts";
import { maskSecret } from "../host/log.ts";
import { withoutOverruled } from "../settings/alternatives.ts";
import { combine, isUnset, parseInput } from "../settings/parse.ts";
import { scriptBudgets, type ScriptEntry } from "../settings/scripts.ts";
import { type NamedInput, namedInputs, type RawInputs, type StepInputs } from "./step.ts";

export function defaultConfigFile(): string | undefined {
  return ["et-cm33.yml", "et-cm33.yaml"].map((name) => path.resolve(name)).find(fs.existsSync);
}

export async function loadConfig(named: string | undefined): Promise<Config | undefined> {
  const file = named ?? defaultConfigFile();
  if (file === undefined) return undefined;
  return (await import("../config/config-file.ts")).readConfig(file);
}

/** Going on with no board would drop its section silently, and a budget there would pass unchecked. */
function refuseToSkipSections({ boards }: Config, inputs: NamedInput[]): void {
  const keys = inputs.filter(({ input }) => input.inFile).map(({ key }) => key);
  const isRead = (section: Section): boolean => keys.some((key) => key in section);
  if (!keys.includes("board") || ![...boards.values()].some(isRead)) return;
  const ids = [...boards.keys()].map(({ id }) => id);
  throw new UserError(
    `et-cm33.yml has settings for several boards. Set "board" to one of: ${ids.join(", ")}.`,
  );
}

/** An input beats the file's section for the board, which beats the file's top level. */
export async function resolveInputs(step: StepInputs, rawInputs: RawInputs): Promise<Section> {
  const inputs = namedInputs(step);
  const aliased = new Map<string, string>();
  for (const [name, alias] of Object.entries(step.aliases ?? {})) {
    const value = String(rawInputs(name) ?? "").trim();
    if (value !== "") aliased.set(alias.standsFor(value), value);
  }
  // First, as the file may list a board's folder that an input then names by its id.
  const [named] = [rawInputs("config") ?? []].flat();
  const file = named?.trim() ? path.resolve(named.trim()) : undefined;
  const isNew = step.writesConfig && file !== undefined && !fs.existsSync(file);
  const config = inputs.some(({ key }) => key === "config") && !isNew ? await loadConfig(file) : undefined;
  const given: Section = {};
  for (const { key, name, input } of inputs) {
    const raw = [rawInputs(name), aliased.get(name), input.variable && process.env[input.variable]].find(
      (value) => !isUnset(value),
    );
    if (raw === undefined) continue;
    if (input.secret) maskSecret(String(raw));
    given[key] = parseInput(input, raw, process.cwd(), `Input "${name}"`);
  }

  const listed = [...(config?.boards.keys() ?? [])];
  const board = (given.board ?? config?.shared.board ?? (listed.length === 1 ? listed[0] : undefined)) as
    Board | undefined;
  if (!board && config) refuseToSkipSections(config, inputs);
  const sections = withoutOverruled([
    { ...given, board },
    (board && config?.boards.get(board)) ?? {},
    config?.shared ?? {},
  ]);

  const [ofBoard, shared] = withoutOverruled([
    (board && config?.boards.get(board)) ?? {},
    config?.shared ?? {},
  ]);
  sections.push({
    budget: scriptBudgets((ofBoard?.script ?? shared?.script) as ScriptEntry[] | undefined, given),
  });

  const values: Section = {};
  for (const { key, name, input } of inputs) {
    const sources = input.inFile ? sections : [given];
    values[key] =
      combine(
        input,
        sources.map((section) => section[key]),
      ) ?? input.fallback;
    if (input.required && isUnset(values[key]))
      throw new UserError(`Input "${name}" is required. ${input.description}`);
  }
  return values;
}
