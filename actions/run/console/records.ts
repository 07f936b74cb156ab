// Judges our own firmware by its console records. docs/internals/runner.md lists them.
import { type Boot, type ConsoleRecord, parseBoots } from "../../formats/console-records.ts";
import { checksum } from "../../formats/mailbox.ts";
import type { Exchange } from "../trial.ts";
import { type CodePlace, errored, failed, type Outcome, type Reading } from "../../report/run/outcome.ts";
import { explainStatus } from "./status.ts";

/** A trace can be read while the core writes it, so damage counts only when it lasts. */
const DAMAGE_SECONDS = 1;
/** Firmware that is alive has cleared an earlier run's trace by then. */
const STALE_SECONDS = 2;
const FAILURE_SECONDS = 3;
const UNSUMMED = "the console's checksum (the trace lost lines)";

export interface RecordsReading extends Reading {
  /** The start that echoed this run's id, while it runs or when it has passed. */
  boot?: Boot;
  isRunning?: boolean;
}

function all({ records }: Boot, kind: string): ConsoleRecord[] {
  return records.filter((record) => record.kind === kind);
}

function runIdOf(boot: Boot): string | undefined {
  return boot.verdict?.fields.run ?? all(boot, "run")[0]?.fields.id;
}

function megahertzOf(hertz: string | undefined): number | undefined {
  return Number(hertz) > 0 ? Math.round(Number(hertz) / 1e5) / 10 : undefined;
}

/** Firmware that goes on running repeats these records, and the last are the latest. */
function measuresOf(boot: Boot): Partial<Outcome> {
  const time = all(boot, "time").at(-1)?.fields;
  const pools = new Map(all(boot, "pool").map(({ fields }) => [fields.name ?? "", fields]));
  const timed = time?.count === "0" ? undefined : time;
  return {
    inferences: time?.count === undefined ? undefined : Number(time.count),
    cycles: timed && Number(timed.cycles),
    inferenceSeconds: Number(timed?.hz) > 0 ? Number(timed?.cycles) / Number(timed?.hz) : undefined,
    coreMegahertz: megahertzOf(timed?.hz),
    npuMegahertz: megahertzOf(timed?.npu),
    clocksVaried: timed?.varied === undefined ? undefined : true,
    memory: [...pools].map(([name, { used, size }]) => ({ name, used: Number(used), size: Number(size) })),
  };
}

function describeFault({ kind = "fault", cfsr, hfsr, address }: ConsoleRecord["fields"]): string {
  const registers = Object.entries({ CFSR: cfsr, HFSR: hfsr, address })
    .flatMap(([name, value]) => (value === undefined ? [] : `${name} ${value}`))
    .join(", ");
  return `The core faulted: ${kind} (${registers}).`;
}

function failureOf(boot: Boot): Outcome {
  const fault = all(boot, "fault")[0]?.fields;
  const reasons = [
    ...all(boot, "error").map(({ fields: { stage = "", status }, text }) => {
      const code = Number(status) ? explainStatus(`, status ${status ?? ""}`) : "";
      return `The firmware failed at the stage "${stage}"${code}: ${text}`;
    }),
    ...(fault ? [describeFault(fault)] : []),
    ...all(boot, "check")
      .filter(({ fields }) => fields.result !== "pass")
      .map(({ fields, text }) => `The check "${fields.name ?? ""}" failed${text ? `: ${text}` : "."}`),
  ];
  const places = (["PC", "LR"] as const).flatMap((register): CodePlace[] => {
    const address = fault?.[register.toLowerCase()];
    return address === undefined ? [] : [{ register, address: Number(address) }];
  });
  const instruction = boot.records.find(({ fields }) => fields.instruction)?.fields.instruction;
  return {
    ...failed(reasons.join("\n") || "The firmware reported a failure."),
    ...measuresOf(boot),
    fault: places.length > 0 ? places : undefined,
    failedInstruction: instruction === undefined ? undefined : Number(instruction),
  };
}

/** A failure that the records show, with or without a verdict. */
export function failureIn(boot: Boot): Reading | undefined {
  const isBad = ({ kind, fields }: ConsoleRecord): boolean =>
    kind === "error" || kind === "fault" || fields.result === "fail";
  if (!boot.records.some(isBad)) return undefined;
  // A self-test goes on after a failed check, and its verdict lists them all.
  return { outcome: failureOf(boot), holdSeconds: boot.verdict ? 0 : FAILURE_SECONDS };
}

function wrongBuild(build: string, { buildId }: Exchange): Outcome {
  return errored(
    `The board runs build ${build}, and the ELF is build ${buildId}: the firmware was not replaced.`,
  );
}

