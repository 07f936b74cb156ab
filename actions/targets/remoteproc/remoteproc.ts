import { randomBytes } from "node:crypto";
import { boardPath } from "../../boards/boards.ts";
import { readPort } from "../../firmware/port.ts";
import { FirmwareError, messageOf, UserError } from "../../formats/errors.ts";
import type { Range } from "../../formats/ranges.ts";
import { lastLines } from "../../formats/text.ts";
import { formatAddress } from "../../formats/units.ts";
import { sha256 } from "../../host/hash.ts";
import { log } from "../../host/log.ts";
import { routeData } from "../board-data.ts";
import { describeHolder, waitForBoard } from "../waiting.ts";
import type { Rig } from "../rig.ts";
import { type Journal, type MessageLink, RigError, type Route, type Target } from "../route.ts";
import { openConsole } from "../probe/serial-port.ts";
import type { Start } from "../start.ts";
import { type Ask, BoardRefusal, type Survey, withAgent } from "./agent.ts";
import { kernelArgumentWarning, preflight } from "./preflight.ts";
import { TRACE_ALIGNMENT, traceBufferOf, traceEraser, TraceHistory } from "./trace.ts";

/** Small enough that each request is quick on a slow link, and a whole number of words. */
const CHUNK_BYTES = 256 * 1024;

function chunksOf(size: number): { offset: number; size: number }[] {
  return Array.from({ length: Math.ceil(size / CHUNK_BYTES) }, (_, index) => ({
    offset: index * CHUNK_BYTES,
    size: Math.min(CHUNK_BYTES, size - index * CHUNK_BYTES),
  }));
}

function base64Of(data: Uint8Array, { offset, size }: { offset: number; size: number }): string {
  return Buffer.from(data.subarray(offset, offset + size)).toString("base64");
}

function kernelMessages(ask: Ask): Promise<string> {
  return ask("kernel_messages", "reading the kernel's messages");
}

async function stopCore(ask: Ask): Promise<void> {
  const state = await ask("stop", "stopping the core");
  if (state !== "offline")
    throw new RigError(`The core does not stop: it is still ${state}. Reboot the board.`);
}

/** Returns the file's name. It is new each time, so no file earlier in the kernel's search path hides it. */
async function upload(ask: Ask, elf: Uint8Array): Promise<string> {
  const name = `et-cm33-${randomBytes(6).toString("hex")}.upload`;
  const doing = "uploading the firmware";
  try {
    for (const chunk of chunksOf(elf.length))
      await ask("upload", doing, { name, offset: chunk.offset, data: base64Of(elf, chunk) });
  } catch (error) {
    if (!(error instanceof BoardRefusal && ["EROFS", "ENOSPC"].includes(error.code))) throw error;
    throw new UserError(
      `${error.message} Make room in /lib/firmware, or name a writable folder in /sys/module/firmware_class/parameters/path.`,
    );
  }
  if ((await ask("file_digest", doing, { name })) !== sha256(elf))
    throw new RigError(
      "The firmware on the board differs from what was uploaded. Check the board's storage.",
    );
  return name;
}

async function writeMemory(ask: Ask, { name, address, data }: Start["writes"][number]): Promise<void> {
  for (const chunk of chunksOf(data.length))
    await ask("write_memory", `writing the ${name}`, {
      address: address + chunk.offset,
      data: base64Of(data, chunk),
    });
}

async function writeAndVerify(
  ask: Ask,
  { name, address, data }: Start["writes"][number],
  isPreloaded: boolean,
): Promise<void> {
  if (!isPreloaded) await writeMemory(ask, { name, address, data });
  if (
    (await ask("memory_digest", `reading the ${name} back`, { address, size: data.length })) === sha256(data)
  )
    return;
  throw new RigError(
    isPreloaded
      ? `The memory at ${formatAddress(address)} does not hold this model. Have U-Boot load it there, or remove "model-preloaded".`
      : `The ${name} read back from ${formatAddress(address)} differs from what was written. Check that the board has memory there, and that nothing else uses it.`,
  );
}

async function startCore(ask: Ask, name: string, journal: Journal): Promise<void> {
  const selected = await ask("select", "naming the firmware", { name });
  if (selected !== name)
    throw new RigError(`Another program took the core: its firmware is now ${selected}.`);
  try {
    await ask("start", "starting the core");
  } catch (error) {
    if (!(error instanceof BoardRefusal)) throw error;
    const messages = await kernelMessages(ask);
    journal("Kernel", messages);
    const said = lastLines(messages, 6);
    if (error.code === "EINVAL") throw new FirmwareError(`The kernel refused the ELF:\n${said}`);
    throw new RigError(`${error.message}\n${said}`);
  }
}

/** Opening /dev/ethosu0 boots NXP's firmware, so the core can change hands at any time. */
async function poll(ask: Ask, name: string): Promise<Buffer | null> {
  const { state, firmware, trace } = await ask("poll", "the firmware ran");
  if (firmware !== name)
    throw new RigError(
      `Another program took the core: its firmware is now ${firmware}. Stop whatever uses the NPU from Linux.`,
    );
  if (state !== "running")
    throw new RigError(`The core was running, and is now ${state}. Check what else controls it.`);
  return trace;
}

async function readTrace(ask: Ask, name: string): Promise<Buffer> {
  const trace = await poll(ask, name);
  if (trace === null)
    throw new RigError("The core runs, but its trace0 does not exist. Check that debugfs is mounted.");
  if (trace.toString().startsWith("Trace trace0 not available"))
    throw new FirmwareError(
      "The kernel cannot reach the trace buffer. Put it in TCM, and check its address in the resource table.",
    );
  return trace;
}

