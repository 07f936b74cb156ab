// The tasks of an RTOS, from the calls that create them.
import type { CallSite, Code } from "./code.ts";
import type { Image } from "./image.ts";
import { constantOf, functionsOf, type Value } from "./values.ts";

const LONGEST_NAME = 64;

interface Kernel {
  /** A symbol that shows that it is linked, even if the optimiser has dissolved its functions. */
  sign: RegExp;
  creator: RegExp;
  /** Which arguments these are. */
  entry: number;
  name?: number;
  size: number;
  bytesPerUnit: number;
  /** What a context switch puts on a task's stack beside the core's frame, where that is known. */
  context?: { core: number; float: number };
}

const KERNELS: Kernel[] = [
  {
    sign: /^pxCurrentTCB/,
    creator: /^xTaskCreate(Static)?$/,
    ...{ entry: 0, name: 1, size: 2, bytesPerUnit: 4 },
    // Up to eleven registers, and eight bytes that aligning the top may cost.
    context: { core: 52, float: 64 },
  },
  {
    sign: /^_tx_thread_current_ptr$/,
    creator: /^_tx_thread_create$/,
    entry: 2,
    name: 1,
    size: 5,
    bytesPerUnit: 1,
  },
  { sign: /^z_thread_entry$/, creator: /^z_setup_new_thread$/, entry: 3, size: 2, bytesPerUnit: 1 },
];
/** Kernels whose tasks are not followed at all. */
const OTHER_SIGNS =
  /^(osRtxInfo|OSTCBCur(Ptr)?|rt_thread_create|OS_Global|chSchDoPreemption|sched_threads|g_readytorun|os_tsk)$/;

export interface Task {
  name: string | undefined;
  /** Undefined when it is not a constant. */
  entry: number | undefined;
  size: number | undefined;
  context: Kernel["context"];
  /** Where it is created. */
  at: number;
}

function textAt(image: Image, value: Value): string | undefined {
  const start = constantOf(value);
  if (!start) return undefined;
  const bytes: number[] = [];
  for (let byte; bytes.length < LONGEST_NAME && (byte = image.read(start + bytes.length, 1));)
    bytes.push(byte);
  // One word, as a run reports it and a budget names it.
  return String.fromCharCode(...bytes).replace(/[^A-Za-z\d-]/g, "_") || undefined;
}

/** FreeRTOS's timer task gets its static stack through a pointer. */
function ownStackOf(entry: number | undefined, image: Image): number | undefined {
  if (!entry || !image.isNamed(entry, /^prvTimerTask$/)) return undefined;
  return image.objects.find(({ name }) => /^uxTimerTaskStack($|\.)/.test(name))?.size;
}

function tasksAt({ at, arguments: values }: CallSite, kernel: Kernel, image: Image): Task[] {
  const units = constantOf(values[kernel.size]);
  const name = kernel.name === undefined ? undefined : textAt(image, values[kernel.name]);
  const size = units ? units * kernel.bytesPerUnit : undefined;
  const entries = functionsOf(values[kernel.entry], image) ?? [undefined];
  return entries.map((entry) => ({
    name: name ?? (entry && image.isNamed(entry, /^prvIdleTask$/) ? "IDLE" : undefined),
    entry,
    size: size ?? ownStackOf(entry, image),
    context: kernel.context,
    at,
  }));
}

export function findTasks(code: Code): Task[] {
  const { image } = code;
  const unknown = (at: number): Task => ({
    name: undefined,
    entry: undefined,
    size: undefined,
    context: undefined,
    at,
  });
  const signOf = (pattern: RegExp): number | undefined =>
    image.elf.symbols.find(({ name, defined }) => defined && pattern.test(name))?.address;
  const tasks = KERNELS.flatMap((kernel) => {
    const sign = signOf(kernel.sign);
    if (sign === undefined) return [];
    const sites = image
      .functionsNamed(kernel.creator)
      .flatMap((address) => code.callsTo(address, kernel.entry));
    const found = sites.flatMap((site) => tasksAt(site, kernel, image));
    // Link-time optimisation may have inlined some of the calls.
    const mayBeMore =
      found.length === 0 ||
      !kernel.context ||
      image.functionsNamed(/^(xTask|prv).*\.lto_priv\.|^xTaskCreate(Restricted|\w*\.)/).length > 0;
    return mayBeMore ? [...found, unknown(sign)] : found;
  });
  const other = signOf(OTHER_SIGNS);
  return other === undefined ? tasks : [...tasks, unknown(other)];
}
