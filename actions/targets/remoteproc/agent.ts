// The host's side of python/board/remoteproc_agent.py.
import fs from "node:fs";
import { createInterface } from "node:readline";
import * as z from "zod";
import { UserError } from "../../formats/errors.ts";
import { lastLines } from "../../formats/text.ts";
import { productPath } from "../../host/product.ts";
import { collect, startTethered, type Tethered } from "../../host/tethered.ts";
import type { Rig } from "../rig.ts";
import { RigError } from "../route.ts";
import { connectionError, withSsh } from "./ssh.ts";

const REPLY_PREFIX = "@et-cm33 ";
/** Longer than the agent gives itself for one request. */
const REPLY_SECONDS = 100;
const SSH_FAILED = 255;

const bytes = z.string().transform((text) => Buffer.from(text, "base64"));
const RESULTS = {
  survey: z.object({
    cores: z.array(z.string()),
    /** The name of the one that was asked for. */
    core: z.string().nullish(),
    state: z.string().nullable(),
    stateRefusal: z.string().nullable(),
    memoryRefusal: z.string().nullable(),
    hasDebugfs: z.boolean(),
    hasNpuDevice: z.boolean(),
    commandLine: z.string(),
    iomem: z.string(),
    reserved: z.array(
      z.object({
        name: z.string(),
        address: z.number(),
        size: z.number(),
        noMap: z.boolean(),
        isDefaultPool: z.boolean(),
        /** Who has it, if that is neither the core nor its NPU. */
        owner: z.string().nullish(),
      }),
    ),
    /** Of an address and a size in /reserved-memory. Null when the tree has no such node. */
    cells: z.tuple([z.int().positive(), z.int().positive()]).nullable(),
  }),
  describe: z.record(z.string(), z.string()),
  claim: z.string().nullable(),
  stop: z.string(),
  upload: z.null(),
  file_digest: z.string(),
  write_memory: z.null(),
  read_memory: bytes,
  memory_digest: z.string(),
  select: z.string(),
  start: z.null(),
  poll: z.object({ trace: bytes.nullable(), state: z.string(), firmware: z.string() }),
  load_message_driver: z.boolean(),
  open_messages: z.boolean(),
  send_message: z.boolean(),
  receive_messages: z.array(bytes),
  kernel_messages: z.string(),
  finish: z.string().nullable(),
};
const replySchema = z.union([
  z.object({ code: z.string(), error: z.string() }),
  z.object({ result: z.unknown() }),
]);

type Results = { [Request in keyof typeof RESULTS]: z.output<(typeof RESULTS)[Request]> };
export type Survey = Results["survey"];

/** Sends one request. `doing` completes "while ...", for messages. */
export type Ask = <Request extends keyof Results>(
  request: Request,
  doing: string,
  fields?: Record<string, string | number | boolean | undefined>,
) => Promise<Results[Request]>;

/** A system call on the board failed. */
export class BoardRefusal extends RigError {
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

function startError({ boardHost }: Rig, exitCode: number, messages: string): UserError {
  if (typeof boardHost === "object" && exitCode === SSH_FAILED) return connectionError(messages, boardHost);
  const said = lastLines(messages, 4);
  if (/python3: (command )?not found|ModuleNotFoundError|SyntaxError/.test(messages))
    return new UserError(
      `The board needs python3, 3.7 or later, with its standard library. In Yocto, add python3-modules to the image.\n${said}`,
    );
  if (messages.includes("sudo"))
    return new UserError(
      `sudo failed on the board. Let the user run python3 with no password, or log in as root.\n${said}`,
    );
  return new RigError(`The board's shell ended at once, with ${exitCode}.\n${said}`);
}

function parseReply(line: string): z.output<typeof replySchema> | undefined {
  try {
    return replySchema.parse(JSON.parse(line.slice(REPLY_PREFIX.length)));
  } catch {
    return undefined;
  }
}

function talkTo(child: Tethered, rig: Rig): Ask {
  const messages = collect(child.stderr);
  let hasAnswered = false;
  let hasEnded = false;
  let deliver: ((line: string | undefined) => void) | undefined;
  createInterface({ input: child.stdout }).on("line", (line) => {
    if (line.startsWith(REPLY_PREFIX)) deliver?.(line);
  });
  void child.exited.then(() => {
    hasEnded = true;
    deliver?.(undefined);
  });

  return async (request, doing, fields) => {
    rig.place?.lost.throwIfAborted();
    const timer = setTimeout(() => void child.kill(), REPLY_SECONDS * 1000);
    const line = await new Promise<string | undefined>((resolve) => {
      deliver = resolve;
      if (hasEnded) resolve(undefined);
      else child.stdin.write(`${JSON.stringify({ do: request, ...fields })}\n`);
    });
    clearTimeout(timer);
    if (line === undefined && !hasAnswered) throw startError(rig, await child.exited, messages());
    if (line === undefined)
      throw new RigError(
        `The link to the board was lost while ${doing}.\n${lastLines(messages(), 4)}`.trimEnd(),
      );
    hasAnswered = true;
    const reply = parseReply(line);
    if (reply && "error" in reply)
      throw new BoardRefusal(reply.code, `The board failed while ${doing}: ${reply.error}.`);
    const result = RESULTS[request].safeParse(reply?.result);
    if (!result.success) throw new RigError(`The board's answer was unreadable while ${doing}.`);
    return result.data as Results[typeof request];
  };
}

/** Starts the agent on the board. Nothing is installed there: it arrives on stdin. */
export async function withAgent<Result>(rig: Rig, work: (ask: Ask) => Promise<Result>): Promise<Result> {
  const { boardHost, board } = rig;
  if (boardHost === undefined) {
    throw new UserError(
      `No ${board.id} board is attached. Set "board-host" to root@<its address>, or to "local" on the board itself; or list it in the inventory (docs/guide/hardware.md).`,
    );
  }
  const source = fs.readFileSync(productPath("python", "board", "remoteproc_agent.py"));
  const python = ["python3", "-I", "-c", `import sys; exec(sys.stdin.buffer.read(${source.length}))`];
  const command = rig.boardSudo ? ["sudo", "-n", ...python] : python;
  const use = (child: Tethered): Promise<Result> => {
    child.stdin.write(source);
    return work(talkTo(child, rig));
  };
  if (boardHost !== "local") return withSsh(rig, boardHost, command, use);
  // Under sudo the agent is out of this user's reach, and ends when its input does.
  const child = startTethered("env", command);
  try {
    return await use(child);
  } finally {
    child.stdin.end();
    await child.kill();
  }
}
