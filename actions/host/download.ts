import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import type { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { HttpClient } from "@actions/http-client";
import { codeOf, messageOf, UserError } from "../formats/errors.ts";
import { formatRoundedBytes } from "../formats/units.ts";
import { remove } from "./files.ts";
import { log } from "./log.ts";
import { stallSeconds } from "./network.ts";
import { withProgress } from "./progress.ts";

export interface Download {
  label: string;
  /** URLs or paths, in order of preference. */
  urls: readonly string[];
  sha256: string;
  file: string;
}

const ROUNDS = 3;

/** An answer that asking again will not change. */
class Refusal extends Error {}

async function open(address: string, client: HttpClient): Promise<{ body: Readable; length?: number }> {
  if (path.isAbsolute(address) || address.startsWith("file:")) {
    const file = path.isAbsolute(address) ? address : fileURLToPath(address);
    if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Refusal("there is no such file");
    return { body: fs.createReadStream(file) };
  }
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address))
    throw new Refusal("this is not an http(s) URL or a path");
  const { username, password } = new URL(address);
  const credentials = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  const { message } = await client.get(address, username ? { authorization: `Basic ${credentials}` } : {});
  const status = message.statusCode ?? 0;
  if (status !== 200) {
    message.destroy();
    const mayPass = status >= 500 || status === 408 || status === 429;
    throw new (mayPass ? Error : Refusal)(`the server answered ${status} ${message.statusMessage ?? ""}`);
  }
  message.setTimeout(stallSeconds() * 1000, () => message.destroy(new Error("timeout")));
  return { body: message, length: Number(message.headers["content-length"]) || undefined };
}

async function fetchOnce(
  address: string,
  request: Download,
  setStatus: (status: string) => void,
): Promise<void> {
  const client = new HttpClient("et-cm33", [], { socketTimeout: stallSeconds() * 1000 });
  const hash = createHash("sha256");
  let received = 0;
  try {
    const { body, length } = await open(address, client);
    const inspect = async function* (chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
      for await (const chunk of chunks) {
        if (received === 0 && /^\s*<(!doctype|html|head|\?xml)/i.test(chunk.toString("utf8", 0, 256))) {
          throw new Refusal("the server sent a web page, not the archive (a login, a proxy or a bot check)");
        }
        hash.update(chunk);
        received += chunk.length;
        setStatus(formatRoundedBytes(received) + (length ? ` of ${formatRoundedBytes(length)}` : ""));
        yield chunk;
      }
    };
    await pipeline(body, inspect, fs.createWriteStream(request.file));
  } catch (error) {
    if (/timeout/i.test(messageOf(error)))
      throw new Error(`the server sent nothing for ${stallSeconds()} s`, { cause: error });
    if (codeOf(error) === "ECONNRESET")
      throw new Error(`the download was cut after ${formatRoundedBytes(received)}`, { cause: error });
    throw error;
  } finally {
    client.dispose();
  }
  const digest = hash.digest("hex");
  if (digest !== request.sha256) {
    throw new Refusal(
      `the SHA-256 of its ${formatRoundedBytes(received)} is ${digest}, and ${request.sha256} was expected`,
    );
  }
}

/** Tries each address in turn, then again those whose fault may pass. Only verified bytes are left in `file`. */
export function download(request: Download): Promise<void> {
  return withProgress(`Downloading ${request.label}`, async (setStatus) => {
    const faults = new Map<string, string>();
    const candidates = new Set(request.urls);
    for (let round = 0; round < ROUNDS && candidates.size > 0; round++) {
      await sleep(round ** 2 * 1000);
      for (const address of candidates) {
        try {
          await fetchOnce(address, request, setStatus);
          return;
        } catch (error) {
          remove(request.file);
          // Our own disk failed, and another address will not help.
          if (["ENOSPC", "EDQUOT", "EROFS"].includes(codeOf(error) ?? "")) throw error;
          if (error instanceof Refusal) candidates.delete(address);
          faults.set(address, messageOf(error) || (codeOf(error) ?? "no answer"));
          log.info(`${address}: ${faults.get(address) ?? ""}`);
        }
      }
    }
    const list = [...faults].map(([address, fault]) => `  ${address}: ${fault}`).join("\n");
    throw new UserError(
      `Cannot download ${request.label}, and nothing was installed.\n${list}\nCheck the address, the digest and the network, or name a mirror.`,
    );
  });
}
