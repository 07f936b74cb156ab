import { UserError } from "../formats/errors.ts";
import { choice, file, listOf, location, program, secret, settings, single, texts, toggle } from "./input.ts";
import { precisionInput } from "./precision.ts";
import { condaSettings } from "./routes.ts";
import { testSetSetting } from "./test-set.ts";

export const BACKENDS = ["ethos-u", "neutron", "cortex-m", "portable"] as const;

function parseRelease(text: string): string {
  const [, release] = /^v?(\d+\.\d+(?:\.\d+)?)$/i.exec(text) ?? [];
  if (release === undefined) throw new UserError(`"${text}" is not an ExecuTorch release such as 1.4.1.`);
  return release.split(".").length === 2 ? `${release}.0` : release;
}

function parseVelaName(text: string): string {
  if (!/^[\w.-]+$/.test(text))
    throw new UserError(`"${text}" is not a name that Vela takes: it has no spaces.`);
  return text;
}

function parseRequirement(text: string): string {
  if (!/^[a-z\d][\w.-]*\s*($|[[<>=!~@;])/i.test(text))
    throw new UserError(`"${text}" is not a package such as timm==1.0.20. Give one a line.`);
  return text;
}

export const neutronSettings = settings({
  neutronIndex: location(
    "The package index, or folder of wheels, that has `eiq-neutron-sdk`. Default: NXP's.",
  ),
  neutronLibraries: file(
    "A folder with `libNeutronDriver.a` and `libNeutronFirmware.a`, in place of those in `eiq-neutron-sdk`.",
  ),
  exporterPython: program("A Python that has `executorch` installed, in place of the pinned environment."),
});

export const exporterSettings = {
  ...settings({
    exporterVersion: single("The release of the `executorch` package. Default: that of `ref`.", parseRelease),
    exporterPackages: listOf(
      "Further Python packages that the script imports, as pip names them.",
      parseRequirement,
    ),
    torchIndex: location(
      "The package index, or folder of wheels, that has `torch`. Default: PyTorch's CPU index.",
    ),
  }),
  ...neutronSettings,
  ...condaSettings,
};

export const exportSettings = {
  ...settings({
    calibration: file("Samples to quantise with, as `.npy`, `.npz` or `.pt`, in place of the script's."),
    hubToken: secret("A token for a model hub. Only the script sees it, as `HF_TOKEN`.", "HF_TOKEN"),
    backend: choice("What the model is lowered to. Default: the board's NPU, or `portable`.", BACKENDS),
    precision: precisionInput,
    channelsLast: toggle("Keep 4-D tensors channels-last, inputs included. `cortex-m` always does.", false),
    quantizedIo: toggle(
      "Take and return int8 tensors, with no quantise or dequantise step on the CPU.",
      false,
    ),
    packedWeights: toggle(
      "With `cortex-m`, pack weights for our faster kernels. `false` gives a `.pte` that plain ExecuTorch runs too.",
      true,
    ),
    ethosUTarget: single("Vela's accelerator configuration. Default: the board's.", (text) =>
      parseVelaName(text).toLowerCase(),
    ),
    ethosUSystemConfig: single("Vela's system configuration. Default: the board's.", parseVelaName),
    ethosUMemoryMode: single("Vela's memory mode. Default: the board's.", parseVelaName),
    velaFlags: texts("Further flags for Vela, such as `--optimise=Size`."),
  }),
  ...testSetSetting,
  ...exporterSettings,
};
