import fs from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { expect, test } from "vitest";
import { digestOfCode, RECIPES } from "../../actions/host/recipe-digest.ts";
import { repoRoot } from "../support/files.ts";

const cwd = path.join(repoRoot, "actions");
const source = fs.readFileSync(path.join(cwd, "executorch/plan.ts"), "utf8");

test.each(Object.values(RECIPES).flat())("the recipe's pattern %s names some code", (pattern) => {
  expect(globSync(pattern, { cwd })).not.toEqual([]);
});

test("comments and line endings leave a recipe's digest alone", () => {
  const commented = `/** New. */\n${source.replaceAll(";\n", "; // Why.\r\n")}`;
  expect(digestOfCode([commented])).toBe(digestOfCode([source]));
});

test("a change of code changes it", () => {
  expect(digestOfCode([source.replace("ET_LOG_ENABLED=0", "ET_LOG_ENABLED=1")])).not.toBe(
    digestOfCode([source]),
  );
});
