import fs from "node:fs";
import path from "node:path";
import { type ExecutorchSource, provideExecutorchSource } from "../executorch/source.ts";
import { UserError } from "../formats/errors.ts";
import { compareVersions } from "../formats/units.ts";
import { log } from "../host/log.ts";
import { productPath } from "../host/product.ts";
import { type EnvironmentRecipe, providePythonEnvironment } from "../host/python.ts";
import { DEFAULT_EXECUTORCH_REF } from "../settings/executorch.ts";
import type { exporterSettings, exportSettings } from "../settings/export.ts";
import type { Values } from "../settings/input.ts";
import type { NeutronSettings } from "./neutron.ts";
import { indexArguments, installedPackages, PYTHON_VERSIONS } from "./packages.ts";

export type ExporterSettings = Values<typeof exporterSettings> & NeutronSettings;
export type ExportSettings = ExporterSettings &
  Values<typeof exportSettings> & { script?: string; outputDir: string | undefined };

/** The Python that exports. Describing it installs nothing, so a cached export never needs it. */
export interface Exporter {
  /** The release of its `executorch` package. */
  version: string;
  /** The release of the runtime that `ref` or `source` names. */
  runtimeVersion: string;
  /** Everything about it that can change an export. */
  identity: unknown;
  /** It has what exporting imports, and the user's "exporter-packages". */
  python(): Promise<string>;
}

interface Requirements {
  torch: string;
  /** Installed as they are; `resolved` bring their dependencies. */
  locked: string[];
  resolved: string[];
}

const CPU_INDEX = "https://download.pytorch.org/whl/cpu";

const PRECOMPILED = [
  "executorch.exir",
  "torchao.quantization.pt2e.quantize_pt2e",
  "executorch.backends.arm.ethosu",
  "executorch.backends.arm.quantizer",
  "ethosu.vela.vela",
  "executorch.backends.cortex_m.passes",
];

/** `1.4.1` of `v1.4.1`, `1.4.1+cpu` or `1.4.1a0`. */
function releaseOf(version: string): string {
  return /\d+\.\d+\.\d+/.exec(version)?.[0] ?? version;
}

function nameOf(requirement: string): string {
  return (/^[\w.-]+/.exec(requirement)?.[0] ?? "").toLowerCase().replace(/[-_.]+/g, "-");
}

function readList(file: string): string[] {
  return fs.readFileSync(file, "utf8").match(/^\w.*/gm) ?? [];
}

