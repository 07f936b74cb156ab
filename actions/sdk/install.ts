import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { type Entry, provide } from "../host/cache/store.ts";
import { publicUrl } from "../host/git.ts";
import { withProgress } from "../host/progress.ts";
import { recipeDigest } from "../host/recipe-digest.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { planSdk } from "./plan.ts";
import type { SdkProfile } from "./profile.ts";
import { checkSdk, type Sdk } from "./sdk.ts";

/** The unpatched SDK, in the cache. Other jobs share it: never write there. */
export async function installSdk(
  settings: SdkSettings,
  board: Board,
  profile: SdkProfile,
): Promise<Sdk & Pick<Entry, "id" | "origin">> {
  const plan = await planSdk(settings, profile);
  const label = `MCUXpresso SDK ${plan.version} for ${board.id}`;
  const entry = await provide(
    {
      kind: "sdk",
      label,
      key: {
        projects: plan.projects.map(({ commit, path, submodules, partial }) => [
          commit,
          path,
          submodules,
          partial,
        ]),
        trimming: plan.exclusions,
        paths: plan.paths,
        "et-cm33": recipeDigest("sdk"),
      },
      build: (folder) =>
        withProgress(`Fetching ${label}`, async (setStatus) => {
          await (await import("./fetch.ts")).fetchSdk(plan, folder, settings, setStatus);
          checkSdk({ root: path.join(folder, "mcuxsdk"), version: plan.version }, profile);
        }),
    },
    settings,
  );
  return {
    id: entry.id,
    origin: entry.origin,
    root: path.join(entry.path, "mcuxsdk"),
    parent: entry.path,
    board: board.id,
    version: plan.version,
    manifestCommit: plan.manifestCommit,
    projects: plan.projects.map(({ name, url, commit, path }) => ({
      name,
      url: publicUrl(url),
      commit,
      path,
    })),
    patches: [],
  };
}
