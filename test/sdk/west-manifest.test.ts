import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { UserError } from "../../actions/formats/errors.ts";
import { findOnPath } from "../../actions/host/process.ts";
import { type ManifestFiles, resolveManifest } from "../../actions/sdk/west-manifest.ts";
import { fixture, scratch } from "../support/files.ts";

const remotes = [{ name: "r", "url-base": "https://host/base" }];
const file = (manifest: object) => ({ manifest: { remotes, defaults: { remote: "r" }, ...manifest } });
const resolve = (top: ManifestFiles, imported: ManifestFiles = {}) =>
  resolveManifest(top, async () => imported);

it("takes the first project of a name: own imports in name order, the file, then projects' imports", async () => {
  const projects = await resolve(
    {
      "west.yml": file({
        self: { import: "sub/" },
        projects: [
          { name: "a", revision: "top" },
          { name: "b", revision: "top" },
          { name: "up", import: true },
        ],
      }),
      "sub/2.yml": file({ projects: [{ name: "a", revision: "second" }] }),
      "sub/1.yml": file({ projects: [{ name: "a", revision: "first", "repo-path": "other", path: "x/" }] }),
      "sub/deeper/3.yml": file({ projects: [{ name: "ignored" }] }),
    },
    {
      "west.yml": file({
        projects: [
          { name: "b", revision: "imported" },
          { name: "c", url: "ssh://host/c" },
        ],
      }),
    },
  );
  expect(projects.map(({ name, revision, url, path }) => [name, revision, url, path].join(" "))).toEqual([
    "a first https://host/base/other x",
    "b top https://host/base/b b",
    "up master https://host/base/up up",
    "c master ssh://host/c c",
  ]);
});

it("lets the importing file's group filter win, and its last item for a group", async () => {
  const inGroups = [["a"], ["b"], ["c"], ["b", "d"]].map((groups) => ({ name: groups.join(""), groups }));
  const projects = await resolve(
    { "west.yml": file({ "group-filter": ["+a", "+c", "-c"], projects: [{ name: "up", import: true }] }) },
    { "west.yml": file({ "group-filter": ["-a", "-b"], projects: inGroups }) },
  );
  expect(projects.filter(({ active }) => active).map(({ name }) => name)).toEqual(["up", "a", "bd"]);
});

it.each([
  [{ "name-allowlist": "a" }, ["a"]],
  [{ "name-blocklist": ["a"] }, ["b", "c"]],
  [{ "path-allowlist": "lib/*" }, ["b", "c"]],
  [{ "path-blocklist": "lib/*", "name-allowlist": "b" }, ["b"]],
])("filters an import by %j", async (filter, names) => {
  const projects = await resolve(
    { "west.yml": file({ projects: [{ name: "up", import: filter }] }) },
    {
      "west.yml": file({
        projects: [{ name: "a" }, { name: "b", path: "lib/b" }, { name: "c", path: "x/lib/c" }],
      }),
    },
  );
  expect(projects.slice(1).map(({ name }) => name)).toEqual(names);
});

it.each([
  [{}, "west.yml is not valid: it does not exist"],
  [{ "west.yml": file({ self: { import: "west.yml" } }) }, "its imports form a loop"],
  [{ "west.yml": file({ projects: [{ name: "a", remote: "x" }] }) }, "a has no URL and no known remote"],
  [{ "west.yml": file({ projects: [{ path: "a" }] }) }, "manifest.projects.0.name"],
])("names what is wrong with a manifest (%#)", async (files, message) => {
  await expect(resolve(files)).rejects.toThrow(message);
});

it("answers any document with projects or a plain error", async () => {
  const key = fc.constantFrom(
    "projects",
    "self",
    "import",
    "name",
    "url",
    "file",
    "groups",
    "group-filter",
    "path",
  );
  const manifest = fc.object({ key, maxDepth: 3 });
  const property = fc.asyncProperty(manifest, async (content) => {
    await resolve({ "west.yml": { manifest: content } }).catch((error) =>
      expect(error).toBeInstanceOf(UserError),
    );
  });
  await fc.assert(property, { seed: 93, numRuns: 300 });
});

describe("on generated manifests", () => {
  const some = <Value>(arbitrary: fc.Arbitrary<Value>) => fc.array(arbitrary, { minLength: 1, maxLength: 2 });
  const name = fc.constantFrom("a", "b", "c", "d", "e");
  const pattern = fc.constantFrom("lib/*", "a", "lib/b", "*/c", "*", "p/*", "p/lib/*");
  const group = fc.constantFrom("x", "y", "z");
  const optional = (shape: Record<string, fc.Arbitrary<unknown>>) => fc.record(shape, { requiredKeys: [] });
  const filter = fc.oneof(
    fc.constant({}),
    optional({ "name-allowlist": some(name), "path-allowlist": pattern, "path-prefix": fc.constant("p") }),
    optional({ "name-blocklist": name, "path-blocklist": some(pattern), "path-prefix": fc.constant("p") }),
    optional({ "name-allowlist": name, "path-blocklist": pattern }),
  );
  const project = fc
    .tuple(
      name,
      fc.boolean(),
      optional({ revision: fc.constantFrom("v1", "dev"), groups: some(group) }),
      fc.constantFrom({}, { url: "ssh://host/own" }, { "repo-path": "other.git" }, { remote: "r" }),
    )
    .map(([name, isNested, keys, place]) => ({
      name,
      ...(isNested && { path: `lib/${name}` }),
      ...keys,
      ...place,
    }));
  const manifest = fc.record(
    {
      projects: fc.uniqueArray(project, { selector: ({ name }) => name, maxLength: 4 }),
      "group-filter": some(fc.tuple(fc.constantFrom("-", "-", "+"), group).map((parts) => parts.join(""))),
      defaults: fc.constant({ remote: "r", revision: "stable" }),
    },
    { requiredKeys: ["projects"] },
  );
  /** The top repository imports a folder of its own and a project, which imports another. */
  const workspace = fc
    .tuple(fc.array(manifest, { minLength: 5, maxLength: 5 }), filter, filter, filter)
    .map(([[top, first, second, middle, last], own, outer, inner]) => {
      const importing = (manifest: typeof top, name: string, wanted: object) => ({
        ...manifest,
        projects: [...manifest.projects, { name, import: wanted }],
      });
      return {
        top: {
          "west.yml": file({
            ...importing(top, "middle", { file: "west.yml", ...outer }),
            self: { import: { file: "sub", ...own } },
          }),
          "sub/1.yml": file(first),
          "sub/2.yml": file(second),
        },
        middle: { "west.yml": file(importing(middle, "last", { file: "west.yml", ...inner })) },
        last: { "west.yml": file(last) },
      };
    });

  it("agrees with west", async () => {
    const workspaces = fc.sample(workspace, { seed: 1, numRuns: 40 });
    const python = path.join(path.dirname(fs.realpathSync(findOnPath("west")!)), "python");
    const answers = execFileSync(python, [fixture("sdk/west_projects.py")], {
      cwd: scratch(),
      input: JSON.stringify(workspaces),
    });
    const expected = JSON.parse(answers.toString());
    expect(expected.flat().length).toBeGreaterThan(150);
    for (const [index, repositories] of workspaces.entries()) {
      const projects = await resolveManifest(
        repositories.top,
        async ({ url }) => repositories[path.basename(url) as "last"],
      );
      const ours = projects.map(({ name, url, revision, path, active }) => ({
        name,
        url,
        revision,
        path,
        active,
      }));
      expect(ours, JSON.stringify(repositories)).toEqual(expected[index]);
    }
  });
});
