import fc from "fast-check";
import { expect, it } from "vitest";
import { UserError } from "../../actions/formats/errors.ts";
import { type ManifestFiles, resolveManifest } from "../../actions/sdk/west-manifest.ts";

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
