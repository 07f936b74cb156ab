// What a pull request, or its entry in a merge queue, is compared with.
import { messageOf } from "../formats/errors.ts";
import type { Api } from "../host/github/api.ts";
import { askGit, headCommit, mergedInto } from "../host/github/checkout.ts";
import type { PullRequestEvent, RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";

async function baseOfPullRequest(
  api: () => Promise<Api>,
  { repo, sha }: RunContext,
  { head, base }: PullRequestEvent,
): Promise<string> {
  const checkedOut = await mergedInto(head.sha);
  if (checkedOut !== undefined) return checkedOut;
  // A job builds GitHub's test merge, unless it checks out the pull request's own head.
  if ((await headCommit()) !== head.sha) {
    const { data: merge } = await (await api()).rest.git.getCommit({ ...repo, commit_sha: sha });
    const [first, second] = merge.parents;
    if (first && second?.sha === head.sha) return first.sha;
  }
  const isWhole = (await askGit(["rev-parse", "--is-shallow-repository"])) === "false";
  const known = isWhole ? await askGit(["merge-base", base.sha, head.sha]) : undefined;
  if (known) return known;
  const basehead = `${base.sha}...${head.sha}`;
  const { data } = await (
    await api()
  ).rest.repos.compareCommitsWithBasehead({ ...repo, basehead, per_page: 1 });
  return data.merge_base_commit.sha;
}

/** The commit that the build's changes sit on. A pull request's own `base.sha` can be older or newer. */
export async function baseCommit(api: () => Promise<Api>, context: RunContext): Promise<string | undefined> {
  return context.pullRequest
    ? baseOfPullRequest(api, context, context.pullRequest)
    : context.mergeGroup?.base;
}

/** In lower case. A re-run repeats the old event, so a label added since then shows only through the API. */
export async function labelsOf(
  api: () => Promise<Api>,
  { repo, pullRequest, mergeGroup }: RunContext,
): Promise<string[]> {
  const number = pullRequest?.number ?? mergeGroup?.pullRequest;
  let labels = pullRequest?.labels ?? [];
  try {
    if (number !== undefined)
      ({ labels } = (await (await api()).rest.pulls.get({ ...repo, pull_number: number })).data);
  } catch (error) {
    log.info(`The labels are those at the start of this run. ${messageOf(error)}`);
  }
  return labels.map(({ name }) => name.toLowerCase());
}
