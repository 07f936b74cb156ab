import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import type { Config, Section } from "../config/config-file.ts";
import { UserError } from "../formats/errors.ts";
import { maskSecret } from "../host/log.ts";
import { combine, isUnset, parseInput } from "../settings/parse.ts";
import { namedInputs, type Step } from "./step.ts";

/** What the user typed for an input, by its public name. */
export type RawInputs = (name: string) => string | string[] | undefined;

async function loadConfig(named: string | undefined): Promise<Config | undefined> {
  const file = named ?? ["et-cm33.yml", "et-cm33.yaml"].map((name) => path.resolve(name)).find(fs.existsSync);
  if (file === undefined) return undefined;
  return (await import("../config/config-file.ts")).readConfig(file);
}

/** An input beats the file's section for the board, which beats the file's top level. */
export async function resolveInputs(step: Step, rawInputs: RawInputs): Promise<Section> {
  const inputs = namedInputs(step);
  const given: Section = {};
  for (const { key, name, input } of inputs) {
    const raw = [rawInputs(name), input.variable && process.env[input.variable]].find(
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
  const sections: (Section | undefined)[] = [{ board }, board && config?.boards.get(board), config?.shared];

  const values: Section = {};
  for (const { key, name, input } of inputs) {
    const fromFile = input.inFile ? sections.map((section) => section?.[key]) : [];
    values[key] = combine(input, [given[key], ...fromFile]) ?? input.fallback;
    if (input.required && isUnset(values[key]))
      throw new UserError(`Input "${name}" is required. ${input.description}`);
  }
  return values;
}
