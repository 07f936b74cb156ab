import fs from "node:fs";
import path from "node:path";
import { messageOf } from "../formats/errors.ts";
import { decodeText } from "../formats/text.ts";
import { type Caching, provide } from "../host/cache/store.ts";
import { withScratchFolder } from "../host/files.ts";
import { pinRevision } from "../host/git-revision.ts";
import { type GitSettings, remoteFor, ShallowClone } from "../host/git.ts";
import type { ManifestFiles } from "./west-manifest.ts";

/** A file that does not parse becomes its error message: it matters only if something imports it. */
async function parseAll(folder: string, names: readonly string[]): Promise<ManifestFiles> {
  const { parse } = (await import("yaml")).default;
  // A commit such as 1234e56... must not become a number.
  const options = {
    schema: "failsafe",
    customTags: ["bool", "null"],
    merge: true,
    uniqueKeys: false,
  } as const;
  return Object.fromEntries(
    names.map((name) => {
      try {
        const text = decodeText(fs.readFileSync(path.join(folder, name)));
        return [name, parse(text, { ...options, customTags: [...options.customTags], logLevel: "error" })];
      } catch (error) {
        return [name, messageOf(error).split("\n", 1).join("")];
      }
    }),
  );
}

/** The YAML files of a manifest repository at one revision. */
export async function provideManifestFiles(
  url: string,
  revision: string,
  settings: GitSettings & Caching,
): Promise<{ commit: string; files: ManifestFiles }> {
  const commit = await pinRevision(url, revision, settings);
  const entry = await provide(
    {
      kind: "sdk-manifest",
      label: `The manifest of ${path.basename(url)} ${revision}`,
      key: { commit },
      build: (folder) =>
        withScratchFolder(async (scratch) => {
          const clone = await ShallowClone.fetch(remoteFor(url, settings), commit, scratch);
          const entries = (await clone.listTree()).filter(
            (file) => file.mode.startsWith("100") && /\.ya?ml$/.test(file.path),
          );
          await clone.checkoutEntries(entries);
          const files = await parseAll(
            scratch,
            entries.map((file) => file.path),
          );
          fs.writeFileSync(path.join(folder, "files.json"), JSON.stringify(files));
        }),
    },
    settings,
  );
  const files = JSON.parse(fs.readFileSync(path.join(entry.path, "files.json"), "utf8")) as ManifestFiles;
  return { commit, files };
}
