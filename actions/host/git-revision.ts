import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { didYouMean } from "../formats/suggest.ts";
import { type Caching, provide } from "./cache/store.ts";
import { type GitSettings, isCommit, listRefs, publicUrl, type Remote, remoteFor } from "./git.ts";

interface Ref {
  commit: string;
  isTag: boolean;
}

const NEWEST_TAGS_SHOWN = 8;

function readRef(folder: string): Ref {
  return JSON.parse(fs.readFileSync(path.join(folder, "ref.json"), "utf8")) as Ref;
}

async function explainUnknown(remote: Remote, revision: string): Promise<string> {
  const tags = [...(await listRefs(remote, ["refs/tags/*"])).keys()]
    .map((ref) => ref.slice("refs/tags/".length))
    .sort(new Intl.Collator("en", { numeric: true }).compare);
  const longer = tags.find((tag) => tag.toLowerCase().startsWith(revision.toLowerCase()));
  const hint = /^[\da-f]{7,39}$/i.test(revision)
    ? " A commit needs all of its 40 digits."
    : didYouMean(longer ?? revision, tags);
  const known = tags.length > 0 ? ` Its last tags are ${tags.slice(-NEWEST_TAGS_SHOWN).join(", ")}.` : "";
  return `${remote.url} has no tag or branch "${revision}".${hint}${known}`;
}

async function lookUp(remote: Remote, revision: string): Promise<Ref> {
  const names = /^(refs\/|HEAD$)/.test(revision)
    ? [revision]
    : [
        `refs/tags/${revision}`,
        `refs/heads/${revision}`,
        ...(revision.startsWith("pull/") ? [`refs/${revision}`] : []),
      ];
  const refs = await listRefs(remote, names);
  for (const name of names) {
    const commit = refs.get(name);
    if (commit !== undefined) return { commit, isTag: name.startsWith("refs/tags/") };
  }
  throw new UserError(await explainUnknown(remote, revision));
}

/**
 * The commit that a revision names. A tag is taken never to move and is remembered, so that a warm
 * run asks nobody; `fresh` asks again. A branch is asked for each time.
 */
export async function pinRevision(
  url: string,
  revision: string,
  settings: GitSettings & Caching,
): Promise<string> {
  if (isCommit(revision)) return revision.toLowerCase();
  const remote = remoteFor(url, settings);
  const entry = await provide(
    {
      kind: "git-ref",
      label: `The commit of ${path.basename(url)} ${revision}`,
      key: { repository: publicUrl(url), revision },
      applies: (folder) => readRef(folder).isTag,
      async build(folder) {
        fs.writeFileSync(path.join(folder, "ref.json"), JSON.stringify(await lookUp(remote, revision)));
      },
    },
    settings,
  );
  const ref = readRef(entry.path);
  return ref.isTag || entry.origin === "built" ? ref.commit : (await lookUp(remote, revision)).commit;
}
