import { loadedSegments } from "../boards/linux-loader.ts";
import { fixedAreas } from "../formats/descriptor.ts";
import { delegatesOf } from "../formats/pte/program.ts";
import { formatAddress } from "../formats/units.ts";
import { memoryHolding, memoryNames, unaliased } from "../boards/board-rules.ts";
import { ETHOS_U, NEUTRON, usesFastMemory } from "./npu.ts";
import { error, notChecked, type CheckResult, passed, warning } from "./result.ts";
import { examplePool } from "./pools.ts";
import { parseResourceTable, RESOURCE_TABLE_SECTION } from "../formats/resource-table.ts";
import { contains, describeRange, type NamedRange, overlaps, type Range } from "../formats/ranges.ts";
import { NO_BOARD, segmentName, type Subject } from "./subject.ts";

const ID = "layout-overlap";
const NPU_ALIGNMENT = 16;
/** Link-time optimisation may add to the name. */
const SCRATCH_POOL = /^et_cm33_scratch_pool($|\.)/;
const MESSAGE_BYTES = 512;
const MOST_MESSAGES = 512;
const LAYOUT_CURE = 'Correct "layout", and build the firmware again.';
/** Firmware has a handful. Pairs are compared, so a corrupt file's thousands must not be. */
const MOST_SEGMENTS = 128;

function collide({ target }: Subject, a: Range, b: Range): boolean {
  const memory = target?.rules.memory ?? [];
  return overlaps(unaliased(memory, a), unaliased(memory, b));
}

/** Linux also zeroes each segment's tail at its load address, and so can wipe what it loaded before. */
function judgeLoading(subject: Subject): CheckResult[] {
  const { elf, target } = subject;
  const segments = loadedSegments(elf);
  if (segments.length > MOST_SEGMENTS) return [notChecked(ID, `The ELF has ${segments.length} segments.`)];
  return segments.flatMap((later, index) =>
    segments.slice(0, index).flatMap((earlier) => {
      const written = {
        address: later.loadAddress,
        size: target?.rules.remoteproc ? later.memorySize : later.fileSize,
      };
      const contents = { address: earlier.loadAddress, size: earlier.fileSize };
      if (!collide(subject, written, contents)) return [];
      return error(
        ID,
        `Loading ${describeRange({ ...written, name: segmentName(elf, later) })} overwrites ${describeRange({ ...contents, name: segmentName(elf, earlier) })}.`,
        "Give each segment load addresses of its own in the linker script.",
      );
    }),
  );
}

function judgeAreas(subject: Subject, areas: readonly NamedRange[]): CheckResult[] {
  const { elf, target } = subject;
  const image = loadedSegments(elf).flatMap((segment) => [
    { name: segmentName(elf, segment), address: segment.address, size: segment.memorySize },
    { name: segmentName(elf, segment), address: segment.loadAddress, size: segment.fileSize },
  ]);
  const cure = subject.layout ? LAYOUT_CURE : "Correct the resource table or the linker script.";
  return areas.map((area, index) => {
    const clash = [...areas.slice(index + 1), ...image].find((other) => collide(subject, area, other));
    if (clash)
      return error(ID, `The area for ${describeRange(area)} overlaps ${describeRange(clash)}.`, cure);
    if (!target || memoryHolding(target.rules.memory, area)) return passed(ID);
    return error(
      ID,
      `The area for ${describeRange(area)} is in none of ${memoryNames(target.rules.memory)}.`,
      cure,
    );
  });
}

/** Where the model and the scratch are, as far as the firmware shows. A pool with no address is in the image. */
function npuAreas({ elf, runner, embedded }: Subject): NamedRange[] {
  const fixed = runner
    ? fixedAreas(runner.layout).filter(({ name }) => name === "model" || name === "scratch")
    : [];
  const scratch = runner ? elf.symbols.find(({ name }) => SCRATCH_POOL.test(name)) : examplePool(elf, "temp");
  return [
    ...fixed,
    ...embedded.filter(({ model }) => model).map((program) => ({ ...program, name: "the embedded model" })),
    ...(scratch ? [{ ...scratch, name: "scratch" }] : []),
  ];
}

