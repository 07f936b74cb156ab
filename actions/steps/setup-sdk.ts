import { setupSdk } from "../sdk/setup.ts";
import { pythonSettings } from "../settings/common.ts";
import { sdkSettings, sdkSetupInputs } from "../settings/sdk.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Install the part of the MCUXpresso SDK that a board needs.",
  inputs: { ...sdkSettings, ...sdkSetupInputs, ...pythonSettings },
  names: {
    sdkVersion: "version",
    sdkManifest: "manifest",
    sdkScope: "scope",
    sdkProjects: "projects",
    sdkPaths: "paths",
    sdkFolder: "path",
  },
  outputs: {
    mcuxsdk: "The folder `mcuxsdk/` itself. The RT700 guide calls it `SdkRootDirPath`.",
    workspace: "The folder that holds `mcuxsdk/`. The i.MX 93 tutorial calls it `SdkRootDirPath`.",
    venv: "The Python environment's folder of programs, also exported as `MCUX_VENV_PATH`.",
    version: "The SDK's version, such as `v25.09.00`.",
    "cache-hit": "`true` when a cache supplied the SDK.",
  },
  async run(values) {
    const { sdk, origin, environment } = await setupSdk(values);
    const { version, manifestCommit, projects } = sdk;
    const places = { mcuxsdk: sdk.root, workspace: sdk.parent, venv: environment.MCUX_VENV_PATH };
    const assignments = Object.entries(environment).map(([name, value]) => `${name}=${value}`);
    return {
      document: { ...places, version, manifestCommit, projects, origin, environment },
      text: [`${sdk.kind === "plain" ? "" : "MCUXpresso "}SDK ${version}`, ...assignments].join("\n"),
      outputs: { ...places, version, "cache-hit": origin.endsWith("-cache") },
      environment,
    };
  },
});
