import { type BoardRules, memoryHolding } from "../../boards/board-rules.ts";
import type { Elf } from "../../formats/elf.ts";
import { FirmwareError, UserError } from "../../formats/errors.ts";
import { formatAddress } from "../../formats/units.ts";
import type { Start } from "../start.ts";
import type { RunData } from "../board-data.ts";
import { traceBufferOf } from "../remoteproc/trace.ts";
import { loadsOf, ramsOf } from "./loader.ts";
import type { Setup } from "./process.ts";
import { placeRpmsg } from "./rpmsg.ts";

export type Chip = NonNullable<RunData["emulator"]> & { rules: BoardRules };

function profileOf(elf: Elf): Setup["profile"] {
  const [run, step] = [elf.symbol("et_cm33_model_run"), elf.symbol("et_cm33_step")];
  return run && step && { run: run.address, step: step.address };
}

/** The chip as it is when Linux starts the core. */
export function setupFor(trial: Start, chip: Chip): Setup {
  const { elf, areas, writes, exchange } = trial;
  const { remoteproc } = chip.rules;
  if (!remoteproc) throw new UserError('The emulator needs "remoteproc" in the board\'s checks.json.');
  const image = loadsOf(elf, remoteproc);
  const vectorTable = elf.section(remoteproc.bootSection)?.address ?? chip.rules.vectorTable ?? 0;
  const trace = exchange?.serialRequest ? undefined : traceBufferOf(elf);
  const rpmsg = placeRpmsg(trial, chip.rpmsgBuffers);
  const kernel = { table: remoteproc.tableCopy, devices: rpmsg.devices, attaches: rpmsg.attaches };
  const needed = [
    { name: "vector table", address: vectorTable, size: 8 },
    ...(trace ? [{ ...trace, name: "trace buffer" }] : []),
    ...rpmsg.areas,
    ...areas,
  ];
  const stray = needed.find((range) => !memoryHolding(chip.rules.memory, range));
  if (stray)
    throw new FirmwareError(
      `The board has no memory for the firmware's ${stray.name} at ${formatAddress(stray.address)}. "check-firmware" says more.`,
    );
  // As on a board, the trace is erased before the start.
  const erased = trace ? [{ address: trace.address, data: Buffer.alloc(trace.size) }] : [];
  return {
    rams: ramsOf(elf, chip.rules, chip.linuxMemory, needed),
    loads: [...erased, ...writes, ...image].map(({ address, data }) => ({ address, data })),
    vectorTable,
    trace: trace && { address: trace.address, size: trace.size },
    kernel: rpmsg.devices[0] && kernel,
    stimuli: trial.stimuli?.world,
    profile: profileOf(elf),
  };
}
