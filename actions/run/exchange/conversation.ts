// Takes an app through the steps of "messages".
import { MAX_MESSAGE_BYTES } from "../../formats/console-messages.ts";
import type { Elf } from "../../formats/elf.ts";
import { UserError } from "../../formats/errors.ts";
import type { Range } from "../../formats/ranges.ts";
import { displayPath, readUserFile } from "../../host/files.ts";
import type { HexReply, MessageStep } from "../../settings/messages.ts";
import type { Pattern } from "../../settings/patterns.ts";
import { rpmsgDevicesOf } from "../../targets/emulator/rpmsg.ts";
import type { MessageLink, Target } from "../../targets/route.ts";
import type { Matcher } from "../matcher.ts";
import { type Frame, frameOf } from "./frames.ts";

const MAX_FILE_BYTES = 16 * 1024 * 1024;
const SHOWN_REPLIES = 3;

export type Turn =
  { message: Uint8Array; what: string } | { frame: Frame } | { reply: Pattern } | { hexReply: HexReply };

function piecesOf(file: string): Turn[] {
  const content = readUserFile(file, "file to send", MAX_FILE_BYTES);
  if (content.length === 0)
    throw new UserError(`${displayPath(file)} is empty, so there is nothing to send.`);
  const count = Math.ceil(content.length / MAX_MESSAGE_BYTES);
  return Array.from({ length: count }, (_, index) => ({
    message: content.subarray(index * MAX_MESSAGE_BYTES, (index + 1) * MAX_MESSAGE_BYTES),
    what: `message ${index + 1} of ${count} from ${displayPath(file)}`,
  }));
}

/** For firmware that is not an app of ours, and so has no other way to take messages. */
export function checkHasRpmsg(elf: Elf): void {
  if (rpmsgDevicesOf(elf).devices.length === 0)
    throw new UserError(
      '"messages" needs an app that uses et-cm33\'s message API, or firmware whose resource table has an RPMsg device. Build an app with "app".',
    );
}

/** Reads the files, so that a missing one is refused before the firmware is loaded. */
export function turnsOf(steps: readonly MessageStep[], frames?: Range): Turn[] {
  if (steps.slice(-1).some((step) => "frame" in step))
    throw new UserError('"fill" is the last step, so nothing tells the app of it. Follow it with "send".');
  return steps.flatMap((step) => {
    if ("file" in step) return piecesOf(step.file);
    if ("frame" in step) return { frame: frameOf(step, frames) };
    if (!("text" in step)) return step;
    return { message: step.data ?? Buffer.from(step.text), what: `the message "${step.text}"` };
  });
}

function fits(reply: Buffer, { bytes }: HexReply): boolean {
  return reply.length === bytes.length && bytes.every((byte, at) => byte === undefined || byte === reply[at]);
}

const hexOf = (bytes: Buffer): string =>
  bytes
    .toString("hex")
    .toUpperCase()
    .replace(/..(?=.)/g, "$& ");

export class Conversation {
  /** All that the app has sent, as text. */
  readonly replies: string[] = [];
  readonly #rawReplies: Buffer[] = [];
  readonly #turns: readonly Turn[];
  readonly #link: MessageLink;
  readonly #memory: Pick<Target, "writeMemory">;
  #done = 0;
  /** Replies before this one have been matched or passed over. */
  #unread = 0;
  #isOpen = false;

  constructor(turns: readonly Turn[], link: MessageLink, memory: Pick<Target, "writeMemory">) {
    this.#turns = turns;
    this.#link = link;
    this.#memory = memory;
  }

  async #receive(): Promise<void> {
    for (const received of await this.#link.receive()) {
      const reply = Buffer.from(received);
      this.#rawReplies.push(reply);
      // C code often sends a string with its terminator, or with a newline for `cat`.
      this.replies.push(reply.toString().replace(/[\0\r\n]+$/, ""));
    }
  }

  async #take(turn: Turn, matcher: Matcher): Promise<boolean> {
    if ("frame" in turn) {
      await this.#memory.writeMemory?.(turn.frame.address, turn.frame.data);
      return true;
    }
    if ("message" in turn)
      return (this.#isOpen ||= await this.#link.isOpen()) && this.#link.send(turn.message);
    const found =
      "reply" in turn
        ? await matcher.find(turn.reply, this.replies.slice(this.#unread))
        : this.#rawReplies.slice(this.#unread).findIndex((reply) => fits(reply, turn.hexReply));
    this.#unread += found + 1;
    return found >= 0;
  }

  /** Goes as far as the app lets it now, and says whether anything happened. */
  async advance(matcher: Matcher): Promise<boolean> {
    const before = this.#done + this.replies.length;
    await this.#receive();
    for (let turn; (turn = this.#turns[this.#done]) && (await this.#take(turn, matcher));) this.#done++;
    return this.#done + this.replies.length > before;
  }

  /** What is still to happen. Undefined when all has. */
  get pending(): string | undefined {
    const turn = this.#turns[this.#done];
    if (!turn) return undefined;
    if ("frame" in turn) return "The frames were not filled.";
    if ("message" in turn)
      return `The app did not take ${turn.what}.${this.#isOpen ? "" : " It never began to receive messages."}`;
    const shown = Math.max(this.#unread, this.replies.length - SHOWN_REPLIES);
    const [{ source }, others] =
      "reply" in turn
        ? [turn.reply, this.replies.slice(shown)]
        : [turn.hexReply, this.#rawReplies.slice(shown).map(hexOf)];
    const said = others.map((reply) => JSON.stringify(reply.slice(0, 100))).join(", ");
    return `The app did not reply "${source}". ${said ? `Its last replies were ${said}.` : "It sent nothing."}`;
  }
}
