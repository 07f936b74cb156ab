// A regular expression can backtrack for ever. In a thread of its own, it blocks neither the clock nor a signal.
import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { UserError } from "../formats/errors.ts";
import type { Pattern } from "../settings/patterns.ts";

const SEARCHER = `
const { parentPort } = require("node:worker_threads");
let lines = [];
parentPort.on("message", (message) => {
  if (Array.isArray(message)) lines = message;
  else parentPort.postMessage(lines.findIndex((line) => message.test(line)));
});
parentPort.postMessage("started");
`;

export class Matcher {
  readonly #secondsLeft: () => number;
  #worker: Worker | undefined;
  #sentLines: readonly string[] | undefined;

  constructor(secondsLeft: () => number) {
    this.#secondsLeft = secondsLeft;
  }

  /** The index of the first line that matches, or -1. */
  async find({ source, expression }: Pattern, lines: readonly string[]): Promise<number> {
    if (!expression) return lines.findIndex((line) => line.includes(source));
    if (!this.#worker) await once((this.#worker = new Worker(SEARCHER, { eval: true })), "message");
    if (lines !== this.#sentLines) this.#worker.postMessage((this.#sentLines = lines));
    this.#worker.postMessage(expression);
    const signal = AbortSignal.timeout(Math.ceil(this.#secondsLeft() * 1000));
    try {
      const [index] = (await once(this.#worker, "message", { signal })) as [number];
      return index;
    } catch {
      throw new UserError(
        `The pattern ${source} did not finish matching within "timeout". Simplify it: a repeat inside a repeat, as in (a+)+, can take for ever.`,
      );
    }
  }

  close(): void {
    void this.#worker?.terminate();
  }
}
