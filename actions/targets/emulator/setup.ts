import { type BoardRules, memoryHolding } from "../../boards/board-rules.ts";
import type { Elf } from "../../formats/elf.ts";
import { FirmwareError, UserError } from "../../formats/errors.ts";
import type { NamedRange } from "../../formats/ranges.ts";
import { formatAddress } from "../../formats/units.ts";
import type { Start } from "../start.ts";
import type { RunData } from "../board-data.ts";
import { traceBufferOf } from "../remoteproc/trace.ts";
import { codeOf, loadsOf, ramsOf, resourceTableOf } from "./loader.ts";
import type { Setup } from "./process.ts";

export type Chip = NonNullable<RunData["emulator"]> & { rules: BoardRules };

const RPMSG_BUFFER_BYTES = 512;
const MOST_RPMSG_BUFFERS = 256;

/** The buffers come first. Empty for firmware that sends no messages. */
function rpmsgAreas({ elf, areas }: Start, { rpmsgBuffers }: Chip): NamedRange[] {
  const [incoming, outgoing] = resourceTableOf(elf)?.rings ?? [];
  if (!incoming || !outgoing) return [];
  return [
    {
      name: "RPMsg buffers",
      address: areas.find(({ name }) => name === "buffers")?.address ?? rpmsgBuffers,
      size: 2 * Math.min(incoming.buffers, MOST_RPMSG_BUFFERS) * RPMSG_BUFFER_BYTES,
    },
    ...[incoming, outgoing].map((ring) => ({ ...ring, name: "RPMsg ring" })),
  ];
}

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
  const rpmsg = rpmsgAreas(trial, chip);
  const needed = [
    { name: "vector table", address: vectorTable, size: 8 },
    ...(trace ? [{ ...trace, name: "trace buffer" }] : []),
    ...rpmsg,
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
    code: codeOf(elf),
    vectorTable,
    trace: trace && { address: trace.address, size: trace.size },
    rpmsg: rpmsg[0] && { table: remoteproc.tableCopy, buffers: rpmsg[0].address },
    profile: profileOf(elf),
  };
}
