import { type Node, Unreadable } from "./nodes.ts";

const MAX_DEPTH = 150;
const ZERO = "0".charCodeAt(0);

/** A place in a mangled name, and what has been read so far. */
export class Cursor {
  readonly substitutions: Node[] = [];
  /** The latest plain name, which a constructor repeats. */
  lastName = "";
  at = 0;
  readonly #text: string;
  #depth = 0;

  constructor(text: string) {
    this.#text = text;
  }

  peek(length = 1): string {
    return this.#text.slice(this.at, this.at + length);
  }

  isAtDigit(): boolean {
    const value = this.#text.charCodeAt(this.at) - ZERO;
    return value >= 0 && value <= 9;
  }

  take(code: string): boolean {
    if (!this.#text.startsWith(code, this.at)) return false;
    this.at += code.length;
    return true;
  }

  expect(code: string): void {
    if (!this.take(code)) throw new Unreadable();
  }

  /** Takes what a sticky pattern matches, which may be nothing. */
  match(pattern: RegExp): string {
    pattern.lastIndex = this.at;
    const found = pattern.exec(this.#text)?.[0] ?? "";
    this.at += found.length;
    return found;
  }

  lookUp(table: Map<string, string>, length: number): string | undefined {
    const found = table.get(this.peek(length));
    if (found !== undefined) this.at += length;
    return found;
  }

  /** `_` is 0, `0_` is 1, and so on. */
  index(radix: 10 | 36): number {
    const digits = this.match(radix === 10 ? /\d*/y : /[\dA-Z]*/y);
    this.expect("_");
    return digits === "" ? 0 : parseInt(digits, radix) + 1;
  }

  identifier(): string {
    let length = 0;
    while (this.isAtDigit()) length = length * 10 + this.#text.charCodeAt(this.at++) - ZERO;
    const name = this.peek(length);
    if (length === 0 || name.length < length) throw new Unreadable();
    this.at += length;
    return name;
  }

  remember(node: Node): Node {
    this.substitutions.push(node);
    return node;
  }

  nested(read: (cursor: Cursor) => Node): Node {
    if (++this.#depth > MAX_DEPTH) throw new Unreadable();
    const node = read(this);
    this.#depth--;
    return node;
  }

  /** Reads items up to and including an "E". */
  list(read: (cursor: Cursor) => Node): Node[] {
    const items: Node[] = [];
    while (!this.take("E")) items.push(this.nested(read));
    return items;
  }
}