function judgeReach(subject: Subject): CheckResult[] {
  const { target, runner, models } = subject;
  const delegates = models
    .flatMap(({ program }) => delegatesOf(program))
    .filter(({ id }) => id === ETHOS_U || id === NEUTRON);
  if (delegates.length === 0 && !runner?.npu) return [];
  if (!target) return [notChecked(ID, NO_BOARD)];
  const reachable = target.rules.memory.filter(({ npu }) => npu);
  // A board with no NPU is npu-mismatch's to report.
  if (reachable.length === 0) return [];
  const direct = reachable.filter(({ npu }) => npu === true);
  const prefetches = delegates.every(({ compileSpecs }) => compileSpecs.fetch_constants_to_sram === "True");
  const cure = runner
    ? LAYOUT_CURE
    : `Place it in ${memoryNames(direct)}, aligned to ${NPU_ALIGNMENT} bytes.`;
  return npuAreas(subject).map((area) => {
    if (!memoryHolding(reachable, area))
      return error(
        ID,
        `The NPU cannot reach ${describeRange(area)}: it sees only ${memoryNames(reachable)}.`,
        cure,
      );
    if (area.address % NPU_ALIGNMENT !== 0)
      return error(
        ID,
        `The NPU needs ${area.name} at a multiple of ${NPU_ALIGNMENT}, and it is at ${formatAddress(area.address)}.`,
        cure,
      );
    const { npu, name } = memoryHolding(reachable, area) ?? {};
    if (npu === true || (prefetches && area.name !== "scratch")) return passed(ID);
    return warning(
      ID,
      `The NPU is to read ${describeRange(area)} from ${name ?? ""}. ExecuTorch's Neutron delegate says that it cannot, unless the model was converted to prefetch its weights.`,
      `Have start-up code copy the model into ${memoryNames(direct)}, or convert it with fetch_constants_to_sram and build the delegate with EXTERNAL_MEM.`,
    );
  });
}

/** What Linux writes to for the resource table's virtio device, less what the layout has set aside for it. */
function messageAreas({ elf, target }: Subject, areas: readonly NamedRange[]): NamedRange[] {
  const section = elf.section(RESOURCE_TABLE_SECTION);
  const table = section && parseResourceTable(elf.sectionBytes(section));
  const remoteproc = target?.rules.remoteproc;
  if (!remoteproc || !table || "problem" in table || table.rings.length === 0) return [];
  const messages = Math.min(
    MOST_MESSAGES,
    table.rings.reduce((sum, { buffers }) => sum + buffers, 0),
  );
  const isSetAside = (ring: Range): boolean =>
    areas.some((area) => area.name === "rings" && contains(area, ring));
  const rings = table.rings.map(({ address, size }, index) => ({
    name: `RPMsg's ring ${index}`,
    address,
    size,
  }));
  const buffers = {
    name: "RPMsg's buffers",
    address: remoteproc.messageBuffers ?? 0,
    size: messages * MESSAGE_BYTES,
  };
  const hasBuffers = remoteproc.messageBuffers !== undefined && !areas.some(({ name }) => name === "buffers");
  return [...rings.filter((ring) => !isSetAside(ring)), ...(hasBuffers ? [buffers] : [])];
}

function fastMemoryAreas({ runner, target, models }: Subject): NamedRange[] {
  const address = target?.rules.npuFastMemory;
  const sizes = models
    .flatMap(({ program }) => delegatesOf(program))
    .filter(({ ethosU }) => usesFastMemory(ethosU?.memoryMode))
    .map(({ ethosU }) => ethosU?.fastMemoryBytes ?? Infinity);
  const size = Math.min(Math.max(0, ...sizes), runner?.npu?.fastMemoryBytes ?? 0);
  return address === undefined || size === 0 ? [] : [{ name: "the NPU's fast memory", address, size }];
}

export function checkLayout(subject: Subject): CheckResult[] {
  const { runner, layout, models } = subject;
  const areas = layout ? fixedAreas(layout) : [];
  const hidden = !runner && models.length > 0;
  return [
    hidden ? notChecked(ID, "The ELF does not show what it uses outside its image.") : passed(ID),
    ...judgeLoading(subject),
    ...judgeAreas(subject, [...messageAreas(subject, areas), ...fastMemoryAreas(subject), ...areas]),
    ...judgeReach(subject),
  ];
}