function judgeOwnBoot(boot: Boot, exchange: Exchange): Outcome {
  const { buildId, model, serialRequest } = exchange;
  const { build = "none", result, model: seen = "none" } = boot.verdict?.fields ?? {};
  if (build !== buildId) return wrongBuild(build, exchange);
  const wanted = model && checksum(model);
  if (wanted !== undefined && seen !== wanted && (seen !== "none" || result === "pass")) {
    const where = serialRequest ? "flash" : "memory";
    return errored(
      `The core read a model with the checksum ${seen}, and this one has ${wanted}: its ${where} does not hold what was written.`,
    );
  }
  if (result !== "pass") return failureOf(boot);
  return {
    verdict: "pass",
    message: model ? "The model ran." : "The firmware's checks passed.",
    notChecked: boot.intact ? undefined : [UNSUMMED],
    ...measuresOf(boot),
  };
}

/** A start that did not echo the run id. It can explain a failure, and is never a pass. */
function judgeAnonymousBoot(boot: Boot | undefined, exchange: Exchange, mayBeStale: boolean): Reading {
  const wait = (outcome: Outcome): Reading => ({ outcome, holdSeconds: Infinity });
  const build = boot && all(boot, "boot")[0]?.fields.build;
  const runId = boot && runIdOf(boot);
  if (!boot || (runId !== undefined && runId !== "none")) {
    const cause = boot
      ? "It did not reach main, and what the console shows is left from an earlier run."
      : "It did not reach main, or the console is another firmware's.";
    return wait(failed(`The firmware never echoed this run's id. ${cause}`));
  }
  if (!mayBeStale && build !== undefined && build !== exchange.buildId && boot.intact)
    return wait(wrongBuild(build, exchange));
  if (all(boot, "error").some(({ fields }) => fields.stage === "request"))
    return {
      outcome: errored("The request reached the firmware damaged."),
      holdSeconds: STALE_SECONDS,
    };
  if (runId === "none" && all(boot, "run").length > 0 && !mayBeStale) {
    const hint = exchange.serialRequest ? "the serial port's transmit line" : "the mailbox's address";
    return wait(errored(`The firmware ran without this run's request. Check ${hint}.`));
  }
  if (boot.verdict?.fields.result !== "fail")
    return wait(failed("The firmware never echoed this run's id, so what the console shows does not count."));
  const failure = failureOf(boot);
  if (!mayBeStale) return { outcome: failure, holdSeconds: 0 };
  const message = `The firmware never echoed this run's id, so this may be from an earlier run. ${failure.message}`;
  return { outcome: { ...failure, message }, holdSeconds: STALE_SECONDS };
}

function judgeUnfinished(boot: Boot, exchange: Exchange, hasRestarted: boolean): RecordsReading {
  const after = `after its "${boot.records.at(-1)?.kind ?? ""}" record, and gave no verdict.`;
  if (hasRestarted) return { outcome: failed(`The core restarted ${after}`), holdSeconds: Infinity };
  const build = all(boot, "boot")[0]?.fields.build ?? "none";
  if (build !== exchange.buildId) return { outcome: wrongBuild(build, exchange), holdSeconds: Infinity };
  return (
    failureIn(boot) ?? {
      outcome: { ...failed(`The firmware hung ${after}`), ...measuresOf(boot) },
      holdSeconds: Infinity,
      ifPrinting: 'The firmware was still printing, and gave no verdict. Raise "timeout" if it needs longer.',
      boot,
      isRunning: true,
    }
  );
}

export function readRecords(output: string, exchange: Exchange, mayBeStale: boolean): RecordsReading {
  const boots = parseBoots(output);
  const own = boots.filter(({ records }) =>
    records.some(({ fields }) => (fields.id ?? fields.run) === exchange.runId),
  );
  // A trace that scrolled was read from memory, so it lacks lines and has no damaged ones.
  const whole = own.find((boot) => boot.intact || (boot.verdict && all(boot, "lost").length > 0));
  if (whole) return { outcome: judgeOwnBoot(whole, exchange), holdSeconds: 0, boot: whole };
  const latest = own.at(-1);
  if (!latest) return judgeAnonymousBoot(boots.at(-1), exchange, mayBeStale);
  if (latest.verdict) {
    const message =
      "The console's output arrived damaged: its checksum is wrong. Check the cable, and that nothing else reads the port.";
    return { outcome: errored(message), holdSeconds: DAMAGE_SECONDS };
  }
  return judgeUnfinished(latest, exchange, boots.at(-1) !== latest);
}
