// An app reports its stacks only when it says something. An emulator can look at them as the run ends.
import type { Elf } from "../formats/elf.ts";
import type { Range } from "../formats/ranges.ts";
import type { MemoryUse } from "../report/run/outcome.ts";
import type { Target } from "../targets/route.ts";

/** TaskStack in firmware/freertos/stacks.cpp. */
const TASK = { bytes: 32, bottom: 0, size: 4, used: 8, name: 16 };
const TASK_PAINT = 0xa5a5a5a5;
/** In firmware/runner/core/cortex_m.cpp. */
const MAIN_PAINT = 0xc5c5a3a3;

type Read = (range: Range) => Promise<Buffer>;

async function usedOf(read: Read, stack: Range, paint: number): Promise<number> {
  const bytes = await read(stack);
  let free = 0;
  while (free + 4 <= bytes.length && bytes.readUInt32LE(free) === paint) free += 4;
  return stack.size - free;
}

async function taskStacks(read: Read, table: Buffer): Promise<MemoryUse[]> {
  const uses: MemoryUse[] = [];
  const names: string[] = [];
  for (let at = 0; at < table.length; at += TASK.bytes) {
    const task = table.subarray(at, at + TASK.bytes);
    const [address, size] = [task.readUInt32LE(TASK.bottom), task.readUInt32LE(TASK.size)];
    if (size === 0) break;
    const name = task.toString("latin1", TASK.name).split("\0", 1).join();
    names.push(name);
    const count = names.filter((other) => other === name).length;
    const now = address === 0 ? 0 : await usedOf(read, { address, size }, TASK_PAINT);
    const used = Math.max(now, task.readUInt32LE(TASK.used));
    uses.push({ name: `stack:${name}${count > 1 ? `-${count}` : ""}`, used, size });
  }
  return uses;
}

/** `reported`, with each stack as it is now. */
export async function withLatestStacks(
  reported: readonly MemoryUse[],
  elf: Elf,
  target: Target,
): Promise<MemoryUse[]> {
  const read: Read = async (range) => Buffer.from((await target.readMemory?.(range)) ?? []);
  const [limit, top, table] = ["__StackLimit", "__StackTop", "et_cm33_task_stacks"].map((name) =>
    elf.symbol(name),
  );
  const main = limit && top && { address: limit.address, size: top.address - limit.address };
  const latest = [
    ...(main ? [{ name: "stack", used: await usedOf(read, main, MAIN_PAINT), size: main.size }] : []),
    ...(table ? await taskStacks(read, await read(table)) : []),
  ];
  return [...new Map([...reported, ...latest].map((use) => [use.name, use])).values()];
}
