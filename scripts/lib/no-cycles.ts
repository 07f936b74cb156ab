// Refuses import cycles at every depth: within any folder, its files and subfolders must form none.
import fs from "node:fs";
import path from "node:path";
import type { Rule } from "eslint";
import { globSync } from "tinyglobby";
import ts from "typescript";

type Graph = Map<string, Set<string>>;

/** The two entries of the nearest common folder that hold the files. */
function siblingsOf(from: string, to: string): [string, string] {
  const [a, b] = [from.split(path.sep), to.split(path.sep)];
  const depth = a.findIndex((part, index) => part !== b[index]) + 1;
  return [a.slice(0, depth).join(path.sep), b.slice(0, depth).join(path.sep)];
}

function readGraph(root: string): Graph {
  const graph: Graph = new Map();
  for (const file of globSync("**/*.ts", { cwd: root, absolute: true })) {
    for (const { fileName } of ts.preProcessFile(fs.readFileSync(file, "utf8")).importedFiles) {
      if (!fileName.startsWith(".")) continue;
      const [from, to] = siblingsOf(file, path.resolve(path.dirname(file), fileName));
      graph.set(from, (graph.get(from) ?? new Set<string>()).add(to));
    }
  }
  return graph;
}

function wayBetween(
  graph: Graph,
  from: string,
  goal: string,
  seen = new Set<string>(),
): string[] | undefined {
  if (from === goal) return [goal];
  seen.add(from);
  for (const next of graph.get(from) ?? []) {
    const rest = !seen.has(next) && wayBetween(graph, next, goal, seen);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

export function noCycles(root: string): Rule.RuleModule {
  let known: Graph | undefined;
  return {
    meta: { type: "problem" },
    create(context) {
      const graph = (known ??= readGraph(root));
      const check = (node: Rule.Node): void => {
        const source = "source" in node && node.source?.type === "Literal" ? node.source : undefined;
        if (typeof source?.value !== "string" || !source.value.startsWith(".")) return;
        const target = path.resolve(path.dirname(context.filename), source.value);
        const [from, to] = siblingsOf(context.filename, target);
        const back = wayBetween(graph, to, from);
        const names = back && [from, ...back].map((each) => path.basename(each));
        if (names) context.report({ node: source, message: `Import cycle: ${names.join(" → ")}.` });
      };
      return {
        ImportDeclaration: check,
        ImportExpression: check,
        ExportNamedDeclaration: check,
        ExportAllDeclaration: check,
      };
    },
  };
}
