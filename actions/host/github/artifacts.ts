import fs from "node:fs";
import path from "node:path";
import type { ArtifactClient } from "@actions/artifact";
import { messageOf, UserError } from "../../formats/errors.ts";
import { formatRoundedBytes } from "../../formats/units.ts";
import { type Files, readZip } from "../../formats/zip.ts";
import { listFiles, withScratchFolder } from "../files.ts";
import { sha256 } from "../hash.ts";
import type { Api } from "./api.ts";
import { hasArtifactService, type RunContext } from "./context.ts";

export interface Artifact {
  id: number;
  name: string;
  digest?: string;
  /** In milliseconds, or 0 when GitHub does not say. */
  created: number;
  /** Its files, checked against the digest that GitHub recorded. */
  read(maxBytes: number): Promise<Files>;
}

/** Another job of this run has uploaded an artifact of that name. */
export class NameTakenError extends UserError {}

export class QuotaError extends UserError {}

async function withToolkit<Result>(
  action: string,
  work: (client: ArtifactClient) => Promise<Result>,
): Promise<Result> {
  if (!hasArtifactService())
    throw new UserError(`Cannot ${action}: only a "uses:" step can reach GitHub's artifact service.`);
  const { default: client } = await import("@actions/artifact");
  try {
    return await work(client);
  } catch (error) {
    if (/storage quota/i.test(messageOf(error)))
      throw new QuotaError(
        `Cannot ${action}: the storage quota for artifacts is full. Delete some, and lower "retention-days".`,
      );
    if (!messageOf(error).includes("(409)")) throw new UserError(`Cannot ${action}: ${messageOf(error)}`);
    throw new NameTakenError(
      `Cannot ${action}: another job or step of this run has used that name. Give each its own "report-name".`,
    );
  }
}

/** `names` are relative to `folder`. */
export async function uploadArtifact(
  name: string,
  folder: string,
  names: readonly string[],
  retentionDays?: number,
): Promise<void> {
  const files = names.map((file) => path.join(folder, file));
  await withToolkit(`upload the artifact ${name}`, (client) =>
    client.uploadArtifact(name, files, folder, { retentionDays }),
  );
}

/** A browser opens an artifact that is a single file and no archive. `name` is that file's. */
export function uploadPage(name: string, file: string, retentionDays?: number): Promise<void> {
  return withScratchFolder(async (folder) => {
    const copy = path.join(folder, name);
    fs.copyFileSync(file, copy);
    await withToolkit(`upload the artifact ${name}`, (client) =>
      client.uploadArtifact(name, [copy], folder, { retentionDays, skipArchive: true }),
    );
  });
}

/** Unpacks an artifact of this run, of any size. */
export async function downloadArtifact(name: string, folder: string): Promise<void> {
  const all = await ownArtifacts();
  const found = all.find((each) => each.name === name);
  if (!found)
    throw new UserError(
      `This run has no artifact ${name}. Make this job wait with "needs" for the one that uploads it. Its artifacts: ${all.map((each) => each.name).join(", ") || "none"}.`,
    );
  const { digestMismatch } = await withToolkit(`download the artifact ${name}`, (client) =>
    client.downloadArtifact(found.id, { path: folder, expectedHash: found.digest }),
  );
  if (digestMismatch) throw mismatch(`The artifact ${name}`);
}

function mismatch(label: string): UserError {
  return new UserError(`${label} does not match the digest that GitHub recorded. Run the job again.`);
}

/** Uploads documents as JSON, by file name. Undefined ones are left out. */
export function uploadDocuments(name: string, documents: Record<string, object | undefined>): Promise<void> {
  return withScratchFolder((folder) => {
    for (const [file, document] of Object.entries(documents))
      if (document) fs.writeFileSync(path.join(folder, file), JSON.stringify(document));
    return uploadArtifact(name, folder, listFiles(folder));
  });
}

/** For `sort`. Each attempt of a run leaves its own artifact of a name, and GitHub does not promise ids in order. */
export function newestFirst(a: Artifact, b: Artifact): number {
  return b.created - a.created || b.id - a.id;
}

function artifact(
  { id, name, size, digest }: { id: number; name: string; size: number; digest?: string | null },
  createdAt: Date | string | null | undefined,
  download: () => Promise<Uint8Array>,
): Artifact {
  const label = `The artifact ${name}`;
  const read = async (maxBytes: number): Promise<Files> => {
    if (size > maxBytes)
      throw new UserError(`${label} is over the limit of ${formatRoundedBytes(maxBytes)}.`);
    const bytes = await download();
    if (digest && digest !== `sha256:${sha256(bytes)}`) throw mismatch(label);
    return readZip(bytes, label, maxBytes);
  };
  return { id, name, digest: digest ?? undefined, created: new Date(createdAt ?? 0).getTime(), read };
}

/** This run's artifacts, the newest of each name. It needs no permission. */
export async function ownArtifacts(): Promise<Artifact[]> {
  const { artifacts } = await withToolkit("list this run's artifacts", (client) => client.listArtifacts());
  const all = artifacts.map((found) =>
    artifact(found, found.createdAt, () =>
      withScratchFolder(async (folder) => {
        await withToolkit(`download the artifact ${found.name}`, (client) =>
          client.downloadArtifact(found.id, { path: folder, skipDecompress: true }),
        );
        return fs.readFileSync(path.join(folder, listFiles(folder)[0] ?? ""));
      }),
    ),
  );
  return all.sort(newestFirst).filter((one) => one === all.find(({ name }) => name === one.name));
}

/** An artifact as the REST API lists it. Reading it needs `actions: read`. */
export function listedArtifact(
  api: Api,
  { repo }: RunContext,
  found: {
    id: number;
    name: string;
    size_in_bytes: number;
    digest?: string | null;
    created_at: string | null;
  },
): Artifact {
  return artifact({ ...found, size: found.size_in_bytes }, found.created_at, async () => {
    const { data } = await api.rest.actions.downloadArtifact({
      ...repo,
      artifact_id: found.id,
      archive_format: "zip",
    });
    return new Uint8Array(data as ArrayBuffer);
  });
}

/** Any run's artifacts that have not expired. It needs `actions: read`. */
export async function artifactsOfRun(api: Api, context: RunContext, runId: number): Promise<Artifact[]> {
  const all = await api.paginate(api.rest.actions.listWorkflowRunArtifacts, {
    ...context.repo,
    run_id: runId,
    per_page: 100,
  });
  return all.filter(({ expired }) => !expired).map((found) => listedArtifact(api, context, found));
}
