import { distance } from "fastest-levenshtein";

function nearest(name: string, known: readonly string[]): string | undefined {
  const wanted = name.toLowerCase().slice(0, 200);
  const [best] = known
    .map((candidate) => ({ candidate, edits: distance(wanted, candidate.toLowerCase()) }))
    .sort((a, b) => a.edits - b.edits);
  return best && best.edits <= Math.max(2, wanted.length / 2) ? best.candidate : undefined;
}

/** ` Did you mean "x"?`, or nothing when no known name is close. */
export function didYouMean(name: string, known: readonly string[]): string {
  const match = nearest(name, known);
  return match === undefined ? "" : ` Did you mean "${match}"?`;
}

export function unknownName(kind: string, name: string, known: readonly string[]): string {
  return `Unknown ${kind} "${name}".${didYouMean(name, known)} Valid values: ${known.join(", ")}.`;
}
