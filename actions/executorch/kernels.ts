import { parse } from "yaml";
import * as z from "zod";
import { messageOf, UserError } from "../formats/errors.ts";
import { didYouMean } from "../formats/suggest.ts";
import { KERNEL_LIBRARIES, PACKED_LIBRARY, PRIM_OPS_TABLE } from "./layout.ts";
import { PACKED_OPERATORS } from "./own-operators.ts";
import type { SelectedOperator } from "./selection.ts";
import type { SourceTree } from "./source-tree.ts";

export interface Kernel extends SelectedOperator {
  /** The C++ function, with its namespace. */
  symbol: string;
  source: string;
  library: string;
}

/** An operator that the runtime registers by itself, if `macro` is defined or there is none. */
export interface PrimOperator {
  name: string;
  macro?: string;
}

export interface Kernels {
  kernels: Kernel[];
  /** Every one that will be registered. */
  primOperators: PrimOperator[];
}

interface Declaration {
  symbol: string;
  library: (typeof KERNEL_LIBRARIES)[number];
}

const declarationsSchema = z.array(
  z.object({
    op: z.string().optional(),
    func: z.string().optional(),
    kernels: z.array(z.object({ kernel_name: z.string().regex(/^[\w:]+$/) })).default([]),
  }),
);

function readDeclarations(tree: SourceTree, file: string): z.output<typeof declarationsSchema> {
  try {
    return declarationsSchema.parse(parse(tree.read(file), { uniqueKeys: false }) ?? []);
  } catch (error) {
    throw new UserError(
      `ExecuTorch's ${file} is not a list of kernels: ${messageOf(error)}\nCheck the checkout and its patches.`,
    );
  }
}

function declaredKernels(tree: SourceTree): Map<string, Declaration> {
  const declared = new Map<string, Declaration>();
  for (const library of KERNEL_LIBRARIES) {
    for (const file of tree.matching(new RegExp(`^${library.folder}/\\w+\\.yaml$`))) {
      for (const { op, func, kernels } of readDeclarations(tree, file)) {
        const name = (op ?? func ?? "").replace(/\([^]*/, "").trim();
        // Kernels live in a namespace "native" that the lists leave out.
        const symbol = kernels[0]?.kernel_name.replace(/\w+$/, "native::$&");
        if (symbol !== undefined)
          declared.set(name.includes("::") ? name : `aten::${name}`, { symbol, library });
      }
    }
  }
  return declared;
}

function declaredPrimOperators(tree: SourceTree): PrimOperator[] {
  const entries = tree
    .code(PRIM_OPS_TABLE)
    .matchAll(/(?:defined\((INCLUDE_\w+)\)\s*)?\bKernel\(\s*"([^"]+)"/g);
  return [...entries].map(([, macro, name = ""]) => ({ name, macro }));
}

function findSource(tree: SourceTree, name: string, { symbol, library }: Declaration): string {
  const bare = symbol.replace(/.*::/, "");
  const definition = new RegExp(`^(\\S.*[ &])?${bare}\\([^;{]*\\)\\s*\\{|^[A-Z_\\d]+\\(\\s*${bare},`, "m");
  const source = tree
    .matching(new RegExp(`^${library.folder}/(cpu/)?op_\\w+\\.cpp$`))
    .find((file) => tree.read(file).includes(bare) && definition.test(tree.code(file)));
  if (source !== undefined) return source;
  throw new UserError(
    `ExecuTorch declares ${name}, but no op_*.cpp in ${library.folder} defines ${bare}. Use another "ref", or register your own kernel and list it in "custom-operators".`,
  );
}

function suggestion(name: string, known: readonly string[]): string {
  const overloads = known.filter((other) => other.split(".")[0] === name.split(".")[0]);
  return overloads.length > 0 ? ` Its overloads are ${overloads.join(", ")}.` : didYouMean(name, known);
}

/** Finds each operator's kernel, or names every operator that has none. */
export function findKernels(
  tree: SourceTree,
  operators: readonly SelectedOperator[],
  version: string,
): Kernels {
  const declared = declaredKernels(tree);
  const prims = declaredPrimOperators(tree);
  const known = [...declared.keys(), ...PACKED_OPERATORS.keys(), ...prims.map(({ name }) => name)];
  const unknown = operators.filter(({ name }) => !known.includes(name));
  if (unknown.length > 0) {
    throw new UserError(
      [
        ...unknown.map(
          ({ name }) =>
            `No kernel library of ExecuTorch ${version} provides ${name}.${suggestion(name, known)}`,
        ),
        'Export the model without it, use a "ref" that has it, or register your own kernel and list it in "custom-operators".',
      ].join("\n"),
    );
  }
  const isSelected = (prim: PrimOperator): boolean => operators.some(({ name }) => name === prim.name);
  return {
    kernels: operators.flatMap((operator) => {
      if (PACKED_OPERATORS.has(operator.name)) {
        const symbol = operator.name.replace(/.*::|\..*/g, "");
        return [{ ...operator, symbol, library: PACKED_LIBRARY, source: `op_${symbol}.cpp` }];
      }
      const declaration = declared.get(operator.name);
      if (!declaration || prims.some(({ name }) => name === operator.name)) return [];
      const source = findSource(tree, operator.name, declaration);
      return [{ ...operator, symbol: declaration.symbol, library: declaration.library.name, source }];
    }),
    primOperators: prims.some(isSelected)
      ? prims.filter((prim) => prim.macro === undefined || isSelected(prim))
      : [],
  };
}
