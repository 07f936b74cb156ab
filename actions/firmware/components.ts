// The third-party code in a firmware, with its licence texts, for the bundle's SBOM and notices.
import fs from "node:fs";
import path from "node:path";
import { Outputs } from "../host/outputs/outputs.ts";
import { NEUTRON_PACKAGE } from "../model/neutron.ts";
import { licenceFilesOf } from "../sdk/sdk.ts";
import type { Component } from "./build-record.ts";
import type { Ingredients } from "./ingredients.ts";

/** Where Arm's archives and Debian's packages keep the terms of the C library. */
const TOOLCHAIN_LICENSES = ["license.txt", "share/doc/libnewlib-arm-none-eabi/copyright"];

/** Here `licenseFiles` are absolute. */
function locate({ toolchain, sdk, executorch, neutron, freeRtos }: Ingredients): Component[] {
  const within = (folder: string, names: readonly string[]): string[] =>
    names.map((name) => path.join(folder, name));
  const components: Component[] = [
    {
      name: "arm-gnu-toolchain",
      version: toolchain.gccVersion,
      licenseFiles: within(toolchain.root, TOOLCHAIN_LICENSES).filter((file) => fs.existsSync(file)),
    },
  ];
  executorch?.manifest.components.forEach((component) => {
    components.push({ ...component, licenseFiles: within(executorch.path, component.licenseFiles) });
  });
  for (const holder of [sdk, freeRtos?.fetched]) {
    holder?.projects.forEach((project) => {
      const { name, commit, url } = project;
      components.push({
        name,
        version: holder.version,
        commit,
        url,
        licenseFiles: licenceFilesOf(holder, project),
      });
    });
  }
  // An SDK that was already on the machine does not say which projects it holds.
  if (sdk?.projects.length === 0)
    components.push({
      name: sdk.kind === "plain" ? "sdk" : "mcuxsdk",
      version: sdk.version,
      licenseFiles: [],
    });
  if (neutron) {
    components.push({
      name: NEUTRON_PACKAGE,
      version: neutron.version,
      license: "LicenseRef-NXP-Proprietary",
      licenseFiles: [],
    });
  }
  return components;
}

/** Copies the licence texts into the output folder. */
export function publishComponents(ingredients: Ingredients, output: string): Component[] {
  const outputs = new Outputs(output);
  return locate(ingredients).map(({ licenseFiles, ...component }) => ({
    ...component,
    licenseFiles: licenseFiles.map((file) => {
      const name = `licenses/${component.name.replace(/[^\w-]/g, "_")}/${path.basename(file)}`;
      outputs.write(name, fs.readFileSync(file));
      return name;
    }),
  }));
}
