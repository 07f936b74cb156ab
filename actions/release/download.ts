import path from "node:path";
import { UserError } from "../formats/errors.ts";
import type { Files } from "../formats/zip.ts";
import { connect, ignoreMissing } from "../host/github/api.ts";
import { ownArtifacts } from "../host/github/artifacts.ts";
import { requireRunContext } from "../host/github/context.ts";
import { Outputs } from "../host/outputs/outputs.ts";
import { ARTIFACT_PREFIX, artifactName, buildName, type Named, slug } from "../pull-request/names.ts";
import { downloadAsset } from "./assets.ts";
import { MAX_BUNDLE_BYTES, writeFiles } from "./bundle.ts";

export interface DownloadSettings extends Named {
  path: string;
  release?: string;
  githubToken?: string;
}

function fill(target: string, files: Files): Promise<string> {
  const outputs = new Outputs(path.dirname(target), [], "path");
  return outputs.replaceFolder(path.basename(target), (folder) => writeFiles(folder, files));
}

async function fromRelease(settings: DownloadSettings, tag: string): Promise<Files> {
  const context = requireRunContext("download-firmware");
  const api = await connect(settings.githubToken);
  const release = await api.rest.repos.getReleaseByTag({ ...context.repo, tag }).catch(ignoreMissing);
  if (!release) throw new UserError(`There is no published release with the tag ${tag}. Check "release".`);
  const ending = `-${slug(tag)}-${slug(buildName(settings))}.zip`;
  const [asset, ...others] = release.data.assets.filter(({ name }) => name.endsWith(ending));
  if (asset && others.length === 0) return new Map([[asset.name, await downloadAsset(api, context, asset)]]);
  const names = release.data.assets.map(({ name }) => name).join(", ") || "none";
  throw new UserError(`The release ${tag} needs exactly one asset named *${ending}. Its assets: ${names}.`);
}

async function fromThisRun(build: Named): Promise<{ files: Files; isBundle: boolean }> {
  const artifacts = await ownArtifacts();
  const [bundle, firmware] = (["bundle", "firmware"] as const).map((kind) =>
    artifacts.find(({ name }) => name === artifactName(kind, build)),
  );
  const artifact = bundle ?? firmware;
  if (artifact) return { files: await artifact.read(MAX_BUNDLE_BYTES), isBundle: bundle !== undefined };
  throw new UserError(
    `This run has no artifact ${artifactName("firmware", build)}. Make this job wait for the build with "needs", and give both the same "board" and "report-name".`,
  );
}

/** Fills `path` with one build. Returns the bundle's name, or undefined for build-firmware's own folder. */
export async function downloadFirmware(settings: DownloadSettings): Promise<string | undefined> {
  const { files, isBundle } =
    settings.release === undefined
      ? await fromThisRun(settings)
      : { files: await fromRelease(settings, settings.release), isBundle: true };
  await fill(settings.path, files);
  return isBundle ? [...files.keys()].find((name) => name.endsWith(".zip")) : undefined;
}

/** Fills `target` with the bundle of every job of this run, and returns their names. */
export async function downloadBundles(target: string): Promise<string[]> {
  const bundles: Files = new Map();
  for (const artifact of await ownArtifacts()) {
    if (!artifact.name.startsWith(ARTIFACT_PREFIX.bundle)) continue;
    for (const [name, content] of await artifact.read(MAX_BUNDLE_BYTES))
      if (name.endsWith(".zip")) bundles.set(name, content);
  }
  if (bundles.size === 0)
    throw new UserError("No job of this run has uploaded a bundle. Run all its jobs again.");
  await fill(target, bundles);
  return [...bundles.keys()];
}
