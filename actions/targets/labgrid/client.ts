// The host's side of python/et_cm33_lab, which speaks to labgrid through its own library.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { UserError } from "../../formats/errors.ts";
import { lastLines } from "../../formats/text.ts";
import { log, redact } from "../../host/log.ts";
import { startSurvivor } from "../../host/process.ts";
import { productPath } from "../../host/product.ts";
import { providePythonEnvironment, type PythonSettings } from "../../host/python.ts";
import { collect } from "../../host/tethered.ts";
import { BoardAbsent, RigError } from "../route.ts";
import { lockFolder } from "../waiting.ts";

const RELEASE_MS = 30_000;
/** GitHub gives a cancelled step 7.5 s, and may then remove its container. */
const CANCELLED_RELEASE_MS = 6000;

const RESULTS = {
  take: z.union([z.object({ waiting: z.string() }), z.object({ place: z.string() })]),
  power_on: z.object({ hasPower: z.boolean(), isStarting: z.boolean() }),
  power_cycle: z.null(),
  ssh: z.object({ user: z.string(), host: z.string(), port: z.int(), proxy: z.string().array().nullable() }),
  probe: z.object({
    serial: z.string(),
    exporter: z.object({ name: z.string(), shell: z.string().array() }).nullable(),
  }),
  find_console: z.string().nullable(),
  open_console: z.string(),
  close_console: z.null(),
};
const lineSchema = z.union([
  z.object({ lost: z.string() }),
  z.object({ kind: z.enum(["refusal", "absent", "fault"]), error: z.string() }),
  z.object({ result: z.unknown() }),
]);

type Reply = Exclude<z.output<typeof lineSchema>, { lost: string }>;
type Results = { [Request in keyof typeof RESULTS]: z.output<(typeof RESULTS)[Request]> };

export interface LabClient {
  /** Who this job is to the coordinator. */
  user: string;
  /** Its reason is the error. */
  lost: AbortSignal;
  /** `doing` completes "while ...", for messages. */
  ask: <Request extends keyof Results>(
    request: Request,
    doing: string,
    fields?: Record<string, unknown>,
  ) => Promise<Results[Request]>;
  /** Gives up the place, or the turn in its queue. */
  release(): Promise<void>;
}

async function labgridPython(settings: PythonSettings): Promise<string> {
  const ready = process.env.ET_CM33_LABGRID_PYTHON;
  if (ready) return ready;
  const pins = fs
    .readFileSync(productPath("python", "et_cm33_lab", "requirements.txt"), "utf8")
    .match(/^\w.*/gm);
  const installs = [["--no-deps", "--only-binary", ":all:", "--compile", ...(pins ?? [])]];
  return (await providePythonEnvironment({ kind: "labgrid", label: "labgrid", installs }, settings)).python;
}

/** Each job has its own, since labgrid lets all of one user's programs into a place. */
function userName(id: string): string {
  const { GITHUB_REPOSITORY = "", GITHUB_RUN_ID, GITHUB_JOB = "", USER = "someone" } = process.env;
  const who = GITHUB_RUN_ID ? `${GITHUB_REPOSITORY}:run-${GITHUB_RUN_ID}:${GITHUB_JOB}` : USER;
  return `et-cm33:${who.replace(/[^\w:-]/g, ".")}:${id}`;
}

function errorOf({ kind, error }: Extract<Reply, { kind: string }>, doing: string): UserError {
  if (kind === "fault") return new RigError(`labgrid failed while ${doing}. ${redact(error)}`);
  return new (kind === "absent" ? BoardAbsent : UserError)(redact(error));
}

export async function startLabClient(settings: PythonSettings): Promise<LabClient> {
  if (process.platform === "win32")
    throw new UserError("labgrid does not run on Windows. Use a Linux runner.");
  const id = `labgrid-${randomBytes(4).toString("hex")}`;
  const marker = path.resolve(lockFolder(), id);
  const user = userName(id);
  // It releases the place even when this process is killed.
  const child = startSurvivor(await labgridPython(settings), ["-BEs", "-m", "et_cm33_lab", marker], {
    cwd: productPath("python"),
    env: { LG_USERNAME: user },
  });
  const messages = collect(child.stderr);
  const loss = new AbortController();
  let deliver: ((reply?: Reply) => void) | undefined;
  const lose = (message: string): void => {
    loss.abort(new UserError(message));
    deliver?.();
  };
  createInterface({ input: child.stdout }).on("line", (text) => {
    const line = lineSchema.parse(JSON.parse(text));
    if ("lost" in line) lose(line.lost);
    else deliver?.(line);
  });
  child.stdin.on("error", () => undefined);
  const ended = new Promise<string>((resolve) => {
    child.on("error", ({ message }) => {
      resolve(message);
    });
    child.on("close", () => {
      resolve(lastLines(messages(), 4));
    });
  }).then((said) => {
    lose(`labgrid's client has ended. ${redact(said)}`.trimEnd());
  });

  const releaseBeforeExit = (): void => {
    child.kill();
    const nap = new Int32Array(new SharedArrayBuffer(4));
    for (let waited = 0; waited < CANCELLED_RELEASE_MS && fs.existsSync(marker); waited += 20)
      Atomics.wait(nap, 0, 0, 20);
  };
  process.on("exit", releaseBeforeExit);

  let latest = Promise.resolve<Reply | undefined>(undefined);
  const exchange = (request: object): Promise<Reply | undefined> =>
    new Promise((resolve) => {
      deliver = resolve;
      if (loss.signal.aborted) resolve(undefined);
      else child.stdin.write(`${JSON.stringify(request)}\n`);
    });
  return {
    user,
    lost: loss.signal,
    async ask(request, doing, fields) {
      latest = latest.then(() => exchange({ do: request, ...fields }));
      const reply = await latest;
      if (!reply) throw loss.signal.reason;
      if ("kind" in reply) throw errorOf(reply, doing);
      return RESULTS[request].parse(reply.result) as Results[typeof request];
    },
    async release() {
      child.stdin.end();
      await Promise.race([ended, sleep(loss.signal.aborted ? 1000 : RELEASE_MS, undefined, { ref: false })]);
      process.off("exit", releaseBeforeExit);
      if (fs.existsSync(marker))
        log.warning("The labgrid place is not released yet. This machine goes on trying for 10 minutes.");
    },
  };
}
