// A parsed name is a tree of printers. They run only once all is parsed, because a template parameter
// means whatever the function being printed was given, wherever the parameter was first read.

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

export interface Node {
  print(scope: Scope): Text;
  /** The members of an argument pack. */
  items?: Node[];
  /** The arguments that end a name. */
  args?: Node[];
  /** Constructors, destructors and conversions mangle no return type. */
  hasNoResult?: boolean;
  /** Of a member function, such as " const". */
  qualifiers?: string;
  /** A function's name without its parameters, which is how its address is shown. */
  bareName?: Node;
  /** An operand that needs no brackets. */
  isSimple?: boolean;
}

export function print(node: Node, scope: Scope): Text {
  if (--scope.work.left < 0) throw new Unreadable();
  return node.print(scope);
}

export function show(node: Node, scope: Scope): string {
  const { left, right, kind } = print(node, scope);
  return kind === "function" && !/\([*&]+$/.test(left.slice(-8)) ? `${left} ${right}` : left + right;
}

export function computed(make: (scope: Scope) => string): Node {
  return { print: (scope) => ({ left: make(scope), right: "" }) };
}

export function word(left: string): Node {
  const text = { left, right: "" };
  return { print: () => text };
}

export function sequence(...parts: (Node | string)[]): Node {
  return computed((scope) =>
    parts.reduce<string>((text, part) => text + (typeof part === "string" ? part : show(part, scope)), ""),
  );
}

export function commaList(items: Node[]): Node {
  return computed((scope) =>
    items
      .map((item) => show(item, scope))
      .filter(Boolean)
      .join(", "),
  );
}

export function template(name: Node, args: Node[]): Node {
  const node = computed((scope) => {
    const [head, list] = [show(name, scope), args.map((arg) => show(arg, scope))];
    const closing = list.at(-1)?.endsWith(">") ? " >" : ">";
    return `${head}${head.endsWith("<") ? " <" : "<"}${list.filter(Boolean).join(", ")}${closing}`;
  });
  return { ...node, args, hasNoResult: name.hasNoResult };
}

export function templateParameter(index: number): Node {
  return {
    print(scope) {
      if (scope.inLambda) return { left: `auto:${index + 1}`, right: "" };
      const arg = scope.args?.[index];
      if (!arg || !scope.outer) throw new Unreadable();
      if (!arg.items || !scope.pack) return print(arg, scope.outer);
      scope.pack.length = arg.items.length;
      return print(arg.items[scope.pack.index] ?? word(""), scope.outer);
    },
  };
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
  return {
    print(scope) {
      let [inner, sign] = [print(target, scope), show(mark, scope)];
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
        inner.kind === "function" &&
        /\([^()]*[*&]$/.test(inner.left.slice(-100)) &&
        inner.right.includes(")(")
          ? ""
          : " ";
      return { left: `${inner.left}${gap}(${sign}`, right: `)${inner.right}`, ...reference };
    },
  };
}

export function qualified(type: Node, qualifiers: string): Node {
  return {
    print(scope) {
      const inner = print(type, scope);
      if (inner.kind === "function") return { ...inner, right: inner.right + qualifiers };
      return inner.left.endsWith(qualifiers)
        ? inner
        : {
            left: inner.left + qualifiers,
            right: inner.right,
            kind: inner.kind === "array" ? "array" : undefined,
          };
    },
  };
}

export function functionType(result: Node, parameters: Node, suffix: string): Node {
  return {
    print(scope) {
      const { left, right } = print(result, scope);
      return { left, right: `(${show(parameters, scope)})${suffix}${right}`, kind: "function" };
    },
  };
}

export function arrayType(element: Node, length: Node): Node {
  return {
    print(scope) {
      const { left, right, kind } = print(element, scope);
      return {
        left,
        right: ` [${show(length, scope)}]${kind === "array" ? right.trimStart() : right}`,
        kind: "array",
      };
    },
  };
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
