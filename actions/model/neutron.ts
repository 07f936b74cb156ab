import fs from "node:fs";
import path from "node:path";
import { type Board, requireBoard } from "../boards/boards.ts";
import { type ExecutorchSource, provideExecutorchSource } from "../executorch/source.ts";
import { UserError } from "../formats/errors.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { log } from "../host/log.ts";
import { providePythonEnvironment, type PythonSettings } from "../host/python.ts";
import type { neutronSettings } from "../settings/export.ts";
import type { Values } from "../settings/input.ts";
import { indexArguments, installedPackages, PYTHON_VERSIONS } from "./packages.ts";
import { exportTarget } from "./target.ts";

export type NeutronSettings = Values<typeof neutronSettings> &
  PythonSettings &
  Parameters<typeof provideExecutorchSource>[0] & { board: Board | undefined };

/** NXP's proprietary libraries. Link them where they are: they belong in no output folder or artifact. */
export interface Neutron {
  /** What `NEUTRON_LIB_DIR` names. */
  folder: string;
  /** The driver, then the NPU's firmware. */
  libraries: string[];
  /** What the driver says of itself, such as `3.1.1`. */
  version: string | undefined;
  /** What ExecuTorch asks for. */
  pin: string | undefined;
  origin: "package" | "folder";
}

export const NEUTRON_PACKAGE = "eiq-neutron-sdk";
const NXP_INDEX = "https://eiq.nxp.com/repository";
const PIN_FILE = "backends/nxp/requirements-eiq.txt";
const DRIVER = "libNeutronDriver.a";
const LIBRARIES = [DRIVER, "libNeutronFirmware.a"];
const MAX_LIBRARY_BYTES = 256 * 1024 * 1024;

/** The version in a driver library or a firmware that links one, which hold it as `3.1.1+0X447b3538`. */
export function neutronDriverVersion(bytes: Buffer): string | undefined {
  return /(?<![\d.])(\d{1,3}\.\d{1,3}\.\d{1,3})\+0X[\da-f]{6,}/i.exec(bytes.toString("latin1"))?.[1];
}

function readNeutronPin(source: Pick<ExecutorchSource, "path">): string | undefined {
  const file = path.join(source.path, PIN_FILE);
  const requirements = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "";
  return /^[ \t]*eiq[-_]neutron[-_]sdk[ \t]*==[ \t]*([\w.+]+)/im.exec(requirements)?.[1];
}

export function requireNeutronPin(source: ExecutorchSource): string {
  const pin = readNeutronPin(source);
  if (pin !== undefined) return pin;
  throw new UserError(
    `ExecuTorch ${source.version} pins no ${NEUTRON_PACKAGE} in ${PIN_FILE}, so the Neutron version is not known. Set "ref" to v1.2.0 or later.`,
  );
}

/** The folder that holds the `eiq_neutron_sdk` package: the one installation of converter and libraries. */
export async function provideNeutronPackage(settings: NeutronSettings, pin: string): Promise<string> {
  const { exporterPython } = settings;
  const existing = exporterPython && (await installedPackages(exporterPython))[NEUTRON_PACKAGE];
  if (existing) {
    if (existing.version.split("+")[0] === pin.split("+")[0]) return existing.folder;
    throw new UserError(
      `${exporterPython} has ${NEUTRON_PACKAGE} ${existing.version}, but this ExecuTorch needs ${pin}. Install that version there, or uninstall it.`,
    );
  }
  const environment = await providePythonEnvironment(
    {
      kind: "neutron",
      label: `${NEUTRON_PACKAGE} ${pin}`,
      installs: [
        [
          ...indexArguments(settings.neutronIndex ?? NXP_INDEX, "neutron-index"),
          `${NEUTRON_PACKAGE}==${pin}`,
        ],
      ],
      // Pull requests from forks can read the Actions cache, and these files are proprietary.
      localOnly: true,
      versions: PYTHON_VERSIONS,
      advice: 'Check the network, or name a mirror of NXP\'s index with "neutron-index".',
    },
    { ...settings, python: exporterPython ?? settings.python },
  );
  const installed = (await installedPackages(environment.python))[NEUTRON_PACKAGE];
  if (!installed) throw new UserError(`pip did not install ${NEUTRON_PACKAGE}. Check "neutron-index".`);
  return installed.folder;
}

/**
 * The Neutron libraries of the version that ExecuTorch pins, or those in the folder that the user named.
 * Undefined for a board with no Neutron. The SDK's own copies are never used unasked.
 */
export async function provideNeutron(
  settings: NeutronSettings,
  provided?: ExecutorchSource | Promise<ExecutorchSource>,
): Promise<Neutron | undefined> {
  const target = exportTarget(requireBoard(settings.board)).neutron;
  if (!target) return undefined;
  const source = await (provided ?? provideExecutorchSource(settings));
  const named = settings.neutronLibraries;
  const pin = readNeutronPin(source);
  const folder =
    named ??
    path.join(
      await provideNeutronPackage(settings, requireNeutronPin(source)),
      "eiq_neutron_sdk",
      target.libraries,
    );

  const libraries = LIBRARIES.map((name) => path.join(folder, name));
  const [driver] = libraries.map((library) => {
    const bytes = fs.existsSync(library)
      ? readUserFile(library, "Neutron library", MAX_LIBRARY_BYTES)
      : undefined;
    if (bytes?.toString("latin1", 0, 8) === "!<arch>\n") return bytes;
    throw new UserError(
      `${displayPath(library)} ${bytes ? "is not a static library" : "does not exist"}. Set "neutron-libraries" to the folder that holds ${LIBRARIES.join(" and ")}.`,
    );
  });
  const version = driver && neutronDriverVersion(driver);
  if (version !== undefined && pin !== undefined && version !== pin) {
    log.warning(
      `The Neutron libraries in ${displayPath(folder)} are version ${version}, but ExecuTorch ${source.version} pins ${pin}. Converter, model, driver and NPU firmware must be one version.`,
    );
  }
  return { folder, libraries, version, pin, origin: named === undefined ? "package" : "folder" };
}
