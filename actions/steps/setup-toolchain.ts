import { productPath } from "../host/product.ts";
import { boardSettings } from "../settings/common.ts";
import { toolchainSettings } from "../settings/toolchain.ts";
import { setupToolchain } from "../toolchain/setup.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Install the Arm GNU Toolchain, verified and cached.",
  inputs: { ...toolchainSettings, ...boardSettings },
  names: { toolchain: "version", toolchainUrl: "url", toolchainSha256: "sha256", toolchainMirror: "mirror" },
  outputs: {
    path: "The toolchain's root folder, also exported as `ARMGCC_DIR`.",
    version: "The release, such as `14.2.rel1`; or `system` or `custom`.",
    "gcc-version": "The compiler's version, such as `14.2.1`.",
    "cache-hit": "`true` when a cache supplied the toolchain.",
  },
  async run(values) {
    const { root, bin, release, gccVersion, banner, origin } = await setupToolchain(values);
    return {
      document: { path: root, version: release, gccVersion, origin },
      text: `${banner}\nARMGCC_DIR=${root}`,
      outputs: {
        path: root,
        version: release,
        "gcc-version": gccVersion,
        "cache-hit": origin.endsWith("-cache"),
      },
      environment: { ARMGCC_DIR: root },
      // Moving /usr/bin to the front would hide the job's own Node and Python.
      paths: origin === "system" && !process.env.ARMGCC_DIR ? [] : [bin],
      matchers: [productPath("data", "gcc-matcher.json")],
    };
  },
});
