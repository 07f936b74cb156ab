import { setTimeout as sleep } from "node:timers/promises";
import type { getOctokit } from "@actions/github";
import { messageOf, UserError } from "../../formats/errors.ts";
import { log } from "../log.ts";

export type Api = ReturnType<typeof getOctokit>;

const ATTEMPTS = 4;
const FIRST_PAUSE_SECONDS = 0.5;
const LONGEST_PAUSE_SECONDS = 120;
const REQUEST_SECONDS = 60;
const TRANSFER_SECONDS = 600;

/** What Octokit throws. A request that got no answer has no `response`. */
interface RequestError extends Error {
  status?: number;
  response?: { headers: Record<string, string | undefined> };
}

export class ApiError extends UserError {
  readonly status: number | undefined;
  /** The token lacks a permission. */
  readonly denied: boolean;
  /** Set while another attempt may help: the pause that GitHub asks for, or 0. */
  pauseSeconds: number | undefined;

  constructor(request: string, cause: RequestError) {
    const headers = cause.response?.headers ?? {};
    const status = cause.response && cause.status;
    const limitPause = status === 403 || status === 429 ? rateLimitPause(cause) : undefined;
    // A gateway's error is a whole web page.
    const reason = headers["content-type"]?.includes("html") ? "" : `: ${messageOf(cause).slice(0, 300)}`;
    super(`GitHub ${status ? `answered ${status} to` : "did not answer"} ${request}${reason}.`);
    this.status = status;
    this.denied = status === 403 && limitPause === undefined;
    this.pauseSeconds = limitPause ?? (status === undefined || status >= 500 ? 0 : undefined);
  }
}

function rateLimitPause({ response, message, status }: RequestError): number | undefined {
  const headers = response?.headers ?? {};
  if (headers["retry-after"]) return Number(headers["retry-after"]);
  if (headers["x-ratelimit-remaining"] === "0")
    return Math.max(0, Number(headers["x-ratelimit-reset"]) - Date.now() / 1000);
  return status === 429 || /rate limit/i.test(message) ? 60 : undefined;
}

/**
 * Repeats `work` through rate limits and server faults. The client does this by itself for all but
 * POST, which may take effect and still fail: wrap each POST together with the look-up before it.
 */
export async function retrying<Result>(work: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof ApiError) || error.pauseSeconds === undefined) throw error;
      const pause = Math.max(error.pauseSeconds, FIRST_PAUSE_SECONDS * 2 ** (attempt - 1));
      if (attempt === ATTEMPTS || !(pause <= LONGEST_PAUSE_SECONDS)) {
        error.pauseSeconds = undefined;
        error.message += " Run the job again later.";
        throw error;
      }
      log.info(`${error.message} Trying again in ${Math.ceil(pause)} s.`);
      await sleep(pause * 1000);
    }
  }
}

/** Octokit gives a body that it could not read to the end as an empty one. */
function isCutShort({ status, data }: { status: number; data: unknown }): boolean {
  return status !== 204 && (data === "" || (data instanceof ArrayBuffer && data.byteLength === 0));
}

export async function connect(token: string | undefined): Promise<Api> {
  if (!token) throw new UserError('There is no token for GitHub\'s API. Set "github-token".');
  const api = (await import("@actions/github")).getOctokit(token);
  api.hook.wrap("request", (request, options) => {
    const { method, url } = api.request.endpoint.parse(options);
    const { pathname } = new URL(url);
    const seconds = /\/(zip|assets)\b/.test(pathname) ? TRANSFER_SECONDS : REQUEST_SECONDS;
    const send = async (): Promise<Awaited<ReturnType<typeof request>>> => {
      // Octokit's inner hooks are bound to this very object.
      options.request = { ...options.request, signal: AbortSignal.timeout(seconds * 1000) };
      try {
        const response = await request(options);
        if (isCutShort(response)) throw new Error("the connection was cut");
        return response;
      } catch (error) {
        throw new ApiError(`${method} ${pathname}`, error as RequestError);
      }
    };
    return method === "POST" ? send() : retrying(send);
  });
  return api;
}

export function isDenied(error: unknown): boolean {
  return error instanceof ApiError && error.denied;
}

/** For `catch`: something that another job has just deleted is no fault. */
export function ignoreMissing(error: unknown): undefined {
  if (error instanceof ApiError && error.status === 404) return undefined;
  throw error;
}
