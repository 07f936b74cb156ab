import { type Input, listOf } from "./input.ts";

/** A list of names that hold no comma or space, so that one line can carry several. */
export function nameList<Name extends string>(
  description: string,
  parse: (name: string) => Name,
): Input<Name[]> {
  const lines = listOf(description, (line) =>
    (line.replace(/\s#.*/, "").match(/[^\s,;"'[\]]+/g) ?? []).map((name) => parse(name)),
  );
  return {
    description,
    shape: "list",
    fallback: [],
    schema: (base) => lines.schema(base).transform((all) => all.flatMap((names) => names)),
  };
}
