import { UserError } from "../formats/errors.ts";
import { boardSettings, cacheSettings, gitSettings, outputSettings } from "./common.ts";
import {
  choice,
  file,
  listOf,
  location,
  settings,
  single,
  texts,
  toggle,
  type Values,
  withDefault,
} from "./input.ts";

/** `25.9.0`, as NXP's IDE shows it, is the tag `v25.09.00`. Other tags, branches and commits stay. */
function parseSdkVersion(text: string): string {
  const release = /^v?(2\d)[._](\d\d?)(?:[._](\d{1,2}))?(?:[- ](lts|pvw\w+))?$/i.exec(text);
  if (!release) return text;
  const [, year = "", month = "", patch = "0", suffix] = release;
  const ending = suffix === undefined ? "" : `-${suffix.toLowerCase().replace("lts", "LTS")}`;
  return `v${year}.${month.padStart(2, "0")}.${patch.padStart(2, "0")}${ending}`;
}

function parseSdkPath(text: string): string {
  const relative = text.replaceAll("\\", "/").replace(/^(\.?\/)?(mcuxsdk\/)?|\/+$/g, "");
  if (relative === "" || relative.split("/").includes(".."))
    throw new UserError(`"${text}" is not a path inside the SDK, such as middleware/eiq.`);
  return relative;
}

export const sdkSettings = {
  ...boardSettings,
  ...settings({
    sdk: file(
      "An SDK already on the machine: `mcuxsdk/`, the folder that holds it, or for a `project` NXP's packaged SDK. Steps after `setup-sdk` find theirs through `SdkRootDirPath`.",
    ),
    sdkVersion: single(
      "A tag, branch or commit of the SDK's manifest. Default: `v25.09.00` for `imx93`, `v26.06.00-LTS` for `rt700`.",
      parseSdkVersion,
    ),
    sdkManifest: location("The west manifest repository, for a fork. Default: NXP's `mcuxsdk-manifests`."),
    sdkScope: withDefault(
      choice("How much to fetch: what a model's firmware needs, or every project of the board.", [
        "minimal",
        "board",
      ]),
      "minimal",
    ),
    sdkProjects: texts("More west projects to fetch, by name, such as `freertos-kernel`."),
    sdkPaths: listOf(
      "More files, folders or globs to fetch, relative to `mcuxsdk/`, from whichever project holds them.",
      parseSdkPath,
    ),
  }),
  ...outputSettings,
  ...cacheSettings,
  ...gitSettings,
};

/** For the steps that hand an SDK to the user. */
export const sdkSetupInputs = {
  sdkFolder: file(
    "The folder to put `mcuxsdk/` in. Default: the job's temporary folder, or a hidden one in `build/<board>`.",
  ),
  venv: toggle("Make the Python environment that the SDK's CMake files need.", true),
};

export type SdkSettings = Values<typeof sdkSettings>;
