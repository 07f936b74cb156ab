import { deviceTreeFragment, unreserved } from "../../formats/device-tree.ts";
import { describeRange, endOf, type NamedRange, overlaps, type Range } from "../../formats/ranges.ts";
import { formatAddress, formatRoundedBytes } from "../../formats/units.ts";
import type { RunData } from "../board-data.ts";
import type { RigCheck } from "../route.ts";
import type { Survey } from "./agent.ts";

export type RemoteprocData = NonNullable<RunData["remoteproc"]>;

/** Linux finds RPMsg's memory by these nodes, whatever the resource table says. */
const RPMSG_NODES = { rings: /^vdev0vring0\b/, buffers: /^vdev0?buffer\b/ };

/** The top-level entries of /proc/iomem with one of these names. */
function listedIn(iomem: string, ...names: string[]): Range[] {
  return [...iomem.matchAll(/^([\da-f]+)-([\da-f]+) : (.*)$/gm)]
    .filter(([, , , name = ""]) => names.includes(name))
    .map(([, first = "", last = ""]) => ({
      address: parseInt(first, 16),
      size: parseInt(last, 16) + 1 - parseInt(first, 16),
    }));
}

function describeAreas(areas: readonly NamedRange[]): string {
  return areas.map(describeRange).join(", ");
}

function rpmsgProblem({ reserved }: Survey, areas: readonly NamedRange[]): string | undefined {
  for (const [name, pattern] of Object.entries(RPMSG_NODES)) {
    const area = areas.find((each) => each.name === name);
    const node = reserved.find((each) => pattern.test(each.name));
    if (!area || node?.address === area.address) continue;
    return node
      ? `The firmware has RPMsg's ${name} at ${formatAddress(area.address)}, and the device tree has ${node.name}. Set "rpmsg" in a board of your own: see docs/guide/adding-a-board.md.`
      : `The device tree reserves no ${name} for RPMsg. Add vdev0vring0, vdev0vring1 and vdevbuffer, as NXP's trees have them.`;
  }
  return undefined;
}

/** `no-map` only keeps Linux's allocator out. The security enclave's pool has it too. */
function ownerProblem({ reserved }: Survey, areas: readonly NamedRange[]): string | undefined {
  for (const region of reserved) {
    const inside = areas.filter((area) => overlaps(area, region));
    if (region.owner && inside.length > 0)
      return `${describeRange(region)} belongs to ${region.owner}, and the firmware would overwrite it with ${describeAreas(inside)}. Move that with "layout".`;
  }
  return undefined;
}

/** Areas that no fragment can save. */
function placeProblem({ reserved, iomem }: Survey, exposed: readonly NamedRange[]): string | undefined {
  const end = Math.max(...[...listedIn(iomem, "System RAM", "reserved"), ...reserved].map(endOf));
  const beyond = exposed.filter((area) => listedIn(iomem, "System RAM").length > 0 && endOf(area) > end);
  if (beyond.length > 0)
    return `The board's memory ends at ${formatAddress(end - 1)}, before ${describeAreas(beyond)}. Move that with "layout".`;
  const pool = reserved.find(
    (region) => region.isDefaultPool && exposed.some((area) => overlaps(area, region)),
  );
  return (
    pool &&
    `Linux's own pool ${describeRange(pool)} holds memory that the firmware uses. Move that with "layout".`
  );
}

function memoryProblem(
  survey: Survey,
  areas: readonly NamedRange[],
  stock: Range | undefined,
): string | undefined {
  const { reserved, iomem, memoryRefusal } = survey;
  const exposed = unreserved(areas, reserved);
  if (exposed.length > 0) {
    const problem =
      placeProblem(survey, exposed) ??
      `Linux owns memory that the firmware uses: ${describeAreas(exposed)}. Make it no-map reserved memory: add this to the board's device tree, and reboot.\n\n${deviceTreeFragment(exposed, survey)}\n`;
    return stock &&
      unreserved(
        [stock],
        reserved.filter(({ owner }) => !owner),
      ).length === 0
      ? `${problem}\nOr leave the board as it is, and build with "layout: stock", which has ${formatRoundedBytes(stock.size)} for the model and its buffers.`
      : problem;
  }
  const inUse = areas.filter((area) => listedIn(iomem, "System RAM").some((ram) => overlaps(area, ram)));
  if (inUse.length > 0)
    return `The device tree reserves ${describeAreas(inUse)}, but /proc/iomem lists it as System RAM. Look in dmesg for a reservation that failed.`;
  if (memoryRefusal !== null)
    return `/dev/mem cannot be opened (${memoryRefusal}). It needs root, and a kernel with CONFIG_DEVMEM and no lockdown.`;
  return undefined;
}

/** What must hold before anything is written. A check stops the list when the later ones depend on it. */
export function preflight(
  survey: Survey,
  { core, compatible, npuDevice, stock }: RemoteprocData & { stock?: Range },
  { areas, usesNpu }: { areas: readonly NamedRange[]; usesNpu: boolean },
): RigCheck[] {
  const check = (name: string, problem: string | false | undefined, fine: string): RigCheck =>
    problem ? { name, ok: false, detail: problem } : { name, ok: true, detail: fine };
  const others = survey.cores.length > 0 ? `only ${survey.cores.join(", ")}` : "no cores at all";
  const access = check(
    "core",
    survey.state === null
      ? `The board has no remoteproc core ${compatible === undefined ? `named ${core}` : `compatible with ${compatible}`}: it lists ${others}. Enable the Cortex-M33's node in the device tree, and CONFIG_IMX_REMOTEPROC.`
      : survey.stateRefusal !== null &&
          `This user cannot control the core (${survey.stateRefusal}). Log in as root, or set "board-sudo".`,
    `${survey.core ?? core} is ${survey.state ?? ""}`,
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
      ? [
          check(
            "reserved memory",
            rpmsgProblem(survey, areas) ?? ownerProblem(survey, areas) ?? memoryProblem(survey, areas, stock),
            describeAreas(areas),
          ),
        ]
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
