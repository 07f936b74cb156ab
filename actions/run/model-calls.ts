// Checks a model inside the ELF of an app or a project, by calling the model API from outside.
import { matchModels } from "../firmware/model-api-interface.ts";
import { MODEL_API } from "../firmware/model-api.ts";
import { readPort } from "../firmware/port.ts";
import { parseBoots } from "../formats/console-records.ts";
import { printsRecords } from "../formats/descriptor.ts";
import { FirmwareError, UserError } from "../formats/errors.ts";
import { isTensor } from "../formats/pte/program.ts";
import { endOf, type Range, without } from "../formats/ranges.ts";
import { groupDigits } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import { failed, type Outcome } from "../report/run/outcome.ts";
import { BeyondEmulator, FirmwareEnded, type Route, type Target } from "../targets/route.ts";
import type { CallPlaces, Image, Start } from "../targets/start.ts";
import type { Bench } from "./bench.ts";
import { failureIn } from "./console/records.ts";
import { timeoutOf } from "./console/watch.ts";
import { describeInstruction } from "./layers.ts";
import { figuresOf } from "./timing.ts";
import { referenceWorkload } from "./workloads/reference.ts";
import { sampleWorkload } from "./workloads/samples.ts";
import { encoderFor, valueCount } from "../model/tensor-values.ts";
import { type TestSet, withTestSet } from "./workloads/test-set.ts";
import { methodOf, type Workload } from "./workloads/workload.ts";

/** The calls have a stack of their own, as the app may give only a task enough for an inference. */
const STACK_BYTES = 64 * 1024;
/** Of et_cm33_tensor_t, which is returned through the top of that stack. */
const TENSOR_BYTES = 16;
/** As failure.cpp keeps it. */
const ERROR_BYTES = 128;

/** How long a project has to reach its first load: in its own time, and in the emulator's work. */
const PATIENCE_SECONDS = 10;

type Tensor = Range & { dtype: number };

/** An app is ready at `main`. A project has set up its clocks and memory by the time that it loads a model. */
function entryOf({ descriptor }: Image): string {
  return printsRecords(descriptor) ? "main" : MODEL_API.load;
}

/** False for firmware of an earlier release, and for an ELF that was stripped. */
export function hasModelApi(firmware: Image): boolean {
  return [entryOf(firmware), ...Object.values(MODEL_API)].every((name) => firmware.elf.symbol(name));
}

function addressOf({ elf }: Image, name: string): number {
  const symbol = elf.symbol(name);
  if (!symbol) throw new UserError(`The ELF has no symbol ${name}. Build it again, and do not strip it.`);
  return symbol.address;
}

function spareMemory({ board, elf, areas }: Start): Range {
  const taken = [...areas, ...elf.segments.map(({ address, memorySize }) => ({ address, size: memorySize }))];
  const gap = (readPort(board).memory ?? [])
    .flatMap(({ origin, length }) => without({ address: origin, size: length }, taken))
    .findLast(({ size }) => size >= 2 * STACK_BYTES);
  if (!gap) throw new UserError(`The board ${board.id} has no "memory" to spare for checking a model.`);
  return { address: endOf(gap) - (endOf(gap) % STACK_BYTES) - STACK_BYTES, size: STACK_BYTES };
}

function heldAtEntry(start: Start): Start & { calls: CallPlaces } {
  const spare = spareMemory(start);
  // Only a reset reaches the ELF's entry, and that ends a run.
  const back = start.elf.entry & ~1;
  return {
    ...start,
    areas: [...start.areas, { ...spare, name: "stack for calls" }],
    calls: { entry: addressOf(start, entryOf(start)), back, stack: endOf(spare) - TENSOR_BYTES },
  };
}

/** False for a project that loads no model by itself, as when it waits for a message first, or fails before. */
export async function takesCalls(route: Route, start: Start): Promise<boolean> {
  if (printsRecords(start.descriptor)) return true;
  const follow = async (target: Target | undefined): Promise<{ verdict: string }> => {
    for (let clock; (clock = target?.clock?.()) && Math.max(clock.seconds, clock.work) < PATIENCE_SECONDS;) {
      await target?.read();
      if (target?.calls?.result() !== undefined) return { verdict: "pass" };
    }
    return { verdict: "fail" };
  };
  try {
    return (await route.run(heldAtEntry(start), () => undefined, follow)).verdict === "pass";
  } catch (error) {
    // The project's own case reports it.
    if (error instanceof FirmwareError || error instanceof BeyondEmulator) return false;
    throw error;
  }
}

/** The firmware's own account of why a call did not return. */
class Reported extends FirmwareError {
  readonly outcome: Outcome;

  constructor(outcome: Outcome) {
    super(outcome.message);
    this.outcome = outcome;
  }
}

class CalledModel {
  console = "";
  inferences = 0;
  readonly #bench: Bench;
  readonly #target: Target;
  readonly #handle: number;
  readonly #returned: number;

  constructor(bench: Bench, target: Target, handle: number, returned: number) {
    [this.#bench, this.#target, this.#handle, this.#returned] = [bench, target, handle, returned];
  }

  async #result(late: string): Promise<number> {
    const target = this.#target;
    const timeout = timeoutOf(this.#bench.settings);
    const now = (): number => target.clock?.().seconds ?? Infinity;
    try {
      for (const deadline = now() + timeout; now() < deadline;) {
        this.console = await target.read();
        const result = target.calls?.result();
        if (result !== undefined) return result;
      }
    } catch (error) {
      const boot = error instanceof FirmwareEnded ? parseBoots(this.console).at(-1) : undefined;
      const reported = boot && failureIn(boot)?.outcome;
      throw reported ? new Reported(reported) : error;
    }
    throw new FirmwareError(`${late} within ${timeout} s.`);
  }

  async #call(name: string, ...values: number[]): Promise<number> {
    await this.#target.calls?.start(addressOf(this.#bench.firmware, name), values);
    return this.#result(`${name} did not return`);
  }

