// A cache key holds a digest of the code that fills the entry, so that users' caches miss when that changes.
// Bundling replaces this module with the digests themselves: see scripts/lib/bundle.ts.
import fs from "node:fs";
import { createRequire } from "node:module";
import { globSync } from "tinyglobby";
import { sha256 } from "./hash.ts";
import { productPath } from "./product.ts";

/** The code behind each kind of entry, as patterns below actions/. */
export const RECIPES = {
  executorch: ["executorch/*.ts"],
  sdk: ["sdk/fetch.ts", "sdk/path-filter.ts"],
};

/** Comments, types, layout and local names do not count. */
export function digestOfCode(sources: readonly string[]): string {
  const code = sources.map((source) => {
    const esbuild = createRequire(import.meta.url)("esbuild") as typeof import("esbuild");
    return esbuild.transformSync(source, { loader: "ts", minify: true, legalComments: "none" }).code;
  });
  return sha256(JSON.stringify(code)).slice(0, 16);
}

export function recipeDigest(name: keyof typeof RECIPES): string {
  const files = globSync(RECIPES[name], { cwd: productPath("actions"), absolute: true }).sort();
  return digestOfCode(files.map((file) => fs.readFileSync(file, "utf8")));
}
