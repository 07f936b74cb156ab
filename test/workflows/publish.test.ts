import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { repoRoot, scratch } from "../support/files.ts";

/** Runs our own release script on version 1.10.0, with a `gh` that only records and knows no release. */
function publish(tag: string, otherTags: string[], { annotated = false, refuses = "view" } = {}) {
  const cwd = scratch({
    "package.json": '{ "version": "1.10.0" }',
    calls: "",
    "bin/gh": `#!/bin/sh\n[ "$2" != view ] && [ "$1" != ${refuses} ] && echo "$*" >>calls\n`,
  });
  fs.chmodSync(path.join(cwd, "bin/gh"), 0o755);
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd }).toString();
  git("init", "-q");
  git("commit", "-q", "--allow-empty", "-m", "Release");
  for (const name of [tag, ...otherTags]) git("tag", ...(annotated ? ["-m", name] : []), name);
  const env = { PATH: `${cwd}/bin:${process.env.PATH}` };
  const { status, stderr } = spawnSync(path.join(repoRoot, ".github/publish.sh"), [tag], { cwd, env });
  return [
    status,
    fs.readFileSync(path.join(cwd, "calls"), "utf8").replace(git("rev-parse", "HEAD").trim(), "HEAD"),
    stderr.toString(),
  ];
}

test.each([
  ["creates v1", "v1.10.0", [], 0, /^release create v1.10.0.*\n.*ref=refs\/tags\/v1 -f sha=HEAD\n$/],
  ["moves v1", "v1.10.0", ["v1", "v1.9.0", "v1.11.0-rc1", "v2.0.0"], 0, /PATCH \S+\/tags\/v1 -f sha=HEAD/],
  ["never moves v1 back", "v1.10.0", ["v1", "v1.11.0"], 0, /^release create.*\n$/],
  ["refuses a tag that is not the package's version", "v1.11.0", [], 2, /^$/],
])("a release %s", (_, tag, otherTags, status, calls) => {
  expect(publish(tag, otherTags)).toEqual([status, expect.stringMatching(calls), expect.any(String)]);
});

test("an annotated tag is refused before anything is published", () => {
  expect(publish("v1.10.0", [], { annotated: true })).toEqual([2, "", expect.stringContaining("annotated")]);
});

test("a token that may not move v1 gets the reason and the command", () => {
  expect(publish("v1.10.0", ["v1"], { refuses: "api" })).toEqual([
    1,
    expect.stringContaining("release create"),
    expect.stringMatching(/workflows differ.*git push --force origin \w{40}:refs\/tags\/v1/),
  ]);
});
