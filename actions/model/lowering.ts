import type { Board } from "../boards/boards.ts";
import { UserError } from "../formats/errors.ts";
import { log } from "../host/log.ts";
import { CIFARNET_SCRIPT } from "../settings/scripts.ts";
import { UPSTREAM_KERNELS_FLAG } from "../settings/executorch.ts";
import type { ExportSettings } from "./environment.ts";
import type { Lowering } from "./exporter.ts";
import { exportTarget } from "./target.ts";

const OWN_INPUTS: Record<string, string> = {
  "--accelerator-config": "ethos-u-target",
  "--system-config": "ethos-u-system-config",
  "--memory-mode": "ethos-u-memory-mode",
};

function velaFlags(items: string[]): string[] {
  const flags = items.flatMap((item) => item.split(/\s+/));
  for (const flag of flags) {
    const input = OWN_INPUTS[flag.split("=")[0] ?? ""];
    if (input)
      throw new UserError(`"vela-flags" has ${flag}, which would have no effect. Set "${input}" instead.`);
  }
  return flags;
}

/** The packed kernels are ours, and need the DSP extension. A pipeline knows how the firmware is built. */
function packsWeights(settings: ExportSettings & { executorchFlags?: string[] }, board: Board): boolean {
  const lacksDsp = board.cpuFlags?.some((flag) => flag.includes("+nodsp"));
  return settings.packedWeights && !lacksDsp && !settings.executorchFlags?.includes(UPSTREAM_KERNELS_FLAG);
}

/** The board's way of lowering, with the user's changes. It holds only what the backend reads. */
export function chooseLowering(settings: ExportSettings, board: Board): Lowering {
  const { ethosU, neutron, backend: usual } = exportTarget(board);
  const backend = settings.backend ?? usual;
  // The RT700 guide's options, which NXP's example application relies on.
  const asInGuide = settings.script === CIFARNET_SCRIPT && backend === "neutron";
  const common = {
    backend,
    channelsLast: settings.channelsLast || asInGuide,
    precision: settings.precision,
    quantizedIo: settings.quantizedIo || asInGuide,
  };
  if (backend === "ethos-u" && ethosU) {
    return {
      ...common,
      target: settings.ethosUTarget ?? ethosU.target,
      systemConfig: settings.ethosUSystemConfig ?? ethosU.systemConfig,
      memoryMode: settings.ethosUMemoryMode ?? ethosU.memoryMode,
      velaFlags: velaFlags(settings.velaFlags),
    };
  }
  if (backend === "neutron" && neutron) return { ...common, target: neutron.target };
  if (backend === "ethos-u" || backend === "neutron") {
    const usable = [...new Set([usual, "cortex-m", "portable"])].join(", ");
    throw new UserError(`The board ${board.id} has no ${backend} NPU. Set "backend" to one of: ${usable}.`);
  }
  if (backend === "cortex-m") return { ...common, packedWeights: packsWeights(settings, board) };
  if (common.quantizedIo)
    log.warning(
      'The portable backend does not quantise, so "quantized-io" only affects a model that already is.',
    );
  return common;
}
