import { loadedSegments } from "../boards/linux-loader.ts";
import { type Delegate, delegatesOf } from "../formats/pte/program.ts";
import { formatBytes } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import { NEUTRON_PACKAGE, neutronDriverVersion } from "../model/neutron.ts";
import { exportTarget } from "../model/target.ts";
import { error, notChecked, type CheckResult, passed, warning } from "./result.ts";
import { NO_BOARD, type Subject } from "./subject.ts";

const ID = "npu-mismatch";
export const ETHOS_U = "EthosUBackend";
export const NEUTRON = "NeutronBackend";

function same(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

export function usesFastMemory(memoryMode = ""): boolean {
  return /^dedicated_sram/i.test(memoryMode);
}

/** Undefined when the ELF does not show it. The delegate's own weak default says that there is none. */
function fastMemoryBytes({ elf, runner }: Subject): number | undefined {
  if (runner) return runner.npu?.fastMemoryBytes ?? 0;
  const size = elf.symbol("ethosu_fast_scratch_size");
  const bytes = size && elf.wordAt(size.address);
  if (bytes) return bytes;
  return size?.binding === "weak" ? 0 : undefined;
}

function judgeMemoryMode(
  subject: Subject,
  model: Model,
  { memoryMode: mode, fastMemoryBytes: needed }: Delegate["ethosU"] = {},
  wanted: string,
  cure: string,
): CheckResult {
  if (mode === undefined) return notChecked(ID, `${model.name} does not record its memory mode.`);
  if (same(mode, wanted)) return passed(ID);
  const compiled = `${model.name} is compiled for the memory mode ${mode}`;
  if (!usesFastMemory(mode)) return error(ID, `${compiled}, and the board uses ${wanted}.`, cure);
  const given = fastMemoryBytes(subject);
  if (given === 0) return error(ID, `${compiled}, and the firmware gives the NPU no fast memory.`, cure);
  // Nothing stops the NPU at the end of it, and on the i.MX 93 the secure monitor comes next.
  if (given !== undefined && (needed ?? Infinity) > given)
    return error(
      ID,
      `${compiled}, and may use more than the firmware's ${formatBytes(given)} of fast memory.`,
      cure,
    );
  return given !== undefined
    ? passed(ID)
    : warning(
        ID,
        `${compiled}, not the board's ${wanted}. It runs only if the firmware gives the NPU fast memory.`,
        cure,
      );
}

function judgeDelegate(subject: Subject, model: Model, delegate: Delegate): CheckResult[] {
  if (!subject.target) return [notChecked(ID, NO_BOARD)];
  const { board } = subject.target;
  const cure = `Export it with export-model for "board: ${board.id}".`;
  const { ethosU, neutron } = exportTarget(board);
  const wanted = (delegate.id === ETHOS_U ? ethosU : neutron)?.target;
  const actual = delegate.ethosU?.target ?? delegate.compileSpecs.target;
  if (wanted === undefined || (actual !== undefined && !same(actual, wanted))) {
    const has = wanted ?? board.npu ?? "no NPU";
    return [
      error(
        ID,
        `${model.name} is compiled for ${actual ?? delegate.id}, and ${board.name} has ${has}.`,
        cure,
      ),
    ];
  }
  const results = [
    actual === undefined ? notChecked(ID, `${model.name} does not record its NPU.`) : passed(ID),
  ];
  if (!ethosU || delegate.id !== ETHOS_U) return results;
  const { systemConfig = ethosU.systemConfig } = delegate.ethosU ?? {};
  const tuning = same(systemConfig, ethosU.systemConfig)
    ? passed(ID)
    : warning(
        ID,
        `${model.name} is tuned for the system ${systemConfig}, not the board's ${ethosU.systemConfig}, so it may run slower.`,
        cure,
      );
  return [...results, judgeMemoryMode(subject, model, delegate.ethosU, ethosU.memoryMode, cure), tuning];
}

export function checkNpu(subject: Subject): CheckResult[] {
  return subject.models.flatMap((model) =>
    delegatesOf(model.program)
      .filter(({ id }) => id === ETHOS_U || id === NEUTRON)
      .flatMap((delegate) => judgeDelegate(subject, model, delegate)),
  );
}

/** The converter that made the model, the linked driver and ExecuTorch's pin must be one version. */
export function checkNeutronVersion({ elf, runner, models }: Subject): CheckResult[] {
  const id = "neutron-version-mismatch";
  const users = models.filter(({ program }) =>
    delegatesOf(program).some((delegate) => delegate.id === NEUTRON),
  );
  if (users.length === 0 && !runner?.delegates.includes(NEUTRON)) return [];
  const driver =
    loadedSegments(elf)
      .map((segment) => neutronDriverVersion(elf.segmentBytes(segment)))
      .find(Boolean) ?? runner?.npu?.driverVersion;
  if (driver === undefined) return [notChecked(id, "The ELF does not show its Neutron driver's version.")];

  const compare = (claim: string, version: string): CheckResult =>
    version.split("+")[0] === driver
      ? passed(id)
      : error(
          id,
          `${claim} ${version}, and the firmware links the driver of ${driver}.`,
          `Export and build with one "ref", and leave "neutron-libraries" unset, so that both use the ${NEUTRON_PACKAGE} that it pins.`,
        );
  const pin = runner?.npu?.pinnedVersion;
  return [
    ...(pin === undefined
      ? []
      : [compare(`ExecuTorch ${runner?.versions.executorch ?? ""} needs Neutron`, pin)]),
    ...users.map(({ name, sidecar }) => {
      const converter = sidecar?.versions[NEUTRON_PACKAGE];
      return converter === undefined
        ? notChecked(
            id,
            `No ${name}.json says which Neutron converter made the model. The driver is ${driver}.`,
          )
        : compare(`${name} was converted by Neutron`, converter);
    }),
  ];
}
