// Feeds a workload through the firmware's mailbox, in batches that fit it. docs/internals/runner.md has the protocol.
import { type Boot, replyBytes } from "../../formats/console-records.ts";
import type { Layout } from "../../formats/descriptor.ts";
import { FirmwareError, UserError } from "../../formats/errors.ts";
import {
  type Call,
  decodeReply,
  encodeBatch,
  messageBytes,
  slotBytes,
  splitReplies,
} from "../../formats/mailbox.ts";
import { formatBytes } from "../../formats/units.ts";
import { stopwatch } from "../../host/progress.ts";
import { RigError, type Route, type Target } from "../../targets/route.ts";
import type { Workload } from "../workloads/workload.ts";

/** Each batch leaves a record in the console, and a trace is small. */
const MAX_BATCHES_IN_MEMORY = 50;
/** Of replies in one start's console, so that it stays short however many samples there are. */
const MAX_PRINTED_BYTES = 128 * 1024;
const MAX_GROWTH = 8;
/** The firmware looks for these to see that a batch is there. */
const MAGIC_BYTES = 4;

export interface Channel {
  mailbox: NonNullable<Layout["mailbox"]>;
  /** Version 1 serves one inference in a start. */
  version: number;
  access: Route["mailbox"];
  model: Uint8Array;
  /** How long a batch of samples should take, well within the time limit. */
  batchSeconds: number;
  onProgress: (answered: number) => void;
}

export class Batches {
  readonly #workload: Workload;
  readonly #channel: Channel;
  readonly #slot: number;
  /** Where the replies are read. Undefined when they are printed. */
  readonly #address: number | undefined;
  /** How many inferences a batch can hold, and a start. */
  readonly #room: { batch: number; start: number };
  #size: number;
  #sent = 0;
  #answered = 0;
  #start = { runId: "", before: 0, batches: 0, recordsRead: 0, hasMore: false, elapsed: stopwatch() };

  constructor(workload: Workload, channel: Channel) {
    const { mailbox, version, access } = channel;
    const [request, reply] = [messageBytes(workload.inputBytes), messageBytes(workload.outputBytes)];
    if (request > mailbox.size) {
      throw new FirmwareError(
        `The inputs need a mailbox of ${formatBytes(request)}, and the firmware's has ${formatBytes(mailbox.size)}. Give it more with "layout".`,
      );
    }
    this.#workload = workload;
    this.#channel = channel;
    this.#slot = slotBytes(request, reply);
    this.#address = mailbox.kind === "memory" && access === "read-write" ? mailbox.address : undefined;
    const fitting = mailbox.kind === "serial" || version < 2 ? 1 : Math.floor(mailbox.size / this.#slot);
    const batch = Math.max(1, fitting);
    const canRefill = version >= 2 && (mailbox.kind === "serial" || access === "read-write");
    const start = canRefill ? Infinity : batch;
    if (workload.unit === "step" && workload.count > start) {
      throw new UserError(
        `The ${workload.count} steps of the reference need a mailbox of ${formatBytes(workload.count * this.#slot)} on this route. Give it more with "layout".`,
      );
    }
    const printable = Math.ceil(MAX_PRINTED_BYTES / reply);
    const isPrinted = workload.unit === "sample" && this.#address === undefined;
    this.#room = { batch, start: isPrinted ? Math.min(start, printable) : start };
    this.#size = workload.unit === "step" ? batch : 1;
  }

  get isDone(): boolean {
    return this.#answered === this.#workload.count;
  }

  /** How many inferences were done before this start. */
  get before(): number {
    return this.#start.before;
  }

  /** The first batch of a start. */
  open(runId: string): Promise<Buffer> {
    this.#start = { ...this.#start, runId, before: this.#sent, batches: 0, recordsRead: 0 };
    return this.#nextBatch();
  }

  async #nextBatch(): Promise<Buffer> {
    const workload = this.#workload;
    const start = this.#start;
    const left = Math.min(workload.count, start.before + this.#room.start) - this.#sent;
    const calls: Call[] = [];
    while (calls.length < Math.min(left, this.#size))
      calls.push({
        inputs: await workload.next(),
        reset: workload.unit === "sample" && this.#sent + calls.length > start.before,
      });
    this.#sent += calls.length;
    const isLong = ++start.batches >= MAX_BATCHES_IN_MEMORY && this.#address !== undefined;
    start.hasMore = calls.length < left && !(isLong && workload.unit === "sample");
    start.elapsed = stopwatch();
    return encodeBatch(calls, this.#slot, {
      runId: start.runId,
      version: this.#channel.version,
      model: this.#channel.model,
      method: workload.method,
      replyOnConsole: this.#address === undefined,
      hasMore: start.hasMore,
    });
  }

  async #replies({ records }: Boot, target: Target, count: number): Promise<Uint8Array[]> {
    if (this.#address === undefined || !target.readMemory) {
      const printed = replyBytes({ records: records.slice(this.#start.recordsRead) });
      this.#start.recordsRead = records.length;
      return splitReplies(printed, count);
    }
    const size = (count - 1) * this.#slot + messageBytes(this.#workload.outputBytes);
    const memory = await target.readMemory({
      address: this.#address,
      size: Math.min(size, this.#channel.mailbox.size),
    });
    return Array.from({ length: count }, (_, index) => memory.subarray(index * this.#slot));
  }

  /** Hands the replies to the batch that is out to the workload. */
  async collect(boot: Boot, target: Target): Promise<void> {
    const count = this.#sent - this.#answered;
    if (this.#workload.unit === "sample") {
      const inTime = Math.ceil((count * this.#channel.batchSeconds) / this.#start.elapsed());
      this.#size = Math.min(inTime, this.#size * MAX_GROWTH, this.#room.batch);
    }
    for (const bytes of await this.#replies(boot, target, count)) {
      const reply = decodeReply(bytes);
      if ("problem" in reply) throw new RigError(`The outputs cannot be read: ${reply.problem}.`);
      if (reply.runId !== this.#start.runId)
        throw new RigError("The outputs in the mailbox are from another run.");
      await this.#workload.take(reply.outputs);
    }
    this.#channel.onProgress((this.#answered = this.#sent));
  }

  /** Sends the next batch if the firmware waits for it, and says whether it did. */
  async refill(boot: Boot, target: Target): Promise<boolean> {
    const served = boot.records.findLast(({ kind }) => kind === "ready")?.fields.served;
    if (!this.#start.hasMore || Number(served) !== this.#sent - this.#start.before) return false;
    await this.collect(boot, target);
    const batch = await this.#nextBatch();
    if (this.#address === undefined) await target.send?.(batch);
    else {
      await target.writeMemory?.(this.#address + MAGIC_BYTES, batch.subarray(MAGIC_BYTES));
      await target.writeMemory?.(this.#address, batch.subarray(0, MAGIC_BYTES));
    }
    return true;
  }
}
