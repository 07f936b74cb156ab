import { Cursor } from "./cursor.ts";
import { encoding } from "./grammar.ts";
import { show, Unreadable } from "./nodes.ts";
import { RUST_ESCAPES } from "./tables.ts";

const MAX_LENGTH = 4096;
const WORK_PER_CHARACTER = 100;

function unescapeRust(name: string): string {
  return name
    .replace(/(?<=^|::)_(?=\$)/g, "")
    .replace(/\$u([\da-f]{2})\$|\$[A-Z]{1,2}\$|\.\./g, (escape, code?: string) =>
      code ? String.fromCharCode(parseInt(code, 16)) : (RUST_ESCAPES.get(escape) ?? escape),
    );
}

/** A C++ or legacy Rust name as GNU ld prints it. Anything that cannot be read comes back as it is. */
export function demangle(name: string): string {
  if (!name.startsWith("_Z") || name.length > MAX_LENGTH) return name;
  const isRust = /17h[\da-f]{16}E$/.test(name);
  // What follows a dot names a clone, as in ".constprop.0".
  const dot = isRust ? -1 : name.indexOf(".");
  const cursor = new Cursor(name.slice(2, dot < 0 ? undefined : dot));
  try {
    const text = show(encoding(cursor, true), { work: { left: WORK_PER_CHARACTER * name.length } });
    if (cursor.peek() !== "") return name;
    return isRust ? unescapeRust(text) : dot < 0 ? text : `${text} [clone ${name.slice(dot)}]`;
  } catch (error) {
    if (error instanceof Unreadable) return name;
    throw error;
  }
}
