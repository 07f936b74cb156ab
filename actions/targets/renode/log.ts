// What Renode's log says of a run, with the hooks that make it say more.
import { type Memory, memoryHolding } from "../../boards/board-rules.ts";
import type { Elf } from "../../formats/elf.ts";
import { formatAddress } from "../../formats/units.ts";
import type { RunData } from "../board-data.ts";
import { NpuNotEmulated } from "../npu-not-emulated.ts";
import { BeyondEmulator, FirmwareEnded, FirmwareReset } from "../route.ts";
import { describePlace, symbolise } from "../symbols.ts";

const NPU_ENTRY = /et-cm33 npu (\w+) (\d+) (\d+)/;
const INFERENCE = /et-cm33 (entered|left) (\d+)/;
const RESET = "et-cm33 reset";
/** With a tag, the platform knows the peripheral, and answers for it with a fixed value. */
const STRAY_ACCESS =
  /\[\w+: (0x\w+)[^\]]*\] (?:\(tag: '([^'/]+)[^)]*\) )?(Read|Write)\w+ \w+ non existing peripheral at (0x[\dA-F]+)/;
const ABORT = /\[ERROR\] (.*(?:CPU abort|lockup).*)/i;

/** The hooks are Python, which Renode has built in. */
export function hookCommands(
  elf: Elf,
  { core, npuEntries }: NonNullable<RunData["renode"]>,
  haltsInFirstInference: boolean,
): string[] {
  const at = (name: string, ...statements: string[]): string[] => {
    const symbol = elf.symbol(name);
    return symbol?.defined ? [`${core} AddHook ${symbol.address} "${statements.join("; ")}"`] : [];
  };
  const count = (event: string): string =>
    `self.WarningLog('et-cm33 ${event} %d' % self.ExecutedInstructions)`;
  return [
    `macro reset "echo '${RESET}'"`,
    ...at(
      "et_cm33_model_run",
      count("entered"),
      ...(haltsInFirstInference
        ? ["self.IsHalted = 'has_halted' not in globals()", "has_halted = True"]
        : []),
      "caller = self.LR.RawValue - 1",
      "self.RemoveHooksAt(caller)",
      `self.AddHook(caller, lambda cpu, address: ${count("left")})`,
    ),
    ...npuEntries.flatMap((name) =>
      at(
        name,
        `self.WarningLog('et-cm33 npu ${name} %d %d' % (pc, self.LR.RawValue))`,
        "self.IsHalted = True",
      ),
    ),
  ];
}

export function withoutNpu(how: string, places?: BeyondEmulator["places"]): BeyondEmulator {
  return new NpuNotEmulated(`Renode has no model of the NPU, so no outputs were computed. ${how}`, places);
}

/** `addresses` is undefined when the board does not say where the chip has anything. */
interface Chip {
  elf: Elf;
  addresses: Memory[] | undefined;
}

/** Renode itself goes on, with zeros, where the chip would fault. */
async function strayEnding(deed: string, address: number, pc: number, chip: Chip): Promise<Error> {
  const places = [{ register: "PC" as const, address: pc }];
  const message = `The firmware ${deed} ${formatAddress(address)}`;
  if (!chip.addresses || memoryHolding(chip.addresses, { address, size: 1 }))
    return new BeyondEmulator(`${message}, which Renode does not model.`, places);
  const where = (await symbolise(chip.elf, places)).map(describePlace).join();
  return new FirmwareEnded(1, `${message}, where the chip has nothing. ${where}.`);
}

function endingIn(line: string, chip: Chip): Error | Promise<Error> | undefined {
  const [, name, entry, caller] = NPU_ENTRY.exec(line) ?? [];
  if (name !== undefined)
    return withoutNpu(`The driver prepared the model, and the run stopped on entering ${name}().`, [
      { register: "PC", address: Number(entry) },
      { register: "LR", address: Number(caller) },
    ]);
  const [, pc, tag, access, address] = STRAY_ACCESS.exec(line) ?? [];
  if (address !== undefined && tag === undefined)
    return strayEnding(access === "Read" ? "read" : "wrote to", Number(address), Number(pc), chip);
  if (line === RESET) return new FirmwareReset();
  const abort = ABORT.exec(line)?.[1];
  return abort === undefined ? undefined : new FirmwareEnded(1, `The core stopped. Renode says: ${abort}`);
}

export class RenodeLog {
  /** The first thing that ends the run. */
  ending: Error | Promise<Error> | undefined;
  /** In instructions. */
  slowestInference: number | undefined;
  hasEnteredInference = false;
  #enteredAt: number | undefined;
  readonly #stubs = new Set<string>();
  readonly #chip: Chip;

  constructor(chip: Chip) {
    this.#chip = chip;
  }

  add(line: string): void {
    this.ending ??= endingIn(line, this.#chip);
    const tag = STRAY_ACCESS.exec(line)?.[2];
    if (tag !== undefined) this.#stubs.add(tag);
    const [, event, count] = INFERENCE.exec(line) ?? [];
    if (event === undefined) return;
    this.hasEnteredInference = true;
    if (event === "left" && this.#enteredAt !== undefined)
      this.slowestInference = Math.max(this.slowestInference ?? 0, Number(count) - this.#enteredAt);
    this.#enteredAt = event === "entered" ? Number(count) : undefined;
  }

  /** A platform gives its NPU's registers this tag. */
  get hasUsedNpu(): boolean {
    return this.#stubs.has("NPU");
  }

  summary(): string {
    if (this.#stubs.size === 0) return "";
    return `The firmware used these peripherals, which Renode only stubs: ${[...this.#stubs].join(", ")}.`;
  }
}
