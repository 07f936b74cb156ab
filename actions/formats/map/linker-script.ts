import { UserError } from "../errors.ts";
import { roundUp } from "../units.ts";
import type { MemoryRegion } from "./linker-map.ts";

export const MAX_SCRIPT_BYTES = 1024 ** 2;
const MAX_STEPS = 100_000;
const MAX_DEPTH = 200;

const TOKEN = /"[^"\n]*"|[\w.$]+|<<|>>|[<>=!]=|&&|\|\||\S/g;

type Operator = (left: number, right: number) => number;

/** Weakest binding first, as in C. */
const OPERATORS: Record<string, Operator>[] = [
  { "||": (a, b) => Number(a !== 0 || b !== 0) },
  { "&&": (a, b) => Number(a !== 0 && b !== 0) },
  { "|": (a, b) => (a | b) >>> 0 },
  { "&": (a, b) => (a & b) >>> 0 },
  { "==": (a, b) => Number(a === b), "!=": (a, b) => Number(a !== b) },
  {
    "<": (a, b) => Number(a < b),
    ">": (a, b) => Number(a > b),
    "<=": (a, b) => Number(a <= b),
    ">=": (a, b) => Number(a >= b),
  },
  { "<<": (a, b) => a * 2 ** b, ">>": (a, b) => Math.floor(a / 2 ** b) },
  { "+": (a, b) => a + b, "-": (a, b) => a - b },
  { "*": (a, b) => a * b, "/": (a, b) => Math.trunc(a / b), "%": (a, b) => a % b },
];

const FUNCTIONS = new Map<string, Operator>([
  ["MAX", Math.max],
  ["MIN", Math.min],
  ["ALIGN", roundUp],
  ["ABSOLUTE", (value) => value],
]);

/** Evaluates the MEMORY commands of a script. What it cannot know is NaN until a region needs it. */
class ScriptReader {
  readonly regions: MemoryRegion[] = [];
  /** Symbols that the script tests with DEFINED and does not set. */
  readonly assumedUnset = new Set<string>();
  readonly #symbols = new Map<string, number>();
  readonly #tokens: string[];
  readonly #label: string;
  #unknown = "";
  #at = 0;
  #depth = 0;

  constructor(source: string, label: string) {
    const code = source.replace(/\/\*[^]*?(\*\/|$)/g, " ").replace(/^[ \t]*#.*/gm, "");
    this.#tokens = code.match(TOKEN) ?? [];
    this.#label = label;
  }

  read(): void {
    for (let braces = 0; this.#at < Math.min(this.#tokens.length, MAX_STEPS);) {
      const token = this.#next();
      if (token === "MEMORY" && this.#take("{")) while (!this.#take("}")) this.#readRegion();
      else if (token === "{") braces++;
      else if (token === "}") braces--;
      else if (braces === 0 && this.#take("=")) this.#symbols.set(token, this.#expression());
    }
  }

  #refuse(cause: string): UserError {
    return new UserError(
      `${this.#label}: ${cause}. Declare the regions with "region", as in FLASH=0x08000000+64K.`,
    );
  }

  #next(): string {
    const token = this.#tokens[this.#at++];
    if (token === undefined) throw this.#refuse("the script ends inside a statement");
    return token;
  }

  #take(token: string): boolean {
    return this.#tokens[this.#at] === token && ++this.#at > 0;
  }

  #readRegion(): void {
    let name = this.#next();
    if (name === "INCLUDE") throw this.#refuse("MEMORY includes another file");
    while (this.#take("-")) name += `-${this.#next()}`;
    if (this.#take("(")) while (this.#next() !== ")");
    if (!this.#take(":")) throw this.#refuse(`"${name}" in MEMORY is not a region`);
    const [origin = NaN, length = NaN] = [/^o(rg|RIGIN)?$/i, /^l(en|ENGTH)?$/i].map((keyword) => {
      const value = keyword.test(this.#next()) && this.#take("=") ? this.#expression() : NaN;
      this.#take(",");
      return value;
    });
    if (![origin, length].every((value) => value >= 0 && value <= 2 ** 40))
      throw this.#refuse(`the place of region ${name} cannot be worked out${this.#unknown}`);
    this.regions.push({ name, origin, length });
  }

  #expression(): number {
    const condition = this.#binary(0);
    if (!this.#take("?")) return condition;
    const whenTrue = this.#nested(() => this.#expression());
    this.#take(":");
    const whenFalse = this.#nested(() => this.#expression());
    return Number.isNaN(condition) ? NaN : condition ? whenTrue : whenFalse;
  }

  #nested(read: () => number): number {
    if (++this.#depth > MAX_DEPTH) throw this.#refuse("an expression is nested too deeply");
    const value = read();
    this.#depth--;
    return value;
  }

  #binary(level: number): number {
    const operators = OPERATORS[level];
    if (!operators) return this.#nested(() => this.#operand());
    let value = this.#binary(level + 1);
    for (let entry; (entry = Object.entries(operators).find(([symbol]) => this.#take(symbol)));) {
      const right = this.#binary(level + 1);
      value = Number.isNaN(value + right) ? NaN : entry[1](value, right);
    }
    return value;
  }

  #operand(): number {
    const token = this.#next();
    const operand = (): number => this.#binary(OPERATORS.length);
    if (token === "-") return -operand();
    if (token === "~") return 2 ** 32 - 1 - operand();
    if (token === "!") return 1 - Math.abs(Math.sign(operand()));
    if (token === "(") return this.#arguments()[0] ?? NaN;
    const [, digits = "", unit = ""] = /^(0x[\da-f]+|\d+)([km]?)$/i.exec(token) ?? [];
    if (digits) {
      const value = /^0[0-7]+$/.test(digits) ? parseInt(digits, 8) : Number(digits);
      return value * 1024 ** ["", "k", "m"].indexOf(unit.toLowerCase());
    }
    const value = this.#take("(") ? this.#call(token) : this.#symbols.get(token);
    if (value === undefined) this.#unknown = `: "${token}" has no value here`;
    return value ?? NaN;
  }

  #arguments(): number[] {
    const values = [this.#expression()];
    while (this.#take(",")) values.push(this.#expression());
    return this.#take(")") ? values : [];
  }

  #call(name: string): number | undefined {
    const subject = this.#tokens[this.#at] ?? "";
    const [first = NaN, second = NaN] = this.#arguments();
    const region = this.regions.find((each) => each.name === subject);
    if (name === "ORIGIN") return region?.origin;
    if (name === "LENGTH") return region?.length;
    if (name !== "DEFINED") return FUNCTIONS.get(name)?.(first, second);
    if (!this.#symbols.has(subject)) this.assumedUnset.add(subject);
    return Number(this.#symbols.has(subject));
  }
}

/** The regions of a linker script, and the symbols which --defsym could have set to change them. */
export function readScriptRegions(
  source: string,
  label: string,
): { regions: MemoryRegion[]; assumedUnset: string[] } {
  const reader = new ScriptReader(source, label);
  reader.read();
  if (reader.regions.length === 0)
    throw new UserError(
      `${label} has no MEMORY command. Name the script that has it, such as one that this includes.`,
    );
  return { regions: reader.regions, assumedUnset: [...reader.assumedUnset] };
}
