import fs from "node:fs";
import { zipSync } from "fflate";
import { fixture, scratch } from "./files.ts";
import { serve } from "./http.ts";

export interface Wheel {
  file: string;
  bytes: Uint8Array;
}

export function buildWheel(
  name: string,
  version: string,
  files: Record<string, string | Uint8Array> = {},
  requires: string[] = [],
): Wheel {
  const stem = `${name.replaceAll("-", "_")}-${version}`;
  const content = {
    ...files,
    [`${stem}.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${requires.map((item) => `Requires-Dist: ${item}\n`).join("")}`,
    [`${stem}.dist-info/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    [`${stem}.dist-info/RECORD`]: "",
  };
  const entries = Object.entries(content).map(([path, data]) => [path, Buffer.from(data)]);
  return { file: `${stem}-py3-none-any.whl`, bytes: zipSync(Object.fromEntries(entries)) };
}

/** A package index on loopback. */
export function serveIndex(wheels: Wheel[]) {
  return serve((request, response) => {
    const [, first = ""] = decodeURIComponent(request.url!).split("/");
    const wheel = wheels.find(({ file }) => file === first);
    if (wheel) return void response.end(wheel.bytes);
    const links = wheels
      .filter(({ file }) => file.startsWith(`${first.replaceAll("-", "_")}-`))
      .map(({ file }) => `<a href="/${file}">${file}</a>`);
    response.writeHead(links.length > 0 ? 200 : 404, { "content-type": "text/html" }).end(links.join("\n"));
  });
}

/** Files that pass for NXP's libraries until they are linked. */
export function neutronLibraries(version: string) {
  return {
    "libNeutronDriver.a": `!<arch>\nSYNTHETIC\0${version}+0X447b3538\0`,
    "libNeutronFirmware.a": "!<arch>\nSYNTHETIC",
  };
}

/** A stand-in for eiq-neutron-sdk: its layout, a converter that writes no microcode, and `libraries`. */
export function neutronWheel(
  version: string,
  libraries: Record<string, string | Uint8Array> = neutronLibraries(version),
) {
  const modules = ["neutron_converter.py", "neutron_library_utils.py"].map((name) => [
    `eiq_neutron_sdk/${name}`,
    fs.readFileSync(fixture("model/neutron-stand-in", name)),
  ]);
  const archives = Object.entries(libraries).map(([name, content]) => [
    `eiq_neutron_sdk/target/imxrt700/rt700/cm33/${name}`,
    content,
  ]);
  return buildWheel("eiq-neutron-sdk", version, {
    "eiq_neutron_sdk/__init__.py": "",
    ...Object.fromEntries([...modules, ...archives]),
  });
}

/** What exporting reads of an ExecuTorch checkout. */
export function checkoutPinning(
  version: string,
  neutron?: string,
  files: Record<string, string | Uint8Array> = {},
) {
  return scratch({
    "version.txt": `${version}a0\n`,
    "schema/program.fbs": "",
    ...(neutron && {
      "backends/nxp/requirements-eiq.txt": `# A comment\r\neiq-neutron-sdk == ${neutron}\r\nother\r\n`,
    }),
    ...files,
  });
}
