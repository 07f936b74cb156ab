// A parsed name is a tree of texts. Those with a template parameter in them are printed only once all is
// parsed: the parameter means whatever the function being printed was given, wherever it was first read.

export class Unreadable extends Error {}

/** A C++ type wraps around its name: `void (*` and `)(int)`. */
export interface Text {
  left: string;
  right: string;
  kind?: "function" | "array" | "&" | "&&";
  /** What a reference refers to. */
  target?: Text;
}

export interface Scope {
  /** The template arguments in force, and the scope that they belong to. */
  args?: Node[];
  outer?: Scope;
  /** The pack that is being expanded. */
  pack?: { index: number; length?: number };
  inLambda?: boolean;
  /** Substitutions can double a name's length with every few bytes. */
  work: { left: number };
}

const MAX_TEXT = 64 * 1024;

/** One class for every kind keeps the engine's property lookups fast. */
export class Node {
  /** The text itself, where no template parameter has a part in it. Most names are like that throughout. */
  readonly text: Text | ((scope: Scope) => Text);
  /** The members of an argument pack. */
  items: Node[] | undefined;
  /** The arguments that end a name. */
  args: Node[] | undefined;
  /** Constructors, destructors and conversions mangle no return type. */
  hasNoResult = false;
  /** Of a member function, such as " const". Undefined for a name that is not nested. */
  qualifiers: string | undefined;
  /** A function's name without its parameters, which is how its address is shown. */
  bareName: Node | undefined;
  /** An operand that needs no brackets. */
  isSimple = false;

  constructor(text: Node["text"]) {
    if (typeof text !== "function" && text.left.length + text.right.length > MAX_TEXT) throw new Unreadable();
    this.text = text;
  }
}

const NO_SCOPE: Scope = { work: { left: 0 } };

/** Prints at once if all of `parts` are known already. */
function derived(parts: (Node | string)[], make: (scope: Scope) => Text): Node {
  for (const part of parts)
    if (typeof part !== "string" && typeof part.text === "function") return new Node(make);
  return new Node(make(NO_SCOPE));
}

function print({ text }: Node, scope: Scope): Text {
  if (typeof text !== "function") return text;
  const printed = --scope.work.left < 0 ? undefined : text(scope);
  if (!printed || printed.left.length + printed.right.length > MAX_TEXT) throw new Unreadable();
  return printed;
}

export function show(node: Node, scope: Scope): string {
  const { left, right, kind } = print(node, scope);
  return kind === "function" && !/\([*&]+$/.test(left.slice(-8)) ? `${left} ${right}` : left + right;
}

function plain(left: string): Text {
  return { left, right: "", kind: undefined, target: undefined };
}

export function computed(make: (scope: Scope) => string): Node {
  return new Node((scope) => plain(make(scope)));
}

export function word(left: string): Node {
  return new Node(plain(left));
}

export function sequence(...parts: (Node | string)[]): Node {
  return derived(parts, (scope) => {
    let text = "";
    for (const part of parts) text += typeof part === "string" ? part : show(part, scope);
    return plain(text);
  });
}

function join(items: Node[], scope: Scope): { list: string; last: string } {
  let list = "";
  let last = "";
  for (const item of items) {
    last = show(item, scope);
    if (last !== "") list = list === "" ? last : `${list}, ${last}`;
  }
  return { list, last };
}

export function commaList(items: Node[]): Node {
  return derived(items, (scope) => plain(join(items, scope).list));
}

export function template(name: Node, args: Node[]): Node {
  const node = derived(args.concat(name), (scope) => {
    const head = show(name, scope);
    const { list, last } = join(args, scope);
    return plain(`${head}${head.endsWith("<") ? " <" : "<"}${list}${last.endsWith(">") ? " >" : ">"}`);
  });
  node.args = args;
  node.hasNoResult = name.hasNoResult;
  return node;
}

export function templateParameter(index: number): Node {
  return new Node((scope) => {
    if (scope.inLambda) return { left: `auto:${index + 1}`, right: "" };
    const arg = scope.args?.[index];
    if (!arg || !scope.outer) throw new Unreadable();
    if (!arg.items || !scope.pack) return print(arg, scope.outer);
    scope.pack.length = arg.items.length;
    return print(arg.items[scope.pack.index] ?? word(""), scope.outer);
  });
}

export function packExpansion(pattern: Node): Node {
  return computed((scope) => {
    const pack: NonNullable<Scope["pack"]> = { index: 0 };
    const first = show(pattern, { ...scope, pack });
    if (pack.length === undefined) return `(${first})...`;
    return Array.from({ length: pack.length }, (_, index) =>
      index === 0 ? first : show(pattern, { ...scope, pack: { index } }),
    ).join(", ");
  });
}

/** A pointer, a reference or a pointer to a member. */
export function indirect(target: Node, mark: Node): Node {
  return derived([target, mark], (scope) => {
    let inner = print(target, scope);
    let sign = show(mark, scope);
    const isReference = sign === "&" || sign === "&&";
    if (isReference && inner.target) [inner, sign] = [inner.target, inner.kind === "&" ? "&" : sign];
    const reference = isReference ? { kind: sign as "&" | "&&", target: inner } : undefined;
    if (inner.kind !== "function" && inner.kind !== "array")
      return {
        left: inner.left + (sign.endsWith("::*") ? " " : "") + sign,
        right: inner.right,
        ...reference,
      };
    const gap =
      inner.kind === "function" && /\([^()]*[*&]$/.test(inner.left.slice(-100)) && inner.right.includes(")(")
        ? ""
        : " ";
    return { left: `${inner.left}${gap}(${sign}`, right: `)${inner.right}`, ...reference };
  });
}

export function qualified(type: Node, qualifiers: string): Node {
  return derived([type], (scope) => {
    const inner = print(type, scope);
    if (inner.kind === "function") return { ...inner, right: inner.right + qualifiers };
    return inner.left.endsWith(qualifiers)
      ? inner
      : {
          left: inner.left + qualifiers,
          right: inner.right,
          kind: inner.kind === "array" ? "array" : undefined,
        };
  });
}

export function functionType(result: Node, parameters: Node, suffix: string): Node {
  return derived([result, parameters], (scope) => {
    const { left, right } = print(result, scope);
    return { left, right: `(${show(parameters, scope)})${suffix}${right}`, kind: "function" };
  });
}

export function arrayType(element: Node, length: Node): Node {
  return derived([element, length], (scope) => {
    const { left, right, kind } = print(element, scope);
    return {
      left,
      right: ` [${show(length, scope)}]${kind === "array" ? right.trimStart() : right}`,
      kind: "array",
    };
  });
}

export function functionName(name: Node, result: Node | undefined, parameters: Node): Node {
  return computed((outer) => {
    const scope = name.args ? { args: name.args, outer, work: outer.work } : outer;
    const call = `${show(name, name.hasNoResult ? scope : outer)}(${show(parameters, scope)})${name.qualifiers ?? ""}`;
    if (!result) return call;
    const { left, right } = print(result, scope);
    return `${left}${right ? "" : " "}${call}${right}`;
  });
}
