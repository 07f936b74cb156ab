import { formatAddress, roundUp } from "../../../formats/units.ts";
import type { RunData } from "../board-data.ts";
import type { RigCheck, Range } from "../route.ts";
import type { Area } from "../../trial.ts";
import type { Survey } from "./agent.ts";

export type RemoteprocData = NonNullable<RunData["remoteproc"]>;
type Region = Survey["reserved"][number];

/** The largest page of an arm64 kernel. */
const PAGE = 0x10000;

const endOf = ({ address, size }: Range): number => address + size;
const overlap = (a: Range, b: Range): boolean => a.address < endOf(b) && b.address < endOf(a);
const hex = (value: number): string => `0x${value.toString(16)}`;

/** The parts of `range` that none of `covers` holds. */
function uncovered(range: Range, covers: readonly Range[]): Range[] {
  const gaps: Range[] = [];
  let address = range.address;
  for (const cover of covers.filter((other) => overlap(range, other)).sort((a, b) => a.address - b.address)) {
    if (cover.address > address) gaps.push({ address, size: cover.address - address });
    address = Math.max(address, endOf(cover));
  }
  return address < endOf(range) ? [...gaps, { address, size: endOf(range) - address }] : gaps;
}

/** What to add to the board's device tree so that all of `areas` is no-map. */
export function deviceTreeFragment(areas: readonly Area[], regions: readonly Region[]): string {
  const shared = regions.filter((region) => !region.noMap && areas.some((area) => overlap(area, region)));
  const edits = [...new Set(shared.map(({ name }) => name))].map(
    (name) => `&{/reserved-memory/${name}} {\n\t/delete-property/ reusable;\n\tno-map;\n};`,
  );
  const added: Area[] = [];
  for (const area of areas) {
    const address = area.address - (area.address % PAGE);
    const pages = { address, size: roundUp(endOf(area) - address, PAGE) };
    added.push(...uncovered(pages, [...regions, ...added]).map((gap) => ({ ...gap, name: area.name })));
  }
  const nodes = added.map(
    ({ name, address, size }) =>
      `\t${name}@${address.toString(16)} {\n\t\treg = <0 ${hex(address)} 0 ${hex(size)}>;\n\t\tno-map;\n\t};`,
  );
  return [...edits, ...(nodes.length > 0 ? [`&{/reserved-memory} {\n${nodes.join("\n")}\n};`] : [])].join(
    "\n",
  );
}

function systemRam(iomem: string): Range[] {
  return [...iomem.matchAll(/^([\da-f]+)-([\da-f]+) : System RAM$/gm)].map(([, first = "", last = ""]) => ({
    address: parseInt(first, 16),
    size: parseInt(last, 16) + 1 - parseInt(first, 16),
  }));
}

function describeAreas(areas: readonly Area[]): string {
  return areas
    .map((area) => `${area.name} (${formatAddress(area.address)} to ${formatAddress(endOf(area))})`)
    .join(", ");
}

function memoryProblem(
  { reserved, iomem, memoryRefusal }: Survey,
  areas: readonly Area[],
): string | undefined {
  const noMap = reserved.filter((region) => region.noMap);
  const exposed = areas.filter((area) => uncovered(area, noMap).length > 0);
  if (exposed.length > 0) {
    return `Linux owns memory that the firmware uses: ${describeAreas(exposed)}. Make it no-map reserved memory: add this to the board's device tree, and reboot.\n\n${deviceTreeFragment(exposed, reserved)}\n`;
  }
  const inUse = areas.filter((area) => systemRam(iomem).some((ram) => overlap(area, ram)));
  if (inUse.length > 0)
    return `The device tree reserves ${describeAreas(inUse)}, but /proc/iomem lists it as System RAM. Look in dmesg for a reservation that failed.`;
  if (memoryRefusal !== null)
    return `/dev/mem cannot be opened (${memoryRefusal}). It needs root, and a kernel with CONFIG_DEVMEM and no lockdown.`;
  return undefined;
}

/** What must hold before anything is written. A check stops the list when the later ones depend on it. */
export function preflight(
  survey: Survey,
  { core, npuDevice }: RemoteprocData,
  { areas, usesNpu }: { areas: readonly Area[]; usesNpu: boolean },
): RigCheck[] {
  const check = (name: string, problem: string | false | undefined, fine: string): RigCheck =>
    problem ? { name, ok: false, detail: problem } : { name, ok: true, detail: fine };
  const others = survey.cores.length > 0 ? `only ${survey.cores.join(", ")}` : "no cores at all";
  const access = check(
    "core",
    survey.state === null
      ? `The board has no remoteproc core named ${core}: it lists ${others}. Enable the Cortex-M33's node in the device tree, and CONFIG_IMX_REMOTEPROC.`
      : survey.stateRefusal !== null &&
          `This user cannot control the core (${survey.stateRefusal}). Log in as root, or set "board-sudo".`,
    `${core} is ${survey.state ?? ""}`,
  );
  if (!access.ok) return [access];
  const noDebugfs =
    "debugfs is not mounted, so the trace cannot be read. On the board: mount -t debugfs none /sys/kernel/debug";
  const noNpu = `${npuDevice} does not exist, so the NPU has no power and the firmware would hang. Enable the Ethos-U node in the device tree, and its driver.`;
  return [
    access,
    check("debugfs", !survey.hasDebugfs && noDebugfs, "mounted"),
    ...(usesNpu ? [check("NPU", !survey.hasNpuDevice && noNpu, `${npuDevice} exists`)] : []),
    ...(areas.length > 0
      ? [check("reserved memory", memoryProblem(survey, areas), describeAreas(areas))]
      : []),
  ];
}

/** Not known to matter on every board, so it is no reason to refuse. */
export function kernelArgumentWarning(
  { commandLine }: Survey,
  { kernelArgument }: RemoteprocData,
): string | undefined {
  if (commandLine.split(/\s+/).some((word) => word.split("=")[0] === kernelArgument)) return undefined;
  return `The kernel's command line lacks ${kernelArgument}, so Linux may turn off clocks that the core needs. In U-Boot: run prepare_mcore`;
}
