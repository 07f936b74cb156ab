// The words and the arithmetic of linker scripts. What cannot be known is NaN.
import { roundUp } from "../units.ts";

const MAX_DEPTH = 200;
const TOKEN = /"[^"\n]*"|[\w.$]+|<<|>>|[<>=!]=|&&|\|\||\S/g;

/** What names stand for where an expression is. Undefined for one that has no value there. */
export interface Scope {
  symbol(name: string): number | undefined;
  /** A function of a name, such as ORIGIN(FLASH), SIZEOF(.bss) or DEFINED(x). */
  property(name: string, subject: string): number | undefined;
}

type Operator = (left: number, right: number) => number;

/** Linkers have no negative numbers: a difference wraps around. */
function unsigned(value: number): number {
  return value < 0 ? value + 2 ** 53 : value;
}

/** Weakest binding first, as in C. */
const OPERATORS: Record<string, Operator>[] = [
  { "||": (a, b) => Number(a !== 0 || b !== 0) },
  { "&&": (a, b) => Number(a !== 0 && b !== 0) },
  { "|": (a, b) => (a | b) >>> 0 },
  { "&": (a, b) => (a & b) >>> 0 },
  { "==": (a, b) => Number(a === b), "!=": (a, b) => Number(a !== b) },
  {
    "<": (a, b) => Number(unsigned(a) < unsigned(b)),
    ">": (a, b) => Number(unsigned(a) > unsigned(b)),
    "<=": (a, b) => Number(unsigned(a) <= unsigned(b)),
    ">=": (a, b) => Number(unsigned(a) >= unsigned(b)),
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

export function withoutComments(source: string): string {
  return source.replace(/\/\*[^]*?(\*\/|$)/g, " ").replace(/^[ \t]*#.*/gm, "");
}

export class ScriptTokens {
  /** The last name that had no value. */
  unknown: string | undefined;
  readonly #tokens: string[];
  #at = 0;
  #depth = 0;

  constructor(source: string) {
    this.#tokens = withoutComments(source).match(TOKEN) ?? [];
  }

  isDone(): boolean {
    return this.#at >= this.#tokens.length;
  }

  /** Empty at the end, as is `next`. */
  peek(offset = 0): string {
    return this.#tokens[this.#at + offset] ?? "";
  }

  next(): string {
    return this.#tokens[this.#at++] ?? "";
  }

  take(token: string): boolean {
    return this.peek() === token && ++this.#at > 0;
  }

  /** A section's or a region's name, which may be quoted or hold hyphens. */
  name(): string {
    let name = this.next();
    while (this.take("-")) name += `-${this.next()}`;
    return name.replaceAll('"', "");
  }

  /** The tokens before the next `end` that is outside any bracket, which is passed too. */
  until(end: string): string[] {
    const passed: string[] = [];
    for (let depth = 0; !this.isDone();) {
      const token = this.next();
      if (depth <= 0 && token === end) break;
      if (token === "(" || token === "{") depth++;
      if (token === ")" || token === "}") depth--;
      passed.push(token);
    }
    return passed;
  }

  expression(scope: Scope): number {
    const condition = this.#binary(0, scope);
    if (!this.take("?")) return condition;
    const whenTrue = this.#nested(() => this.expression(scope));
    this.take(":");
    const whenFalse = this.#nested(() => this.expression(scope));
    return Number.isNaN(condition) ? NaN : condition ? whenTrue : whenFalse;
  }

  #nested(read: () => number): number {
    const value = ++this.#depth > MAX_DEPTH ? NaN : read();
    this.#depth--;
    return value;
  }

  #binary(level: number, scope: Scope): number {
    const operators = OPERATORS[level];
    if (!operators) return this.#nested(() => this.#operand(scope));
    let value = this.#binary(level + 1, scope);
    for (let entry; (entry = Object.entries(operators).find(([symbol]) => this.take(symbol)));) {
      const right = this.#binary(level + 1, scope);
      value = Number.isNaN(value + right) ? NaN : entry[1](value, right);
    }
    return value;
  }

  #operand(scope: Scope): number {
    const token = this.next();
    const operand = (): number => this.#binary(OPERATORS.length, scope);
    if (token === "-") return -operand();
    if (token === "~") return 2 ** 32 - 1 - operand();
    if (token === "!") return 1 - Math.abs(Math.sign(operand()));
    if (token === "(") return this.#arguments(scope)[0] ?? NaN;
    const [, digits = "", unit = ""] = /^(0x[\da-f]+|\d+)([km]?)$/i.exec(token) ?? [];
    if (digits) {
      const value = /^0[0-7]+$/.test(digits) ? parseInt(digits, 8) : Number(digits);
      return value * 1024 ** ["", "k", "m"].indexOf(unit.toLowerCase());
    }
    const value = this.take("(") ? this.#call(token, scope) : scope.symbol(token);
    if (value === undefined) this.unknown = token;
    return value ?? NaN;
  }

  #arguments(scope: Scope): number[] {
    const values = [this.expression(scope)];
    while (this.take(",")) values.push(this.expression(scope));
    return this.take(")") ? values : [];
  }

  #call(name: string, scope: Scope): number | undefined {
    const compute = FUNCTIONS.get(name);
    if (!compute) return scope.property(name, this.until(")").join("").replaceAll('"', ""));
    const [first = NaN, second] = this.#arguments(scope);
    return second === undefined && name === "ALIGN"
      ? compute(scope.symbol(".") ?? NaN, first)
      : compute(first, second ?? NaN);
  }
}
