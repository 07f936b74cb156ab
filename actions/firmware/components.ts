// The third-party code in a firmware, with its licence texts, for the bundle's SBOM and notices.
import fs from "node:fs";
import path from "node:path";
import { writeFileIfChanged } from "../host/files.ts";
import { NEUTRON_PACKAGE } from "../model/neutron.ts";
import { isLicenceFile } from "../sdk/path-filter.ts";
import type { Component } from "./build-record.ts";
import type { Ingredients } from "./ingredients.ts";

const DEBIAN_NEWLIB_COPYRIGHT = "share/doc/libnewlib-arm-none-eabi/copyright";

/** Here `licenseFiles` are relative to `folder`. */
type Located = Component & { folder: string };

function licenseFilesIn(folder: string): string[] {
  const entries = fs.existsSync(folder) ? fs.readdirSync(folder, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isFile() && isLicenceFile(entry.name))
    .map(({ name }) => name)
    .sort();
}

function locate({ toolchain, sdk, executorch, neutron }: Ingredients): Located[] {
  const fromDebian = [DEBIAN_NEWLIB_COPYRIGHT].filter((name) =>
    fs.existsSync(path.join(toolchain.root, name)),
  );
  const runtime = {
    name: "arm-gnu-toolchain",
    version: toolchain.gccVersion,
    folder: toolchain.root,
    licenseFiles: [...licenseFilesIn(toolchain.root), ...fromDebian],
  };
  const sdkProjects = (sdk?.projects ?? []).map(({ name, url, commit, path: relative }) => {
    const folder = path.join(sdk?.root ?? "", relative);
    return { name, version: sdk?.version, commit, url, folder, licenseFiles: licenseFilesIn(folder) };
  });
  return [
    runtime,
    ...(executorch?.manifest.components.map((component) => ({ ...component, folder: executorch.path })) ??
      []),
    ...sdkProjects,
    ...(neutron
      ? [
          {
            name: NEUTRON_PACKAGE,
            version: neutron.version,
            license: "LicenseRef-NXP-Proprietary",
            folder: neutron.folder,
            licenseFiles: [],
          },
        ]
      : []),
  ];
}

/** Copies the licence texts into the output folder. */
export function publishComponents(ingredients: Ingredients, output: string): Component[] {
  return locate(ingredients).map(({ folder, licenseFiles, ...component }) => ({
    ...component,
    licenseFiles: licenseFiles.map((file) => {
      const name = `licenses/${component.name.replace(/[^\w-]/g, "_")}/${path.basename(file)}`;
      writeFileIfChanged(path.join(output, name), fs.readFileSync(path.join(folder, file)));
      return name;
    }),
  }));
}
