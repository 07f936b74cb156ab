import path from "node:path";
import { messageOf, UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { type Api, connect, isDenied } from "../host/github/api.ts";
import { requirePullRequestCheckout } from "../host/github/checkout.ts";
import { type PullRequestEvent, type RunContext, runContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import { checkMemory, type MemoryJob } from "../report/check.ts";
import type { Baseline, MemoryReport } from "../report/document.ts";
import type { ReviewSettings } from "../settings/review.ts";
import { forgetKeptBaseline } from "./kept-baseline.ts";
import { artifactName, shortCommit } from "./names.ts";
import { storesBaseline, storeBaseline, storeBuildReport } from "./store.ts";

type Settings = Parameters<typeof checkMemory>[0] & ReviewSettings;

type Build = Pick<MemoryJob, "map" | "elf" | "models" | "run" | "deferrals" | "sharedDeferrals">;

/** A re-run repeats the old event, so a label added since then shows only through the API. */
async function labelsOf(
  api: Promise<Api>,
  { repo }: RunContext,
  pullRequest: PullRequestEvent,
): Promise<string[]> {
  const current = api.then(({ rest }) => rest.pulls.get({ ...repo, pull_number: pullRequest.number }));
  const { labels } = await current.then(
    ({ data }) => data,
    (error: unknown) => {
      log.info(`The labels are those at the start of this run. ${messageOf(error)}`);
      return pullRequest;
    },
  );
  return labels.map(({ name }) => name.toLowerCase());
}

/** Each stored report carries the history before it, so the chart costs one look-up. */
async function previousOf(settings: Settings, context: RunContext): Promise<MemoryReport | undefined> {
  if (!storesBaseline() || context.branch === undefined) return undefined;
  try {
    const { findPrevious } = await import("./find-baseline.ts");
    return await findPrevious(
      await connect(settings.githubToken),
      context,
      artifactName("baseline", settings),
    );
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    log.info(`The chart of earlier builds starts afresh. ${error.message}`);
    return undefined;
  }
}

async function lookUp(settings: Settings): Promise<Omit<MemoryJob, keyof Build>> {
  const context = runContext();
  if (!context) return {};
  const { pullRequest } = context;
  const commit = shortCommit(pullRequest?.head.sha ?? context.sha);
  if (!pullRequest) return { commit, previous: await previousOf(settings, context) };
  const api = connect(settings.githubToken);
  const search = async (): Promise<Baseline | undefined> => {
    try {
      const { findBaseline } = await import("./find-baseline.ts");
      return await findBaseline(await api, context, pullRequest, artifactName("baseline", settings));
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const cure = isDenied(error) ? ' Give the job "actions: read" and "contents: read".' : "";
      log.warning(`Growth is not checked, as no baseline could be fetched. ${error.message}${cure}`);
      return undefined;
    }
  };
  const [baseline, labels] = await Promise.all([
    settings.baseline === undefined ? search() : undefined,
    labelsOf(api, context, pullRequest),
  ]);
  return { commit, baseline, accepts: { growth: labels.includes(settings.acceptGrowthLabel.toLowerCase()) } };
}

/** checkMemory, compared with the base in a pull request, and stored as a baseline on a push. */
export async function checkMemoryAgainstBase(
  settings: Settings,
  build: Build,
): Promise<JobReport<MemoryReport>> {
  const result = await checkMemory(settings, { ...build, ...(await lookUp(settings)) });
  await storeBaseline(settings, result.document);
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
  try {
    const result = await checkMemoryAgainstBase(settings, build);
    forgetKeptBaseline(settings);
    await storeBuildReport(settings, {
      verdict: result.document.verdict,
      stages: [],
      memory: result.document,
    });
    return result;
  } catch (error) {
    const stages = [{ name: "Memory", verdict: "error", detail: messageOf(error) } as const];
    await storeBuildReport(settings, { verdict: "error", stages });
    throw error;
  }
}
