import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import type { Config, Section } from "../config/config-file.ts";
import { UserError } from "../formats/errors.ts";
import { maskSecret } from "../host/log.ts";
import { withoutOverruled } from "../settings/alternatives.ts";
import { combine, isUnset, parseInput } from "../settings/parse.ts";
import { namedInputs, type Step } from "./step.ts";

/** What the user typed for an input, by its public name. */
export type RawInputs = (name: string) => string | string[] | undefined;

export function defaultConfigFile(): string | undefined {
  return ["et-cm33.yml", "et-cm33.yaml"].map((name) => path.resolve(name)).find(fs.existsSync);
}

export async function loadConfig(named: string | undefined): Promise<Config | undefined> {
  const file = named ?? defaultConfigFile();
  if (file === undefined) return undefined;
  return (await import("../config/config-file.ts")).readConfig(file);
}

/** An input beats the file's section for the board, which beats the file's top level. */
export async function resolveInputs(step: Step, rawInputs: RawInputs): Promise<Section> {
  const inputs = namedInputs(step);
  const aliased = new Map<string, string>();
  for (const [name, alias] of Object.entries(step.aliases ?? {})) {
    const value = String(rawInputs(name) ?? "").trim();
    if (value !== "") aliased.set(alias.standsFor(value), value);
  }
  const given: Section = {};
  for (const { key, name, input } of inputs) {
    const raw = [rawInputs(name), aliased.get(name), input.variable && process.env[input.variable]].find(
      (value) => !isUnset(value),
    );
    if (raw === undefined) continue;
    if (input.secret) maskSecret(String(raw));
    given[key] = parseInput(input, raw, process.cwd(), `Input "${name}"`);
  }

  const config = inputs.some(({ key }) => key === "config")
    ? await loadConfig(given.config as string | undefined)
    : undefined;
  const listed = [...(config?.boards.keys() ?? [])];
  const board = (given.board ?? config?.shared.board ?? (listed.length === 1 ? listed[0] : undefined)) as
    Board | undefined;
  const sections = withoutOverruled([
    { ...given, board },
    (board && config?.boards.get(board)) ?? {},
    config?.shared ?? {},
  ]);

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