async function eraseTrace(ask: Ask, trial: Start, trace: Range, journal: Journal): Promise<void> {
  const name = await upload(ask, traceEraser(trial.elf, trace));
  await startCore(ask, name, journal);
  if ((await readTrace(ask, name)).length > 0)
    throw new RigError("The trace still holds an earlier run's text after it was erased. Reboot the board.");
  await stopCore(ask);
  journal("Erasing the trace", await kernelMessages(ask));
}

async function readMemory(ask: Ask, { address, size }: Range): Promise<Buffer> {
  const parts: Buffer[] = [];
  for (const chunk of chunksOf(size))
    parts.push(
      await ask("read_memory", "reading the outputs", { address: address + chunk.offset, size: chunk.size }),
    );
  return Buffer.concat(parts);
}

function traceTarget(ask: Ask, name: string, trace: Range, mayBeStale: boolean): Target {
  const history = new TraceHistory();
  return {
    read: async () => history.add(await readTrace(ask, name)),
    loss: () => history.loss(trace.size),
    silenceHint: "It died before its first line; the kernel's messages are in run.log.",
    mayBeStale,
  };
}

/** Before the start, since the kernel drops the messages of a channel that has no driver. */
async function prepareMessages(ask: Ask): Promise<MessageLink> {
  if (!(await ask("load_message_driver", "loading rpmsg_char")))
    throw new UserError(
      "The board's kernel has no rpmsg_char, which carries the app's messages. Enable CONFIG_RPMSG_CHAR.",
    );
  return {
    isOpen: () => ask("open_messages", "opening the app's channel"),
    send: (message) =>
      ask("send_message", "sending a message", { data: Buffer.from(message).toString("base64") }),
    receive: () => ask("receive_messages", "reading the app's messages"),
  };
}

/** The verdict stands even if the board is lost now. The trace goes with the stop, and is saved by then. */
async function finish(ask: Ask, journal: Journal, leaveRunning: boolean): Promise<void> {
  try {
    journal("Kernel", await kernelMessages(ask));
    const state = await ask("finish", "stopping the core", { leave_running: leaveRunning });
    if (state !== null && state !== "offline") log.warning(`The core is still ${state} after the run.`);
  } catch (error) {
    if (!(error instanceof RigError)) throw error;
    journal("Cleaning up", messageOf(error));
  }
}

export function remoteprocRoute(rig: Rig): Route {
  const stock = boardPath(rig.board, "firmware.json") === undefined ? undefined : readPort(rig.board).stock;
  const data = { ...routeData(rig.board, "remoteproc"), stock };
  const surveyBoard = async (ask: Ask): Promise<Survey> => {
    const survey = await ask("survey", "looking at it", {
      core: data.core,
      compatible: data.compatible,
      npu_device: data.npuDevice,
    });
    const warning = survey.state === null ? undefined : kernelArgumentWarning(survey, data);
    if (warning !== undefined) log.warning(warning);
    return survey;
  };
  return {
    mailbox: "read-write",
    examine: (needs, journal) =>
      withAgent(rig, async (ask) => {
        const survey = await surveyBoard(ask);
        const facts = journal ? await ask("describe", "looking at it") : {};
        for (const [title, text] of Object.entries(facts)) journal?.(title, text);
        return preflight(survey, data, needs);
      }),
    run: (trial, journal, watch) =>
      withAgent(rig, async (ask) => {
        const checks = preflight(await surveyBoard(ask), data, trial);
        journal("Board", checks.map(({ name, detail }) => `${name}: ${detail}`).join("\n"));
        const problems = checks.filter(({ ok }) => !ok).map(({ detail }) => detail);
        if (problems.length > 0)
          throw new UserError(
            `The board is not ready, and nothing was written to it.\n${problems.join("\n")}`,
          );
        // The lock on the runner cannot see jobs on other machines, or the last moments of a killed one.
        await waitForBoard(async () => {
          const holder = await ask("claim", "claiming it", { holder: describeHolder() });
          return holder === null ? {} : `${rig.name} is held by ${holder}`;
        }, rig.lockTimeout);

        const trace = traceBufferOf(trial.elf);
        if (trace && trace.address % TRACE_ALIGNMENT !== 0)
          log.warning(
            `The trace buffer at ${formatAddress(trace.address)} can crash the kernel that reads it. Align it to ${TRACE_ALIGNMENT} bytes.`,
          );
        const needsUart = !trace || trial.exchange?.serialRequest !== undefined;
        const uart = needsUart ? await openConsole(rig) : undefined;
        let leaveRunning = false;
        try {
          const messages = trial.descriptor?.layout.rings && (await prepareMessages(ask));
          await stopCore(ask);
          if (trace && !trial.exchange) await eraseTrace(ask, trial, trace, journal);
          const name = await upload(ask, trial.elf.bytes);
          for (const write of trial.writes)
            await writeAndVerify(ask, write, write.name === "model" && rig.modelPreloaded === true);
          await uart?.drain();
          await startCore(ask, name, journal);
          await poll(ask, name);
          const source = uart
            ? { ...uart.target, read: async () => poll(ask, name).then(() => uart.target.read()) }
            : trace && traceTarget(ask, name, trace, trial.exchange !== undefined);
          const result = await watch(
            source && {
              ...source,
              messages,
              readMemory: (range) => readMemory(ask, range),
              writeMemory: (address, bytes) => writeMemory(ask, { name: "mailbox", address, data: bytes }),
            },
          );
          leaveRunning = result.verdict === "flashed";
          return result;
        } finally {
          uart?.close();
          await finish(ask, journal, leaveRunning);
        }
      }),
  };
}
