import { UserError } from "../errors.ts";
import type { MemoryRegion } from "./linker-map.ts";
import { type Scope, ScriptTokens } from "./script-tokens.ts";

export const MAX_SCRIPT_BYTES = 1024 ** 2;
const MOST_REGIONS = 10_000;

/** The symbols of the link, as its ELF has them. They include those of --defsym. */
export type LinkedSymbols = (name: string) => number | undefined;

export function regionProperty(
  regions: readonly MemoryRegion[],
  name: string,
  subject: string,
): number | undefined {
  const region = regions.find((each) => each.name === subject);
  return name === "ORIGIN" ? region?.origin : name === "LENGTH" ? region?.length : undefined;
}

/** Evaluates the MEMORY commands of a script. What it cannot know is NaN until a region needs it. */
class MemoryReader implements Scope {
  readonly regions: MemoryRegion[] = [];
  /** Symbols that the script tests with DEFINED and does not set. */
  readonly assumedUnset = new Set<string>();
  readonly #symbols = new Map<string, number>();
  readonly #tokens: ScriptTokens;
  readonly #label: string;
  readonly #linked: LinkedSymbols | undefined;

  constructor(source: string, label: string, linked: LinkedSymbols | undefined) {
    this.#tokens = new ScriptTokens(source);
    this.#label = label;
    this.#linked = linked;
  }

  symbol(name: string): number | undefined {
    return this.#symbols.get(name) ?? this.#linked?.(name);
  }

  property(name: string, subject: string): number | undefined {
    if (name !== "DEFINED") return regionProperty(this.regions, name, subject);
    const isSet = this.symbol(subject) !== undefined;
    if (!isSet && !this.#linked) this.assumedUnset.add(subject);
    return Number(isSet);
  }

  read(): void {
    const tokens = this.#tokens;
    while (!tokens.isDone()) {
      const isProvided = tokens.peek(-2).startsWith("PROVIDE");
      const token = tokens.next();
      if (token === "MEMORY" && tokens.take("{")) while (!tokens.take("}")) this.#readRegion();
      else if (token === "{") tokens.until("}");
      else if (tokens.take("=")) {
        const value = tokens.expression(this);
        this.#symbols.set(token, (isProvided ? this.symbol(token) : undefined) ?? value);
      }
    }
  }

  #refuse(cause: string): UserError {
    return new UserError(
      `${this.#label}: ${cause}. Declare the regions with "region", as in FLASH=0x08000000+64K.`,
    );
  }

  #readRegion(): void {
    const tokens = this.#tokens;
    const name = tokens.name();
    if (name === "INCLUDE") throw this.#refuse("MEMORY includes another file, which was not found");
    if (tokens.take("(")) tokens.until(")");
    if (!tokens.take(":") && !tokens.isDone()) throw this.#refuse(`"${name}" in MEMORY is not a region`);
    const [origin = NaN, length = NaN] = [/^o(rg|RIGIN)?$/i, /^l(en|ENGTH)?$/i].map((keyword) => {
      const value = keyword.test(tokens.next()) && tokens.take("=") ? tokens.expression(this) : NaN;
      tokens.take(",");
      return value;
    });
    if (tokens.isDone()) throw this.#refuse("the script ends inside a statement");
    if (![origin, length].every((value) => value >= 0 && value <= 2 ** 40)) {
      const why = tokens.unknown ? `: "${tokens.unknown}" has no value here` : "";
      throw this.#refuse(`the place of region ${name} cannot be worked out${why}`);
    }
    if (this.regions.push({ name, origin, length }) > MOST_REGIONS)
      throw this.#refuse("it has too many regions");
  }
}

/** The regions of a linker script, and the symbols which --defsym could have set to change them. */
export function readScriptRegions(
  source: string,
  label: string,
  linked?: LinkedSymbols,
): { regions: MemoryRegion[]; assumedUnset: string[] } {
  const reader = new MemoryReader(source, label, linked);
  reader.read();
  if (reader.regions.length === 0)
    throw new UserError(
      `${label} has no MEMORY command. Name the script that has it, such as one that this includes.`,
    );
  return { regions: reader.regions, assumedUnset: [...reader.assumedUnset] };
}
