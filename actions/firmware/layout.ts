// Turns the board's defaults, the user's wishes and the models into addresses and sizes.
import { type Board, boardPath } from "../boards/boards.ts";
import { fixedAreas, type Layout } from "../formats/descriptor.ts";
import { UserError } from "../formats/errors.ts";
import { messageBytes } from "../formats/mailbox.ts";
import { contains, describeRange, endOf, type NamedRange, overlaps } from "../formats/ranges.ts";
import { formatAddress, formatBytes, roundUp } from "../formats/units.ts";
import { log } from "../host/log.ts";
import type { Model } from "../model/load.ts";
import type { LayoutPart, LayoutRequest, Placement } from "../settings/layout.ts";
import { type Area, fitAreas, outgrows } from "./area-sizes.ts";
import { appNeeds, type Needs, poolNeeds } from "./pool-needs.ts";
import { type Port, readPort } from "./port.ts";
import { freeStock, shareStock, stockNeeded, type Wants } from "./stock-layout.ts";

/** A cache line, so that maintaining one area never touches another. */
const AREA_ALIGNMENT = 32;
/** So that Linux can map an area by itself. */
const PAGE = 4096;
const SMALLEST = { stack: 1024, mailbox: messageBytes([]) };
/** Enough for printf. It is linked only when something calls malloc. */
const DEFAULT_HEAP_BYTES = 2048;
/** Where the board gives the method pool a size: room for a retrained model with a few more layers. */
const SPARE_METHOD_BYTES = 2048;
/** For a firmware that is built from operators alone. */
const WITHOUT_MODELS: Needs = { method: 24 * 1024, planned: 0, scratch: 4096, mailbox: 4096 };

export interface LayoutInputs {
  board: Board;
  port: Port;
  requested: LayoutRequest;
  models: readonly Model[];
  /** False for an app. */
  isRunner: boolean;
  /** The app calls its models, and so has the runner's pools. */
  usesModelApi?: boolean;
  usesMessages?: boolean;
  usesNpu: boolean;
}

function sizeOf(placement: Placement | undefined): number | undefined {
  return placement && "size" in placement ? placement.size : undefined;
}

function totalBytes(models: readonly Model[]): number {
  return models.reduce((total, { bytes }) => total + bytes.length, 0);
}

