import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { type Entry, provide } from "../host/cache/store.ts";
import { publicUrl } from "../host/git.ts";
import { withProgress } from "../host/progress.ts";
import { recipeDigest } from "../host/recipe-digest.ts";
import type { SdkSettings } from "../settings/sdk.ts";
import { planRepository, planSdk } from "./plan.ts";
import type { SdkProfile } from "./profile.ts";
import { checkSdk, kindOf, type Sdk } from "./sdk.ts";

/** The unpatched SDK, in the cache. Other jobs share it: never write there. */
export async function installSdk(
  given: SdkSettings,
  board: Board,
  profile: SdkProfile,
  what = `${profile.git === undefined ? "MCUXpresso " : ""}SDK`,
): Promise<Sdk & Pick<Entry, "id" | "origin">> {
  // A board's own repository counts as one that the user named, which may have the token.
  const settings = { ...given, sdkManifest: profile.git ?? given.sdkManifest };
  const plan = await (profile.git === undefined
    ? planSdk(settings, profile)
    : planRepository(profile.git, settings, profile));
  const label = `${what} ${plan.version} for ${board.id}`;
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
    kind: kindOf(path.join(entry.path, "mcuxsdk")),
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