async function requirementsOf(
  version: string,
  source: () => Promise<ExecutorchSource>,
): Promise<Requirements> {
  const lock = productPath("python", "locks", `${version}.txt`);
  if (fs.existsSync(lock)) {
    const pins = readList(lock);
    const torch = pins.filter((pin) => nameOf(pin) === "torch").join();
    return { torch, locked: pins.filter((pin) => pin !== torch), resolved: [] };
  }
  const pinFile = path.join((await source()).path, "torch_pin.py");
  const pins = fs.existsSync(pinFile) ? fs.readFileSync(pinFile, "utf8") : "";
  const [, torch] = /^TORCH_VERSION\s*=\s*["']([\d.]+)["']/m.exec(pins) ?? [];
  if (torch === undefined) {
    throw new UserError(
      `ExecuTorch ${version} does not say which torch it needs. Choose another release with "exporter-version", or name a Python that has it with "exporter-python".`,
    );
  }
  log.warning(
    `et-cm33 has no lock file for the exporter ${version}, so only executorch and torch are pinned. To pin more, list them in "exporter-packages".`,
  );
  return { torch: `torch==${torch}`, locked: [], resolved: [`executorch[ethos-u]==${version}`] };
}

function fromTorchIndex({ torchIndex = CPU_INDEX }: ExporterSettings): string[] {
  return ["--no-deps", ...indexArguments(torchIndex, "torch-index")];
}

/** A package such as timm brings torchvision from the general index, whose build needs CUDA's torch. */
function torchCompanions(settings: ExporterSettings): EnvironmentRecipe["corrections"] {
  const named = settings.exporterPackages.map(nameOf);
  if (named.length === 0) return undefined;
  const unnamed = ["torchvision", "torchaudio"].filter((name) => !named.includes(name));
  return {
    key: unnamed,
    async installs(python) {
      const installed = await installedPackages(python);
      const pins = unnamed.flatMap((name) =>
        installed[name] ? `${name}==${releaseOf(installed[name].version)}` : [],
      );
      return pins.length === 0 ? [] : [["--force-reinstall", ...fromTorchIndex(settings), ...pins]];
    },
  };
}

/** The arguments of each `pip install`. torch comes first and alone, so that no other index can supply it. */
function plannedInstalls({ torch, locked, resolved }: Requirements, settings: ExporterSettings): string[][] {
  // torchvision links against one torch: 0.28 against 2.13.
  const vision = torch.replace(/torch==2\.(\d+)/, (_, minor) => `torchvision==0.${Number(minor) + 15}`);
  const extra = settings.exporterPackages.map((item) =>
    item.toLowerCase() === "torchvision" ? vision : item,
  );
  // The user's own pin of a package replaces ours.
  const ours = (pins: string[]): string[] => pins.filter((pin) => !extra.map(nameOf).includes(nameOf(pin)));
  const open = [...ours([torch, ...resolved]), ...new Set(extra.sort())];
  const torches = open.filter((item) => /^torch(vision|audio)?$/.test(nameOf(item)));
  return [
    [...fromTorchIndex(settings), ...torches],
    // A lock is complete, and pip could not resolve some: Vela 5.0 and tosa-tools pin different flatbuffers.
    ...(locked.length > 0 ? [["--no-deps", ...ours(locked)]] : []),
    open,
  ];
}

async function existingExporter(
  python: string,
  settings: ExporterSettings,
): Promise<Omit<Exporter, "runtimeVersion">> {
  const packages = await installedPackages(python);
  const missing = ["executorch", "torch"].find((name) => !packages[name]);
  if (missing !== undefined) {
    throw new UserError(
      `${python} has no ${missing} package. Install it there, or leave "exporter-python" out to get a pinned environment.`,
    );
  }
  const version = releaseOf(packages.executorch?.version ?? "");
  if (settings.exporterVersion !== undefined && settings.exporterVersion !== version) {
    throw new UserError(
      `"exporter-version" is ${settings.exporterVersion}, but ${python} has executorch ${version}. Set only one of the two.`,
    );
  }
  const identity = Object.entries(packages).map(([name, found]) => [name, found?.version]);
  return {
    version,
    identity: identity.sort(),
    python: () => Promise.resolve(python),
  };
}

/** The exporter follows the runtime's release, unless the user names a version or a Python. */
export async function chooseExporter(
  settings: ExporterSettings,
  source: () => Promise<ExecutorchSource>,
): Promise<Exporter> {
  const ref = settings.source === undefined ? (settings.ref ?? DEFAULT_EXECUTORCH_REF) : "";
  const runtimeVersion = releaseOf(/^v?\d+\.\d+\.\d+$/.test(ref) ? ref : (await source()).version);
  if (settings.exporterPython !== undefined)
    return { ...(await existingExporter(settings.exporterPython, settings)), runtimeVersion };

  const version = settings.exporterVersion ?? runtimeVersion;
  const pins = await requirementsOf(version, () =>
    version === runtimeVersion
      ? source()
      : provideExecutorchSource({ ...settings, source: undefined, ref: `v${version}` }),
  );
  const imported = readList(productPath("python", "locks", "imported"));
  const needed = pins.locked.filter((pin) => imported.includes(nameOf(pin)));
  const install = async (): Promise<string> => {
    const recipe = {
      kind: "exporter",
      label: `the ExecuTorch ${version} exporter`,
      installs: plannedInstalls({ ...pins, locked: needed }, settings),
      corrections: torchCompanions(settings),
      precompiled: PRECOMPILED,
      // The programs and static libraries of tosa-tools.
      unused: ["bin", "lib64"],
      versions: { ...PYTHON_VERSIONS, ...(compareVersions(version, "1.6.0") >= 0 && { oldest: "3.11" }) },
      advice: 'Check the network, or name mirrors with "torch-index" and "pip-index".',
    };
    return (await providePythonEnvironment(recipe, settings)).python;
  };
  let installed: Promise<string> | undefined;
  return {
    version,
    runtimeVersion,
    identity: [pins, settings.exporterPackages.toSorted(), process.platform, process.arch],
    python: () => (installed ??= install()),
  };
}
