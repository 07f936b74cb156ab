import { UserError } from "../formats/errors.ts";
import type { JobReport } from "../formats/job-report.ts";
import { type Api, ApiError, connect } from "../host/github/api.ts";
import { requireRunContext, type RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import { Collector } from "./collect.ts";
import { type CommentFacts, renderComment, verdictOf } from "./comment.ts";
import { RUN_SUFFIX } from "./names.ts";
import { ownComments, writeComment } from "./sticky-comment.ts";
import {
  concernsPullRequest,
  failedJobs,
  findReviewedChanges,
  isOutdated,
  type ReviewedChange,
} from "./reviewed-change.ts";
import { asArtifacts, unstoredLines } from "./unstored.ts";

const MAX_ROUNDS = 10;

export interface PostSettings {
  githubToken?: string;
  /** How the build's step or job ended, in GitHub's words. */
  status?: string;
  unstoredReports?: string[];
}

export type Posted = JobReport<{ verdict?: string; commentUrl?: string }>;

function nothing(text: string): Posted {
  return { document: {}, text };
}

function explainRefusal(error: ApiError, context: RunContext, { fromFork }: ReviewedChange): void {
  if (!error.denied) {
    log.warning(`The report is in the job summary only. ${error.message}`);
    return;
  }
  const cure =
    fromFork && !context.workflowRun
      ? "A fork's pull request gets its comment from the report.yml workflow: see docs/guide/workflows.md."
      : 'Give the job "pull-requests: write".';
  log.notice(`The token cannot comment, so the report is in the job summary only. ${cure}`);
}

/** A board's results join the builds' comment, and make none of their own. */
function isSilenced({ reports }: CommentFacts): boolean {
  return (
    reports.some(({ isSilent }) => isSilent) &&
    reports.every(({ isSilent, name }) => isSilent === true || name.endsWith(` ${RUN_SUFFIX}`))
  );
}

async function postOn(
  api: Api,
  context: RunContext,
  change: ReviewedChange,
  { runFailed, unstored }: { runFailed: boolean; unstored: string[] },
): Promise<Posted> {
  const collector = new Collector(api, context, change, asArtifacts(unstored));
  const gather = async (): Promise<CommentFacts> => {
    const [collected, failed] = await Promise.all([collector.collect(), failedJobs(api, context, change)]);
    return {
      ...collected,
      commit: change.commit,
      runUrl: `${context.repositoryUrl}/actions/runs/${change.runId}`,
      fromFork: change.fromFork,
      failedJobs: runFailed || failed.length > 0 ? failed : undefined,
    };
  };

  let facts = await gather();
  const isEmpty = facts.reports.length + facts.unreadable.length === 0;
  if (context.workflowRun && isSilenced(facts)) return nothing('The builds have "comment: false".');
  let commentUrl: string | undefined;
  try {
    // With nothing to report, the only thing worth doing is to take back an older commit's verdict.
    if (isEmpty && !(facts.failedJobs && (await ownComments(api, context, change.number)).length > 0))
      return nothing(
        "No build of this commit has left a report. Run pipeline or check-memory before post-report.",
      );
    // Each job uploads before it writes and looks again after, so the last to write has seen them all.
    for (let round = 0; round < MAX_ROUNDS; round++) {
      if (await isOutdated(api, context, change))
        return nothing("The pull request has a newer commit, whose run will comment.");
      const body = renderComment(facts);
      const { url, created } = await writeComment(api, context, change.number, body);
      commentUrl = url;
      facts = await gather();
      if (!created && renderComment(facts) === body) break;
    }
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    explainRefusal(error, context, change);
  }
  return {
    document: { verdict: verdictOf(facts), commentUrl },
    text: commentUrl ? `The report is at ${commentUrl}` : "",
    summary: commentUrl ? undefined : renderComment(facts),
  };
}

/** Keeps one comment on the pull request, for every build of its newest commit. */
export async function postReport({
  githubToken,
  status,
  unstoredReports = [],
}: PostSettings): Promise<Posted> {
  const context = requireRunContext("post-report");
  if (!concernsPullRequest(context))
    return nothing("This run is not for a pull request, so there is nothing to post.");
  const runFailed = [status, context.workflowRun?.conclusion].some((ending) =>
    ["failure", "cancelled", "timed_out", "startup_failure"].includes(ending ?? ""),
  );
  const unstored = [...unstoredLines(context), ...unstoredReports];
  const api = await connect(githubToken);
  let posted = nothing("No open pull request has this run's commit as its head.");
  try {
    for (const change of await findReviewedChanges(api, context))
      posted = await postOn(api, context, change, { runFailed, unstored });
    return posted;
  } catch (error) {
    // An outage must not turn a good build red. A run that exists only to comment does fail.
    if (!(error instanceof UserError) || context.workflowRun) throw error;
    log.warning(`No comment was posted. ${error.message}`);
    return nothing("");
  }
}
