/** The input or the environment is unusable (exit 2). The message names the cause and the fix. */
export class UserError extends Error {}

/** The firmware failed (exit 1): a build, a check or a run. */
export class FirmwareError extends Error {
  /** Markdown for the job summary, and fields for the JSON document. */
  readonly report: { summary?: string; document?: object };

  constructor(message: string, report: FirmwareError["report"] = {}) {
    super(message);
    this.report = report;
  }
}

export const DISK_FULL = 'The disk is full. Free some space; "et-cm33 prune" empties old caches.';

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The operating system's code, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}
