import { shellQuote } from "../formats/text.ts";
import { log } from "../host/log.ts";
import { patchInPlace } from "../sdk/patch-in-place.ts";
import { setupSdk } from "../sdk/setup.ts";
import { pythonSettings } from "../settings/common.ts";
import { choice, withDefault } from "../settings/input.ts";
import { patchingSettings } from "../settings/patching.ts";
import { sdkSettings, sdkSetupInputs } from "../settings/sdk.ts";
import { toolchainSettings } from "../settings/toolchain.ts";
import { findToolchain } from "../toolchain/setup.ts";
import { defineStep } from "./step.ts";

const ASSIGNMENTS = {
  bash: (name: string, value: string) => `export ${name}=${shellQuote(value)}`,
  // PowerShell also ends a string at a typographic quote.
  pwsh: (name: string, value: string) => `$env:${name} = '${value.replace(/['\u2018-\u201b]/g, "$&$&")}'`,
};

export default defineStep({
  description:
    "Set up the toolchain and the SDK on a desktop, and print the variables that NXP's projects read.",
  inputs: {
    shell: withDefault(choice("The shell to print for.", ["bash", "pwsh"]), "bash"),
    ...sdkSettings,
    ...sdkSetupInputs,
    ...patchingSettings,
    ...toolchainSettings,
    ...pythonSettings,
  },
  names: { sdkFolder: "path" },
  outputs: {},
  async run(values) {
    const [toolchain, { sdk, environment }] = await Promise.all([findToolchain(values), setupSdk(values)]);
    if (values.patches.length > 0) {
      const { patches } = await patchInPlace({ ...values, sdk: sdk.root });
      for (const { name, status } of patches) log.info(`${name}: ${status}`);
    }
    const variables = { ARMGCC_DIR: toolchain.root, ...environment };
    return {
      document: { environment: variables },
      text: Object.entries(variables)
        .map(([name, value]) => ASSIGNMENTS[values.shell](name, value))
        .join("\n"),
    };
  },
});
