import path from "node:path";
import { messageOf, UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { displayPath } from "../host/files.ts";
import { type Api, connect } from "../host/github/api.ts";
import { requirePullRequestCheckout } from "../host/github/checkout.ts";
import { runContext } from "../host/github/context.ts";
import { sha256 } from "../host/hash.ts";
import { log } from "../host/log.ts";
import { checkMemory, type MemoryJob } from "../report/check.ts";
import type { MemoryReport } from "../report/document.ts";
import { deferredIn } from "../report/queries.ts";
import { namesOf } from "../report/verdict.ts";
import { isRevision, NO_BASELINE } from "../settings/baseline.ts";
import { limitsChange } from "../settings/budgets.ts";
import { budgetsOf } from "../settings/limits.ts";
import type { ReviewSettings } from "../settings/review.ts";
import { labelsOf } from "./base-commit.ts";
import type { BaselineSearch, BuiltBase, Found } from "./find-baseline.ts";
import { forgetKeptBaseline } from "./kept-baseline.ts";
import { artifactName, type Named, shortCommit } from "./names.ts";
import { type Origin, workflowDigest } from "./origin.ts";
import { storesBaseline, storeBaseline, storeBuildReport } from "./store.ts";

type Settings = Parameters<typeof checkMemory>[0] & ReviewSettings;
type Comparison = Pick<MemoryJob, "baseline" | "missingBaseline" | "accepts" | "commit" | "previous">;
type Build = Omit<MemoryJob, keyof Comparison>;

const WAIT_SECONDS = 600;

/** What a step knows of its own build, and can do about the base's. */
export interface BaseSource {
  origin: Omit<Origin, "workflow">;
  build?: (commit: string) => Promise<BuiltBase>;
  /** The commit that `baseline` names, if it is a revision. */
  named?: string;
}

/** Each stored report carries the history before it, so the chart costs one look-up. */
async function previousOf({
  api,
  context,
  artifactName: name,
  origin,
}: BaselineSearch): Promise<MemoryReport | undefined> {
  if (!storesBaseline() || context.branch === undefined) return undefined;
  try {
    const { StoredBaselines } = await import("./stored-baselines.ts");
    return (await new StoredBaselines(await api(), context, name, origin).previous())?.report;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    log.info(`The chart of earlier builds starts afresh. ${error.message}`);
    return undefined;
  }
}

async function buildNamed(revision: string, { named, build }: BaseSource): Promise<Found> {
  if (named === undefined || !build)
    throw new UserError(
      `The baseline ${revision} does not exist. Check the path. Only the pipeline can build a git revision.`,
    );
  const built = await build(named);
  if ("failure" in built)
    throw new UserError(`The baseline ${revision} cannot be measured. ${built.failure}`);
  const name = named.startsWith(revision)
    ? `commit ${shortCommit(named)}`
    : `${revision} (${shortCommit(named)})`;
  return { baseline: { name, report: built.report } };
}

export async function lookUp(
  settings: ReviewSettings,
  search: BaselineSearch,
  hasOwnBaseline = false,
): Promise<Comparison> {
  const { api, context } = search;
  const commit = shortCommit(context.pullRequest?.head.sha ?? context.sha);
  if (!context.pullRequest && context.event !== "merge_group")
    return { commit, previous: await previousOf(search) };
  const found = hasOwnBaseline ? {} : await (await import("./find-baseline.ts")).findBaseline(search);
  const labels = await labelsOf(api, context);
  const accepts = {
    growth: labels.includes(settings.acceptGrowthLabel.toLowerCase()),
    accuracyLoss: labels.includes(settings.acceptAccuracyLossLabel.toLowerCase()),
  };
  return { commit, accepts, ...found };
}

/** Undefined outside GitHub Actions. With no limit on change, the comparison is not worth a wait. */
export function searchFor(
  settings: ReviewSettings & Named,
  { origin, build }: BaseSource,
  isNeeded: boolean,
): BaselineSearch | undefined {
  const context = runContext();
  let api: Promise<Api> | undefined;
  return (
    context && {
      api: () => (api ??= connect(settings.githubToken)),
      context,
      artifactName: artifactName("baseline", settings),
      origin: { ...origin, workflow: workflowDigest(context) },
      build,
      waitSeconds: isNeeded ? WAIT_SECONDS : 0,
    }
  );
}

/** checkMemory, compared with the base in a pull request, and stored as a baseline on a push. */
export async function checkMemoryAgainstBase(
  settings: Settings,
  build: Build,
  source: BaseSource = { origin: { inputs: "" } },
): Promise<JobReport<MemoryReport>> {
  const given = settings.baseline === NO_BASELINE ? undefined : settings.baseline;
  const named = isRevision(given) ? await buildNamed(given, source) : undefined;
  const search = searchFor(settings, source, budgetsOf(settings, true).some(limitsChange));
  const comparison = { ...(search && (await lookUp(settings, search, given !== undefined))), ...named };
  const result = await checkMemory(
    { ...settings, baseline: named ? undefined : given },
    { ...build, ...comparison },
  );
  if (search) await storeBaseline(search.artifactName, search.origin, result.document);
  return result;
}

/** The same for check-memory as a step of its own, which also leaves its result for post-report. */
export async function reviewMemory(
  given: Settings,
  build: Build & { map: string },
): Promise<JobReport<MemoryReport>> {
  await requirePullRequestCheckout();
  // One job may check a bootloader and an application.
  const settings = { ...given, reportName: [path.parse(build.map).name, ...(given.reportName ?? [])] };
  // A path outside the working folder may differ from run to run.
  const map = path.isAbsolute(displayPath(build.map)) ? "" : displayPath(build.map);
  const origin = { inputs: sha256(JSON.stringify([process.env.GITHUB_JOB, map])) };
  try {
    const result = await checkMemoryAgainstBase(settings, build, { origin });
    forgetKeptBaseline(settings);
    const deferred = deferredIn(result.document);
    await storeBuildReport(
      settings,
      {
        verdict: result.document.verdict,
        stages: [],
        memory: result.document,
        deferred,
        notChecked: namesOf(deferred),
      },
      { ...build, board: settings.board },
    );
    return result;
  } catch (error) {
    const stages = [{ name: "Memory", verdict: "error", detail: messageOf(error) } as const];
    await storeBuildReport(settings, { verdict: "error", stages });
    throw error;
  }
}
