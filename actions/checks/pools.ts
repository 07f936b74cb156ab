import { largerArea } from "../firmware/layout.ts";
import { matchModels } from "../firmware/model-api-interface.ts";
import { appNeeds, type Needs, poolNeeds } from "../firmware/pool-needs.ts";
import { type Descriptor, type Layout, plannedBytes, poolForPlanned } from "../formats/descriptor.ts";
import type { Elf, ElfSymbol } from "../formats/elf.ts";
import { mainMethod, type Method } from "../formats/pte/program.ts";
import { formatBytes } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import { error, notChecked, type CheckResult, passed, warning } from "./result.ts";
import type { Subject } from "./subject.ts";

const ID = "pool-too-small";
const POINTER_BYTES = 4;

function scratchBytes({ delegates }: Method): number {
  return delegates.reduce((most, delegate) => Math.max(most, delegate.scratchBytes ?? 0), 0);
}

function callerName(model: Model, method: Method): string {
  return method.name === "forward" ? model.name : `${model.name}'s method ${method.name}`;
}

function raise(layout: Layout, part: string, bytes: number): string {
  const area = largerArea(layout, part, bytes);
  if (area) return `Build the firmware again with ${area}.`;
  return `Build the firmware again with this model, and raise ${part} in "layout" if it is set there.`;
}

/** The .pte gives a lower bound for each pool, and the runner's estimate an upper one. `methods` are loaded at once. */
function judgePools(layout: Layout, who: string, methods: readonly Method[], most: Needs): CheckResult[] {
  const least = { method: 0, planned: 0, scratch: Math.max(...methods.map(scratchBytes)) };
  for (const { plannedBuffers } of methods) {
    const planned = plannedBytes(plannedBuffers);
    least[poolForPlanned(layout, planned)] += planned;
  }
  return (["method", "planned", "scratch"] as const).map((part) => {
    const size = layout[part]?.size ?? 0;
    const has = `the firmware's ${part} pool has ${formatBytes(size)}`;
    const use = part === "scratch" ? "NPU scratch" : "planned buffers";
    const cure = raise(layout, part, most[part]);
    if (least[part] > size)
      return error(ID, `${who} needs ${formatBytes(least[part])} of ${use}, and ${has}.`, cure);
    if (most[part] > size)
      return warning(ID, `${who} may need up to ${formatBytes(most[part])}, and ${has}.`, cure);
    return passed(ID);
  });
}

function judgeRunnerPools(layout: Layout, model: Model, method: Method): CheckResult[] {
  const most = poolNeeds(method, layout);
  const who = callerName(model, method);
  const pools = judgePools(layout, who, [method], most);
  if (!layout.mailbox || most.mailbox <= layout.mailbox.size) return pools;
  const tooLarge = `The inputs or outputs of ${who} take ${formatBytes(most.mailbox)}, and the mailbox has ${formatBytes(layout.mailbox.size)}`;
  return [
    ...pools,
    warning(ID, `${tooLarge}, so run-firmware cannot check them.`, raise(layout, "mailbox", most.mailbox)),
  ];
}

/** `room` is undefined for a model that is embedded. */
function judgeModelArea(layout: Layout, { name, bytes }: Model, room: number | undefined): CheckResult {
  if (room === undefined || bytes.length <= room) return passed(ID);
  return error(
    ID,
    `${name} has ${formatBytes(bytes.length)}, and the firmware's model area has ${formatBytes(room)}.`,
    raise(layout, "model", (layout.model?.size ?? 0) - room + bytes.length),
  );
}

/** An app holds the main methods of all its models. */
function judgeAppPools(app: Descriptor, models: readonly Model[]): CheckResult[] {
  const { layout, models: places = [] } = app;
  const pairs = matchModels(app, models);
  const absent = places
    .filter((place) => !pairs.some((pair) => pair.place === place))
    .map(({ name }) => name);
  // Several models for one place are candidates for it, and never loaded together.
  const isTogether = new Set(pairs.map(({ place }) => place)).size === pairs.length;
  const judge = (loaded: readonly Model[]): CheckResult[] => {
    const programs = loaded.map(({ program }) => program);
    const who = loaded.map(({ name }) => name).join(" with ");
    return judgePools(layout, who, programs.map(mainMethod), appNeeds(programs, layout));
  };
  return [
    ...pairs.map(({ place, model }) =>
      judgeModelArea(layout, model, place.address === undefined ? undefined : place.size),
    ),
    ...(isTogether ? judge(models) : models.flatMap((model) => judge([model]))),
    ...(absent.length > 0
      ? [notChecked(ID, `The pools also hold ${absent.join(", ")}. Give every model as "model".`)]
      : []),
  ];
}

/** A pool of Arm's or NXP's example runners, which most firmware of others starts from. */
export function examplePool(elf: Elf, kind: "method" | "temp"): ElfSymbol | undefined {
  const name = new RegExp(`${kind}_allocat(ion|or)_pool(?!_)`);
  return elf.symbols.find(
    (symbol) => symbol.kind === "object" && symbol.size > POINTER_BYTES && name.test(symbol.name),
  );
}

function judgeForeignPools(elf: Elf, model: Model, method: Method): CheckResult[] {
  const [methodPool, scratchPool] = [examplePool(elf, "method"), examplePool(elf, "temp")];
  const [planned, scratch] = [plannedBytes(method.plannedBuffers), scratchBytes(method)];
  const who = callerName(model, method);
  const cure = "Make that pool larger in the firmware's source or build flags.";
  const results: CheckResult[] = [];
  if (methodPool && planned > methodPool.size) {
    const needs = `${who} needs ${formatBytes(planned)} of planned buffers, and the firmware's method pool has ${formatBytes(methodPool.size)}`;
    results.push(warning(ID, `${needs}. It runs only if the firmware has another place for them.`, cure));
  }
  if (scratchPool && scratch > scratchPool.size)
    results.push(
      error(
        ID,
        `${who} needs ${formatBytes(scratch)} of NPU scratch, and the firmware's temporary pool has ${formatBytes(scratchPool.size)}.`,
        cure,
      ),
    );
  return results;
}

export function checkPools({ elf, runner, models }: Subject): CheckResult[] {
  if (runner?.models && models.length > 0) return judgeAppPools(runner, models);
  const area = runner?.layout.model;
  return models.flatMap((model) => {
    const { methods } = model.program;
    return runner
      ? [
          judgeModelArea(runner.layout, model, area?.kind === "memory" ? area.size : undefined),
          ...methods.flatMap((method) => judgeRunnerPools(runner.layout, model, method)),
        ]
      : [
          notChecked(ID, "The ELF does not show all of its pools, or what it takes from each."),
          ...methods.flatMap((method) => judgeForeignPools(elf, model, method)),
        ];
  });
}
