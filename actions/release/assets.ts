import { UserError } from "../formats/errors.ts";
import { formatRoundedBytes } from "../formats/units.ts";
import type { Api } from "../host/github/api.ts";
import type { RunContext } from "../host/github/context.ts";
import { sha256 } from "../host/hash.ts";
import { MAX_BUNDLE_BYTES } from "./bundle.ts";

export type Release = Awaited<ReturnType<Api["rest"]["repos"]["getRelease"]>>["data"];
export type Asset = Release["assets"][number];

function digestOf(content: Uint8Array): string {
  return `sha256:${sha256(content)}`;
}

export async function downloadAsset(api: Api, { repo }: RunContext, asset: Asset): Promise<Uint8Array> {
  if (asset.size > MAX_BUNDLE_BYTES)
    throw new UserError(
      `The asset ${asset.name} is over the limit of ${formatRoundedBytes(MAX_BUNDLE_BYTES)}.`,
    );
  const { data } = await api.rest.repos.getReleaseAsset({
    ...repo,
    asset_id: asset.id,
    headers: { accept: "application/octet-stream" },
  });
  const content = new Uint8Array(data as unknown as ArrayBuffer);
  if (asset.digest && asset.digest !== digestOf(content))
    throw new UserError(
      `The asset ${asset.name} does not match the digest that GitHub recorded. Run the job again.`,
    );
  return content;
}

export function holds(asset: Asset, content: Uint8Array): boolean {
  return asset.state === "uploaded" && asset.digest === digestOf(content);
}

export async function uploadAsset(
  api: Api,
  release: Release,
  name: string,
  content: Uint8Array,
): Promise<void> {
  await api.request(`POST ${release.upload_url}`, {
    name,
    data: content,
    headers: { "content-type": name.endsWith(".zip") ? "application/zip" : "application/octet-stream" },
  });
}