function placeModel(
  placement: Placement | undefined,
  { models, usesModelApi }: LayoutInputs,
): Layout["model"] {
  if (placement?.kind === "area") return { ...placement, kind: "memory" };
  const [model, ...others] = models;
  if (model && (others.length === 0 || usesModelApi))
    return { kind: "embedded", size: totalBytes(models), sha256: model.sha256 };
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

function refuseBadAreas(layout: Layout, { board, port }: LayoutInputs): void {
  const refuse = (problem: string): never => {
    throw new UserError(`The layout cannot work: ${problem}. Correct "layout".`);
  };
  const asArea = ({ name, origin, length }: Board["regions"][number]): NamedRange => ({
    name,
    address: origin,
    size: length,
  });
  const areas = fixedAreas(layout);
  const usable = port.memory?.map(asArea);
  const others = port.stockTrees.flatMap(({ reserved }) => reserved.filter(({ owner }) => owner));
  areas.forEach((area, index) => {
    if (endOf(area) > 2 ** 32) refuse(`${area.name} runs past the end of the address space`);
    if (area.address % AREA_ALIGNMENT !== 0)
      refuse(`${describeRange(area)} does not start at a multiple of ${AREA_ALIGNMENT}`);
    const clash = [...areas.slice(index + 1), ...board.regions.map(asArea)].find((other) =>
      overlaps(area, other),
    );
    if (clash) refuse(`${describeRange(area)} overlaps ${describeRange(clash)}`);
    const foreign = others.find((other) => overlaps(area, other));
    if (foreign)
      refuse(
        `${describeRange(area)} would overwrite ${describeRange(foreign)}, which belongs to ${foreign.owner ?? ""}`,
      );
    if (usable && !usable.some((memory) => contains(memory, area)))
      refuse(`${describeRange(area)} is not inside ${usable.map(describeRange).join(" or ")}`);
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

/** Undefined for a part that is no area. */
export function largerArea(layout: Layout, part: string, bytes: number): string | undefined {
  const area = fixedAreas(layout).find(({ name }) => name === part);
  const mebibytes = Math.ceil(bytes / 1024 ** 2);
  return (
    area &&
    `"layout: { ${part}: ${formatAddress(area.address)}+${mebibytes}MiB }", and move any area that it then overlaps`
  );
}

function needsOf(
  inputs: Pick<LayoutInputs, "models" | "usesModelApi">,
  layout: Layout,
): Needs & { model: number } {
  const { models, usesModelApi } = inputs;
  const sizes = models.map(({ bytes }) => bytes.length);
  const programs = models.map(({ program }) => program);
  return usesModelApi
    ? { ...appNeeds(programs, layout), model: totalBytes(models) }
    : { ...largestNeeds(models, layout), model: Math.max(0, ...sizes) };
}

/** Only a warning: the needs are estimates, and check-firmware has the last word. */
function warnOfShortfalls(layout: Layout, needs: ReturnType<typeof needsOf>): void {
  for (const part of ["model", "method", "planned", "scratch", "mailbox"] as const) {
    const size = layout[part]?.size;
    if (size === undefined || size >= needs[part]) continue;
    const area = largerArea(layout, part, needs[part]);
    log.warning(
      `The layout gives ${part} ${formatBytes(size)}, and the model needs up to ${formatBytes(needs[part])}. ${area ? `Set ${area}` : 'Raise it in "layout"'}.`,
    );
  }
}

function areasOf(parts: LayoutRequest): Area[] {
  return Object.entries(parts).flatMap(([name, part]) =>
    part.kind === "area" ? [{ name: name as LayoutPart, address: part.address, size: part.size }] : [],
  );
}

/** Frames that are given only a size take the mailbox's usual address, which no change of a model moves. */
function movableFrames({
  board,
  port,
  requested,
}: Pick<LayoutInputs, "board" | "port" | "requested">): Area[] {
  const [{ frames }, { mailbox }] = [requested, port.layout];
  if (frames?.kind !== "size") return [];
  if (mailbox?.kind !== "area")
    throw new UserError(
      `The board ${board.id} shares no memory with a host, so frames needs an address, as in 0x20100000+160KiB. Correct "layout".`,
    );
  return [{ name: "frames", address: mailbox.address, size: roundUp(frames.size, PAGE) }];
}

/**
 * The user's parts, and the port's for the rest. With `follows`, the port's areas are sized by `needs`:
 * always where Linux must give them up, and elsewhere once one is too small.
 */
function chooseParts(
  inputs: Pick<LayoutInputs, "board" | "port" | "requested" | "usesMessages">,
  needs: Wants,
  follows: boolean,
): LayoutRequest {
  const { board, port, requested } = inputs;
  const parts = { ...port.layout, ...requested };
  const taken = [...(inputs.usesMessages ? Object.values(port.rpmsg ?? {}) : []), ...areasOf(requested)];
  const frames = movableFrames(inputs);
  const movable = [...frames, ...areasOf(port.layout).filter(({ name }) => !requested[name])];
  const wants = { ...needs, frames: frames[0]?.size };
  if (parts.base?.kind !== "stock") {
    const resizes = frames.length > 0 || (follows && (port.stock !== undefined || outgrows(movable, wants)));
    return resizes ? { ...parts, ...fitAreas(movable, wants, taken) } : parts;
  }
  if (!port.stock)
    throw new UserError(
      `The board ${board.id} has no "stock" layout. Put it under the board that it is for.`,
    );
  const names = movable.map(({ name }) => name);
  return { ...parts, ...shareStock(freeStock(port.stock, taken), names, wants) };
}

/** The fixed areas of the board's layout with the user's changes, for firmware that does not say what it uses. */
export function usualAreas(
  board: Board,
  requested: LayoutRequest = {},
  model?: Model,
  { followsModel = false } = {},
): NamedRange[] {
  const inputs = { board, port: readPort(board), requested, models: model ? [model] : [] };
  return areasOf(chooseParts(inputs, needsOf(inputs, withPlannedPool(inputs)), followsModel));
}

/** Enough of a layout to tell which pool takes the planned buffers. */
function withPlannedPool({ port, requested }: Pick<LayoutInputs, "port" | "requested">): Layout {
  const hasPool = sizeOf(requested.planned ?? port.layout.planned) !== undefined;
  return { stack: { size: 0 }, planned: hasPool ? { size: 0, above: port.plannedAbove } : undefined };
}

/** Whether `layout: stock` can hold these models, all at once and beside messages. */
export function fitsStockLayout(board: Board, models: readonly Model[]): boolean {
  const port = boardPath(board, "firmware.json") === undefined ? undefined : readPort(board);
  if (!port?.stock || models.length === 0) return false;
  const layout = withPlannedPool({ port, requested: {} });
  const parts = areasOf(port.layout).map(({ name }) => name);
  const free = freeStock(port.stock, Object.values(port.rpmsg ?? {}));
  return [true, false].every(
    (usesModelApi) => stockNeeded(parts, needsOf({ models, usesModelApi }, layout)) <= free.size,
  );
}

export function resolveLayout(inputs: LayoutInputs): { layout: Layout; heapBytes: number } {
  const { port, requested, models, isRunner } = inputs;
  const hasPools = isRunner || inputs.usesModelApi === true;
  const needs = needsOf(inputs, withPlannedPool(inputs));
  const wants = hasPools ? needs : { mailbox: SMALLEST.mailbox };
  const parts = chooseParts(inputs, wants, !hasPools || models.length > 0);
  const layout: Layout = { stack: { size: roundUp(sizeOf(parts.stack) ?? 0, 8) } };

  const pool = (
    part: "method" | "planned" | "scratch",
    needed: number,
  ): { address?: number; size: number } => {
    const placement = parts[part];
    if (placement?.kind === "area") return { address: placement.address, size: placement.size };
    const atLeast = Math.max(sizeOf(placement) ?? 0, roundUp(needed + 1, AREA_ALIGNMENT));
    return { size: sizeOf(requested[part]) ?? atLeast };
  };
  if (hasPools) {
    if (sizeOf(parts.planned) !== undefined)
      layout.planned = { ...pool("planned", 0), above: port.plannedAbove };
    layout.model = placeModel(parts.model, inputs);
    const hasSpare = models.length > 0 && sizeOf(parts.method) !== undefined;
    layout.method = pool("method", needs.method + (hasSpare ? SPARE_METHOD_BYTES : 0));
    layout.scratch = pool("scratch", needs.scratch);
  }
  if (parts.mailbox?.kind === "area") layout.mailbox = { ...parts.mailbox, kind: "memory" };
  if (parts.mailbox?.kind === "serial")
    layout.mailbox = { kind: "serial", size: isRunner ? needs.mailbox : SMALLEST.mailbox };
  if (parts.frames?.kind === "area")
    layout.frames = { address: parts.frames.address, size: parts.frames.size };
  if (inputs.usesMessages) Object.assign(layout, port.rpmsg);

  refuseBadAreas(layout, inputs);
  if (hasPools && inputs.usesNpu && port.npu?.needsFixedAreas) refuseUnreachable(layout);
  if (hasPools && models.length > 0) warnOfShortfalls(layout, needs);
  const heapBytes = Math.max(sizeOf(parts.heap) ?? DEFAULT_HEAP_BYTES, isRunner ? 0 : DEFAULT_HEAP_BYTES);
  return { layout, heapBytes: sizeOf(requested.heap) ?? heapBytes };
}
