// lld's map prints an empty row for each ASSERT and each --defsym, and no symbol's value. It does print
// every assignment with the location counter, so the script's ASSERTs can be worked out again.
import type { LinkerMap, MemoryRegion } from "./linker-map.ts";
import { type LinkedSymbols, regionProperty } from "./linker-script.ts";
import { type Scope, ScriptTokens } from "./script-tokens.ts";

export interface Assertion {
  message: string;
  /** Undefined when it depends on something that is not known. */
  holds: boolean | undefined;
}

/** Each ASSERT that is a statement of its own, less its keyword and brackets. */
function findAssertions(source: string): string[] {
  const tokens = new ScriptTokens(source);
  const found: string[] = [];
  while (!tokens.isDone()) {
    if (tokens.next() === "ASSERT" && tokens.peek(-2) !== "=" && tokens.take("("))
      found.push(tokens.until(")").join(" "));
  }
  return found;
}

class Replay implements Scope {
  dot = NaN;
  /** The symbols that this pass has set so far. */
  readonly passed = new Set<string>();
  readonly #assigned = new Map<string, number>();
  readonly #map: LinkerMap;
  readonly #regions: readonly MemoryRegion[];
  readonly #outside: LinkedSymbols;
  /** Whether a symbol that nothing shows can still be defined. */
  readonly #mayBeHidden: boolean;

  constructor(
    map: LinkerMap,
    regions: readonly MemoryRegion[],
    linked: LinkedSymbols | undefined,
    hasDefsyms: boolean,
  ) {
    const listed = new Map(
      map.sections.flatMap(({ inputs }) =>
        inputs.flatMap(({ symbols }) => symbols.map(({ name, address }) => [name, address])),
      ),
    );
    this.#map = map;
    this.#regions = regions;
    this.#outside = (name) => listed.get(name) ?? linked?.(name);
    this.#mayBeHidden = hasDefsyms && !linked;
  }

  symbol(name: string): number | undefined {
    if (name === ".") return this.dot;
    const value = this.#assigned.get(name) ?? NaN;
    return Number.isNaN(value) ? this.#outside(name) : value;
  }

  #isDefined(name: string): number | undefined {
    if (this.passed.has(name)) return 1;
    // Releases of lld differ on a symbol that the script sets only later.
    if (this.#assigned.has(name)) return undefined;
    return this.#outside(name) === undefined ? (this.#mayBeHidden ? undefined : 0) : 1;
  }

  property(name: string, subject: string): number | undefined {
    if (name === "DEFINED") return this.#isDefined(subject);
    const section = this.#map.sections.find((each) => each.name === subject);
    if (name === "SIZEOF") return section?.size ?? 0;
    if (name === "ADDR") return section?.address;
    if (name === "LOADADDR") return section?.loadAddress;
    return name === "ALIGNOF" ? section?.alignment : regionProperty(this.#regions, name, subject);
  }

  assert(tokens: ScriptTokens): Assertion {
    const value = tokens.expression(this);
    const isWhole = tokens.take(",");
    const message = tokens.until(")").at(-1)?.replaceAll('"', "") ?? "";
    return { message, holds: isWhole && !Number.isNaN(value) ? value !== 0 : undefined };
  }

  /** An assignment, whose value may be an ASSERT. */
  assign(text: string): Assertion[] {
    const tokens = new ScriptTokens(text);
    if (tokens.peek(1) === "(") tokens.until("(");
    const name = tokens.next();
    const isPlain = tokens.until("=").length === 0;
    if (tokens.take("ASSERT") && tokens.take("(")) return [this.assert(tokens)];
    const value = tokens.expression(this);
    tokens.take(")");
    this.passed.add(name);
    this.#assigned.set(name, isPlain && tokens.isDone() ? value : NaN);
    return [];
  }
}

export function replayAssertions(
  source: string,
  map: LinkerMap,
  regions: readonly MemoryRegion[],
  linked: LinkedSymbols | undefined,
): Assertion[] {
  const written = findAssertions(source);
  if (written.length === 0 && !map.statements.some(({ text }) => text.includes("ASSERT"))) return [];
  const emptyRows = map.statements.filter(({ text }) => text === "").length;
  // Only then is it known which row is which ASSERT, and so where the location counter stood.
  const isPaired = emptyRows === written.length;
  const replay = new Replay(map, regions, linked, !isPaired);
  const assert = (text: string): Assertion => replay.assert(new ScriptTokens(text));
  const pass = (): Assertion[] => {
    let next = 0;
    replay.passed.clear();
    return map.statements.flatMap(({ text, dot }) => {
      replay.dot = dot;
      return text === "" ? (isPaired ? assert(written[next++] ?? "") : []) : replay.assign(text);
    });
  };
  // A script may use a symbol before it sets it.
  pass();
  const assertions = pass();
  replay.dot = NaN;
  return isPaired ? assertions : [...assertions, ...written.map(assert)];
}
