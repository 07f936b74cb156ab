// A cache key holds a digest of the code that fills the entry, so that users' caches miss when that changes.
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { sha256 } from "../../actions/host/hash.ts";
import { repoRoot } from "../support/files.ts";

const RECIPE = /^const RECIPE = "(\w+)";$/m;
const read = (name: string) => fs.readFileSync(path.join(repoRoot, "actions", name), "utf8");
const executorch = fs.readdirSync(path.join(repoRoot, "actions/executorch")).sort();

test.each([
  ["executorch/build.ts", executorch.map((name) => `executorch/${name}`)],
  ["sdk/install.ts", ["sdk/fetch.ts", "sdk/path-filter.ts"]],
])("RECIPE in actions/%s is the digest of its code", (holder, files) => {
  const code = files.map((name) => read(name).replaceAll("\r\n", "\n").replace(RECIPE, ""));
  const digest = sha256(JSON.stringify(code)).slice(0, 16);
  expect(RECIPE.exec(read(holder))?.[1], `Set RECIPE in actions/${holder} to "${digest}"`).toBe(digest);
});
