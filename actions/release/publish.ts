import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { compareVersions } from "../formats/units.ts";
import type { Files } from "../formats/zip.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { type Api, connect, isDenied, retrying } from "../host/github/api.ts";
import { requireRunContext, requireTag, type RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import { downloadAsset, holds, type Release, uploadAsset } from "./assets.ts";
import { type Bundle, MAX_BUNDLE_BYTES, parseBundle } from "./bundle.ts";
import { CHECKSUMS_FILE, checksumsOf } from "./checksums.ts";
import { bundleName, bundleNotes } from "./notes.ts";

const [NOTES_START, NOTES_END] = ["<!-- et-cm33 notes -->", "<!-- /et-cm33 notes -->"];
/** GitHub allows 125,000 characters, and the author's own text needs room too. */
const MAX_NOTES = 100_000;

export interface PublishSettings {
  path: string;
  draft: boolean;
  githubToken?: string;
}

function isPrerelease(tag: string): boolean {
  return /\d[-.]?(alpha|beta|rc|pre|dev)|\d\.\d+\.\d+-/i.test(tag);
}

function listReleases(api: Api, { repo }: RunContext): Promise<Release[]> {
  return api.paginate(api.rest.repos.listReleases, { ...repo, per_page: 100 });
}

/** Negative when `a` is older. A release is newer than its own candidates. */
function compareTags(a: string, b: string): number {
  const core = (tag: string): string => /\d+(\.\d+)+/.exec(tag)?.[0] ?? tag;
  return (
    compareVersions(core(a), core(b)) ||
    Number(isPrerelease(b)) - Number(isPrerelease(a)) ||
    compareVersions(a, b)
  );
}

/** The same build in the highest earlier version: a fix to an old series is compared within it. */
async function previousBundle(
  api: Api,
  context: RunContext,
  releases: Release[],
  tag: string,
  { manifest }: Bundle,
): Promise<Bundle | undefined> {
  const asset = releases
    .filter(
      ({ draft, prerelease, tag_name }) =>
        !draft && (!prerelease || isPrerelease(tag)) && compareTags(tag_name, tag) < 0,
    )
    .sort((a, b) => compareTags(b.tag_name, a.tag_name))
    .flatMap(({ tag_name, assets }) =>
      assets.filter(({ name }) => name === `${bundleName({ ...manifest, version: tag_name })}.zip`),
    )
    .at(0);
  return asset && parseBundle(await downloadAsset(api, context, asset), asset.name);
}

async function releaseNotes(api: Api, context: RunContext, tag: string, bundles: Bundle[]): Promise<string> {
  const releases = await listReleases(api, context);
  const sections: { full: string; short: string }[] = [];
  for (const bundle of bundles) {
    const against = (previous?: Bundle): { full: string; short: string } => ({
      full: bundleNotes(bundle, previous),
      short: bundleNotes(bundle, previous, 0),
    });
    try {
      sections.push(against(await previousBundle(api, context, releases, tag, bundle)));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      log.warning(`The notes do not show the change since the last release. ${error.message}`);
      sections.push(against());
    }
  }
  const fitting = (["full", "short"] as const)
    .map((form) => sections.map((section) => section[form]).join("\n\n"))
    .find((text) => text.length <= MAX_NOTES);
  return `## Firmware\n\n${fitting ?? "Each bundle holds its own memory report."}`;
}

/** Whatever a person wrote in the release stays. */
function withNotes(body: string, notes: string): string {
  const [start, end] = [body.indexOf(NOTES_START), body.indexOf(NOTES_END)];
  const [before, after] =
    start >= 0 && end > start ? [body.slice(0, start), body.slice(end + NOTES_END.length)] : [body, ""];
  return [before.trim(), NOTES_START, notes, NOTES_END, after.trim()].filter(Boolean).join("\n\n");
}

/** People may have downloaded a published asset, so none is ever replaced. Returns whether to go on. */
function mayComplete(release: Release, assets: Files): boolean {
  const present = release.assets.filter(({ name, state }) => assets.has(name) && state === "uploaded");
  const changed = present
    .filter((asset) => !holds(asset, assets.get(asset.name) ?? new Uint8Array()))
    .map(({ name }) => name);
  const isComplete = present.length === assets.size;
  if (changed.length > 0) {
    const cause = `${release.tag_name} is published already, and this build differs from it in ${changed.join(", ")}.`;
    if (!isComplete) throw new UserError(`${cause} Push a new tag.`);
    log.warning(`${cause} The release is left as it was.`);
    return false;
  }
  if (!isComplete && release.immutable) {
    throw new UserError(
      `${release.tag_name} was published without its firmware, and is immutable. Push a new tag, and leave the publishing to this workflow.`,
    );
  }
  return true;
}

/** Takes the release from wherever an earlier attempt left it to its final state. */
async function converge(
  api: Api,
  context: RunContext,
  tag: string,
  assets: Files,
  notes: string,
  draft: boolean,
): Promise<Release> {
  const { repo } = context;
  // Looking a release up by its tag does not find a draft.
  const existing = (await listReleases(api, context)).filter(({ tag_name }) => tag_name === tag);
  const release =
    existing.find((candidate) => !candidate.draft) ??
    existing[0] ??
    (
      await api.rest.repos.createRelease({
        ...repo,
        tag_name: tag,
        name: tag,
        draft: true,
        prerelease: isPrerelease(tag),
      })
    ).data;
  if (!release.draft && !mayComplete(release, assets)) return release;

  for (const [name, content] of assets) {
    const old = release.assets.find((asset) => asset.name === name);
    if (old && holds(old, content)) continue;
    if (old) await api.rest.repos.deleteReleaseAsset({ ...repo, asset_id: old.id });
    await uploadAsset(api, release, name, content);
  }
  if (!release.draft && release.body?.includes(NOTES_START)) return release;
  const { data } = await api.rest.repos.updateRelease({
    ...repo,
    release_id: release.id,
    // An update that leaves the tag out detaches a draft from it.
    tag_name: tag,
    body: withNotes(release.body ?? "", notes),
    ...(release.draft && { draft, make_latest: "legacy" }),
  });
  return data;
}

/** Publishes every bundle in a folder as the release of this run's tag. */
export async function publishRelease(settings: PublishSettings): Promise<JobReport<{ url: string }>> {
  const context = requireRunContext("publish-release");
  const tag = requireTag(context);
  const names = fs
    .readdirSync(settings.path)
    .filter((name) => name.endsWith(".zip"))
    .sort();
  if (names.length === 0)
    throw new UserError(`There is no bundle in ${displayPath(settings.path)}. Run package-firmware first.`);
  const assets: Files = new Map(
    names.map((name) => [name, readUserFile(path.join(settings.path, name), "bundle", MAX_BUNDLE_BYTES)]),
  );
  const bundles = [...assets].map(([name, content]) => parseBundle(content, name));
  assets.set(CHECKSUMS_FILE, checksumsOf(assets));

  const api = await connect(settings.githubToken);
  try {
    const notes = await releaseNotes(api, context, tag, bundles);
    const release = await retrying(() => converge(api, context, tag, assets, notes, settings.draft));
    return {
      document: { url: release.html_url },
      text: `${tag} is ${release.draft ? "a draft" : "published"} at ${release.html_url}`,
      summary: notes,
    };
  } catch (error) {
    throw isDenied(error)
      ? new UserError('The token cannot write releases. Give the job "contents: write".')
      : error;
  }
}
