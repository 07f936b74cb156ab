// Turns the board's defaults, the user's wishes and the models into addresses and sizes.
import type { Board } from "../boards/boards.ts";
import { fixedAreas, type Layout } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { messageBytes } from "../formats/mailbox.ts";
import { formatAddress, formatBytes, roundUp } from "../formats/units.ts";
import { log } from "../host/log.ts";
import type { Model } from "../model/load.ts";
import type { LayoutRequest, Placement } from "../settings/layout.ts";
import { type Needs, poolNeeds } from "./pool-needs.ts";
import type { Port } from "./port.ts";

/** A cache line, so that maintaining one area never touches another. */
const AREA_ALIGNMENT = 32;
const SMALLEST = { stack: 1024, mailbox: messageBytes([]) };
/** Enough for printf. It is linked only when something calls malloc. */
const DEFAULT_HEAP_BYTES = 2048;
/** For a firmware that is built from operators alone. */
const WITHOUT_MODELS: Needs = { method: 24 * 1024, planned: 0, scratch: 4096, mailbox: 4096 };

export interface LayoutInputs {
  board: Board;
  port: Port;
  requested: LayoutRequest;
  models: readonly Model[];
  /** False for an app, which has no use for the runner's pools. */
  isRunner: boolean;
  usesNpu: boolean;
}

function sizeOf(placement: Placement | undefined): number | undefined {
  return placement && "size" in placement ? placement.size : undefined;
}

function placeModel(placement: Placement | undefined, models: readonly Model[]): Layout["model"] {
  if (placement?.kind === "area") return { ...placement, kind: "memory" };
  const [model, ...others] = models;
  if (model && others.length === 0)
    return { kind: "embedded", size: model.bytes.length, sha256: model.sha256 };
  throw new UserError(
    `This firmware embeds its model, so it takes exactly one, and ${models.length} were given. Build it once for each model, or give the model an area in "layout".`,
  );
}

function largestNeeds(models: readonly Model[], layout: Layout): Needs {
  const all = models.flatMap(({ program }) => program.methods.map((method) => poolNeeds(method, layout)));
  const most = (part: keyof Needs): number => Math.max(...all.map((needs) => needs[part]));
  return all.length === 0
    ? WITHOUT_MODELS
    : {
        method: most("method"),
        planned: most("planned"),
        scratch: most("scratch"),
        mailbox: most("mailbox"),
      };
}

function describe({ name, address, size }: { name: string; address: number; size: number }): string {
  return `${name} (${formatAddress(address)} to ${formatAddress(address + size - 1)})`;
}

function refuseBadAreas(layout: Layout, { board, port }: LayoutInputs): void {
  const refuse = (problem: string): never => {
    throw new UserError(`The layout cannot work: ${problem}. Correct "layout".`);
  };
  const asArea = ({ name, origin, length }: Board["regions"][number]): Parameters<typeof describe>[0] => ({
    name,
    address: origin,
    size: length,
  });
  const areas = fixedAreas(layout);
  const usable = port.memory?.map(asArea);
  areas.forEach((area, index) => {
    const end = area.address + area.size;
    if (end > 2 ** 32) refuse(`${area.name} runs past the end of the address space`);
    if (area.address % AREA_ALIGNMENT !== 0)
      refuse(`${describe(area)} does not start at a multiple of ${AREA_ALIGNMENT}`);
    const clash = [...areas.slice(index + 1), ...board.regions.map(asArea)].find(
      (other) => area.address < other.address + other.size && other.address < end,
    );
    if (clash) refuse(`${describe(area)} overlaps ${describe(clash)}`);
    if (usable && !usable.some(({ address, size }) => address <= area.address && end <= address + size))
      refuse(`${describe(area)} is not inside ${usable.map(describe).join(" or ")}`);
  });
  for (const part of ["stack", "mailbox"] as const) {
    if ((layout[part]?.size ?? Infinity) < SMALLEST[part])
      refuse(`${part} needs at least ${formatBytes(SMALLEST[part])}`);
  }
  if (layout.mailbox?.kind === "serial" && !port.consoleInput)
    refuse(`the console of ${board.id} cannot receive, so the mailbox needs an area or "none"`);
}

function refuseUnreachable(layout: Layout): void {
  const fixed = fixedAreas(layout).map(({ name }) => name);
  const part = ["model", "scratch"].find((name) => !fixed.includes(name));
  if (part === undefined) return;
  throw new UserError(
    `The NPU cannot reach the core's own memory, so ${part} needs an area such as 0xC0000000+4MiB. Correct "layout".`,
  );
}

/** An area never grows by itself, as the board must reserve it. Undefined for a part that is no area. */
export function largerArea(layout: Layout, part: string, bytes: number): string | undefined {
  const area = fixedAreas(layout).find(({ name }) => name === part);
  const mebibytes = Math.ceil(bytes / 1024 ** 2);
  return (
    area &&
    `"layout: { ${part}: ${formatAddress(area.address)}+${mebibytes}MiB }", and move any area that it then overlaps`
  );
}

/** Only a warning: the needs are estimates, and check-firmware has the last word. */
function warnOfShortfalls(layout: Layout, models: readonly Model[]): void {
  const needs = {
    ...largestNeeds(models, layout),
    model: Math.max(...models.map(({ bytes }) => bytes.length)),
  };
  for (const part of ["model", "method", "planned", "scratch", "mailbox"] as const) {
    const size = layout[part]?.size;
    if (size === undefined || size >= needs[part]) continue;
    const area = largerArea(layout, part, needs[part]);
    log.warning(
      `The layout gives ${part} ${formatBytes(size)}, and the model needs up to ${formatBytes(needs[part])}. ${area ? `Set ${area}` : 'Raise it in "layout"'}.`,
    );
  }
}

export function resolveLayout(inputs: LayoutInputs): { layout: Layout; heapBytes: number } {
  const { port, requested, models, isRunner } = inputs;
  const parts = { ...port.layout, ...requested };
  const layout: Layout = { stack: { size: roundUp(sizeOf(parts.stack) ?? 0, 8) } };

  const pool = (
    part: "method" | "planned" | "scratch",
    needed: number,
  ): { address?: number; size: number } => {
    const placement = parts[part];
    if (placement?.kind === "area") return { address: placement.address, size: placement.size };
    const atLeast = Math.max(sizeOf(placement) ?? 0, roundUp(needed + 1, 256));
    return { size: sizeOf(requested[part]) ?? atLeast };
  };
  if (isRunner && sizeOf(parts.planned) !== undefined)
    layout.planned = { ...pool("planned", 0), above: port.plannedAbove };
  const needs = largestNeeds(models, layout);
  if (isRunner) {
    layout.model = placeModel(parts.model, models);
    layout.method = pool("method", needs.method);
    layout.scratch = pool("scratch", needs.scratch);
  }
  if (parts.mailbox?.kind === "area") layout.mailbox = { ...parts.mailbox, kind: "memory" };
  if (parts.mailbox?.kind === "serial")
    layout.mailbox = { kind: "serial", size: isRunner ? needs.mailbox : SMALLEST.mailbox };

  refuseBadAreas(layout, inputs);
  if (isRunner && inputs.usesNpu && port.npu?.needsFixedAreas) refuseUnreachable(layout);
  if (isRunner && models.length > 0) warnOfShortfalls(layout, models);
  const heapBytes = Math.max(sizeOf(parts.heap) ?? DEFAULT_HEAP_BYTES, isRunner ? 0 : DEFAULT_HEAP_BYTES);
  return { layout, heapBytes: sizeOf(requested.heap) ?? heapBytes };
}