  async #read(range: Range): Promise<Buffer> {
    return Buffer.from((await this.#target.readMemory?.(range)) ?? []);
  }

  /** Calls a function that returns false when it fails. */
  async #require(name: string, what: string): Promise<void> {
    if (await this.#call(name, this.#handle)) return;
    const words = await this.#read({ address: await this.#call(MODEL_API.error), size: ERROR_BYTES });
    throw new FirmwareError(`${what}: ${words.toString().split("\0", 1).join()}.`);
  }

  async #tensors(name: string, count: number): Promise<Tensor[]> {
    const tensors: Tensor[] = [];
    while (tensors.length < count) {
      await this.#call(name, this.#returned, this.#handle, tensors.length);
      const fields = await this.#read({ address: this.#returned, size: TENSOR_BYTES });
      tensors.push({
        address: fields.readUInt32LE(0),
        size: fields.readUInt32LE(4),
        dtype: fields.readUInt8(8),
      });
    }
    return tensors;
  }

  async load(): Promise<void> {
    await this.#result(`The firmware did not reach ${entryOf(this.#bench.firmware)}`);
    await this.#require(MODEL_API.load, "The model did not load");
  }

  async serve(workload: Workload, ones: () => Buffer[]): Promise<void> {
    const given = workload.inputBytes.length > 0 ? undefined : ones();
    const inputs = await this.#tensors(MODEL_API.input, (given ?? workload.inputBytes).length);
    for (this.inferences = 0; this.inferences < workload.count; this.inferences++) {
      if (workload.unit === "sample") await this.#call(MODEL_API.reset, this.#handle);
      const data = given ?? (await workload.next());
      for (const [index, { address, size }] of inputs.entries()) {
        const bytes = data[index];
        if (bytes?.length !== size)
          throw new FirmwareError(
            `The firmware's input ${index} takes ${size} bytes, not ${bytes?.length ?? 0}.`,
          );
        await this.#target.writeMemory?.(address, bytes);
      }
      await this.#require(MODEL_API.run, "The model did not run");
      // An output's length may depend on the input.
      const outputs = await this.#tensors(MODEL_API.output, workload.outputBytes.length);
      const returned = [];
      for (const { dtype, ...range } of outputs) returned.push({ dtype, data: await this.#read(range) });
      await workload.take(returned);
      this.#bench.setStatus(
        `${groupDigits(this.inferences + 1)} of ${groupDigits(workload.count)} ${workload.unit}s`,
      );
    }
  }
}

async function check(
  bench: Bench,
  target: Target,
  called: CalledModel,
  model: Model,
  set: TestSet | undefined,
): Promise<Outcome> {
  const ones = (): Buffer[] =>
    methodOf(model)
      .inputs.filter(isTensor)
      .map((tensor) => encoderFor(tensor, "An input of ones")(Array<number>(valueCount(tensor)).fill(1)));
  const reference = referenceWorkload(model, bench.settings, true);
  let place = (): string => "";
  try {
    await called.load();
    if (reference.count > 1) place = () => `In step ${called.inferences + 1} of ${reference.count}: `;
    await called.serve(reference, ones);
    // The figures are the reference's, so that they compare between builds.
    const outcome = {
      ...reference.outcome(),
      ...figuresOf(target.timing?.(), model),
      inferences: reference.count,
    };
    if (!set || outcome.verdict !== "pass") return outcome;
    const samples = sampleWorkload(model, set);
    place = () => `In sample ${called.inferences} of the test set: `;
    await called.serve(samples, ones);
    const { accuracy, testSetSha256 } = samples.outcome();
    return { ...outcome, accuracy, testSetSha256, inferences: reference.count + samples.count };
  } catch (error) {
    if (!(error instanceof FirmwareError)) throw error;
    const { message, fault, failedInstruction } =
      error instanceof Reported ? error.outcome : failed(error.message);
    const layer = failedInstruction === undefined ? [] : describeInstruction(model, failedInstruction);
    return { ...failed([place() + message, layer].flat().join("\n")), fault, failedInstruction };
  }
}

/** `start` has all of the firmware's models in their places. */
export function callModel(bench: Bench, start: Start, model: Model): Promise<Outcome> {
  const { firmware, route, journal } = bench;
  const [pair] = matchModels(firmware.descriptor ?? {}, [model]);
  if (pair?.place.address === undefined && pair?.place.sha256 !== model.sha256)
    throw new FirmwareError(
      `The firmware embeds another model than ${model.name}: their SHA-256 digests differ. Build it again with this model.`,
    );
  const handle = addressOf(firmware, `${pair.place.name}_model`);
  const held = heldAtEntry(start);
  return withTestSet(model, bench.settings, (set) =>
    route.run(held, journal, async (target) => {
      if (!target?.calls) throw new UserError("This route cannot call into a firmware.");
      const called = new CalledModel(bench, target, handle, held.calls.stack);
      try {
        return await check(bench, target, called, model, set);
      } finally {
        journal("Console", called.console);
      }
    }),
  );
}
