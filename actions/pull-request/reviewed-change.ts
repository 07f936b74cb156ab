import { type Api, isDenied } from "../host/github/api.ts";
import type { RunContext, WorkflowRunEvent } from "../host/github/context.ts";

/** The pull request to comment on, and the run that built it. */
export interface ReviewedChange {
  number: number;
  commit: string;
  /** The repository that the commit comes from. */
  repositoryId: number | undefined;
  fromFork: boolean;
  runId: number;
}

/** The event lists no pull request for a fork, and nothing in a fork's artifact may choose one. */
async function changesOfRun(
  api: Api,
  { repo }: RunContext,
  run: WorkflowRunEvent,
): Promise<ReviewedChange[]> {
  const source = run.head_repository;
  if (!source || run.head_branch === null) return [];
  const open = await api.paginate(api.rest.pulls.list, {
    ...repo,
    state: "open",
    head: `${source.owner.login}:${run.head_branch}`,
    per_page: 100,
  });
  return open
    .filter(({ head }) => head.sha === run.head_sha && (head.repo as { id: number } | null)?.id === source.id)
    .map(({ number }) => ({
      number,
      commit: run.head_sha,
      repositoryId: source.id,
      fromFork: source.id !== run.repository?.id,
      runId: run.id,
    }));
}

export function concernsPullRequest({ pullRequest, workflowRun }: RunContext): boolean {
  return pullRequest !== undefined || workflowRun?.event === "pull_request";
}

export async function findReviewedChanges(api: Api, context: RunContext): Promise<ReviewedChange[]> {
  if (context.workflowRun) return changesOfRun(api, context, context.workflowRun);
  if (!context.pullRequest) return [];
  const { number, head, base } = context.pullRequest;
  const repositoryId = head.repo?.id;
  return [
    {
      number,
      commit: head.sha,
      repositoryId,
      fromFork: repositoryId !== base.repo?.id,
      runId: context.runId,
    },
  ];
}

/** Whether a newer push has taken over the comment. */
export async function isOutdated(api: Api, { repo }: RunContext, change: ReviewedChange): Promise<boolean> {
  const { data } = await api.rest.pulls.get({ ...repo, pull_number: change.number });
  return data.head.sha !== change.commit;
}

/** The names of the run's jobs that have failed so far. Without `actions: read`, none. */
export async function failedJobs(
  api: Api,
  { repo }: RunContext,
  { runId }: ReviewedChange,
): Promise<string[]> {
  try {
    const jobs = await api.paginate(api.rest.actions.listJobsForWorkflowRun, {
      ...repo,
      run_id: runId,
      per_page: 100,
    });
    return jobs
      .filter(({ conclusion }) => ["failure", "timed_out", "cancelled"].includes(conclusion ?? ""))
      .map(({ name }) => name);
  } catch (error) {
    if (isDenied(error)) return [];
    throw error;
  }
}
