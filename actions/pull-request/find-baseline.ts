import { messageOf, UserError } from "../formats/errors.ts";
import type { Api } from "../host/github/api.ts";
import { listedArtifact } from "../host/github/artifacts.ts";
import { headCommit, mergedInto } from "../host/github/checkout.ts";
import type { PullRequestEvent, RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import {
  type Baseline,
  MAX_REPORT_BYTES,
  type MemoryReport,
  parseMemoryReport,
  REPORT_FILE,
} from "../report/document.ts";
import { shortCommit } from "./names.ts";
import { BASELINE_EVENTS } from "./store.ts";

const MAX_ARTIFACTS = 1000;
const MAX_ANCESTORS = 300;

type Listed = Awaited<
  ReturnType<Api["rest"]["actions"]["listArtifactsForRepo"]>
>["data"]["artifacts"][number];

/** The commit that the build's changes sit on. The event's own `base.sha` can be older or newer. */
async function baseCommit(
  api: Api,
  { repo, sha }: RunContext,
  pullRequest: PullRequestEvent,
): Promise<string> {
  const { head, base } = pullRequest;
  const checkedOut = await mergedInto(head.sha);
  if (checkedOut !== undefined) return checkedOut;
  // A job builds GitHub's test merge, unless it checks out the pull request's own head.
  if ((await headCommit()) !== head.sha) {
    const { data: merge } = await api.rest.git.getCommit({ ...repo, commit_sha: sha });
    const [first, second] = merge.parents;
    if (first && second?.sha === head.sha) return first.sha;
  }
  const { data } = await api.rest.repos.compareCommitsWithBasehead({
    ...repo,
    basehead: `${base.sha}...${head.sha}`,
    per_page: 1,
  });
  return data.merge_base_commit.sha;
}

/** Nearest first. The branch's own line comes before merged side branches, which lack its other changes. */
async function ancestorsOf(api: Api, { repo }: RunContext, commit: string): Promise<string[]> {
  const firstParents = new Map<string, string | undefined>();
  for await (const page of api.paginate.iterator(api.rest.repos.listCommits, {
    ...repo,
    sha: commit,
    per_page: 100,
  })) {
    for (const { sha, parents } of page.data) firstParents.set(sha, parents[0]?.sha);
    if (firstParents.size >= MAX_ANCESTORS) break;
  }
  const line: string[] = [];
  for (let sha = firstParents.get(commit); sha; sha = firstParents.get(sha)) line.push(sha);
  return [...new Set([...line, ...firstParents.keys()])].filter((sha) => sha !== commit);
}

/** Newest first. The listing ends with the page that has one which `isWanted`. */
async function storedBaselines(
  api: Api,
  { repo }: RunContext,
  name: string,
  isWanted: (found: Listed) => boolean = () => false,
): Promise<Listed[]> {
  const stored: Listed[] = [];
  let seen = 0;
  for await (const page of api.paginate.iterator(api.rest.actions.listArtifactsForRepo, {
    ...repo,
    name,
    per_page: 100,
  })) {
    // A fork can name its branch and its artifacts as it likes, and can build this repository's commits.
    stored.push(
      ...page.data.filter(
        ({ expired, workflow_run: run }) => !expired && run && run.head_repository_id === run.repository_id,
      ),
    );
    seen += page.data.length;
    if (seen >= MAX_ARTIFACTS || stored.some(isWanted)) break;
  }
  return stored.sort((a, b) => b.id - a.id);
}

/** The newest that can be read, from this same workflow if it has stored one. */
async function readBest(
  api: Api,
  context: RunContext,
  candidates: Listed[],
): Promise<MemoryReport | undefined> {
  const trusted: { found: Listed; isOurs: boolean }[] = [];
  for (const found of candidates.slice(0, 10)) {
    const { data: run } = await api.rest.actions.getWorkflowRun({
      ...context.repo,
      run_id: found.workflow_run?.id ?? 0,
    });
    if (BASELINE_EVENTS.includes(run.event)) trusted.push({ found, isOurs: run.path === context.workflow });
  }
  for (const { found } of trusted.sort((a, b) => Number(b.isOurs) - Number(a.isOurs))) {
    try {
      const files = await listedArtifact(api, context, found).read(MAX_REPORT_BYTES);
      return parseMemoryReport(files.get(REPORT_FILE) ?? new Uint8Array(), `The artifact ${found.name}`);
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      log.warning(`A stored baseline was passed over. ${messageOf(error)}`);
    }
  }
  return undefined;
}

/** The report of the pull request's base, or else of the base's nearest ancestor that has one. */
export async function findBaseline(
  api: Api,
  context: RunContext,
  pullRequest: PullRequestEvent,
  artifactName: string,
): Promise<Baseline | undefined> {
  const base = await baseCommit(api, context, pullRequest);
  const isOfBase = ({ workflow_run: run }: Listed): boolean => run?.head_sha === base;
  let stored = await storedBaselines(api, context, artifactName, isOfBase);
  const reportOf = (commit: string): Promise<MemoryReport | undefined> =>
    readBest(
      api,
      context,
      stored.filter(({ workflow_run: run }) => run?.head_sha === commit),
    );

  const exact = await reportOf(base);
  if (exact) return { report: exact, name: `commit ${shortCommit(base)}` };
  if (stored.some(isOfBase)) stored = await storedBaselines(api, context, artifactName);
  for (const ancestor of stored.length > 0 ? await ancestorsOf(api, context, base) : []) {
    const report = await reportOf(ancestor);
    const note = `The base, ${shortCommit(base)}, has no stored report. This is its nearest ancestor that has one, so the growth may include other changes.`;
    if (report) return { report, name: `commit ${shortCommit(ancestor)}`, note };
  }
  log.notice(
    `Growth is not checked: neither the base, ${shortCommit(base)}, nor an ancestor has the artifact ${artifactName}. Run this workflow on pushes to the base branch too.`,
  );
  return undefined;
}

/** The newest report of an earlier commit of the branch that is being built. */
export async function findPrevious(
  api: Api,
  context: RunContext,
  artifactName: string,
): Promise<MemoryReport | undefined> {
  const isEarlier = ({ workflow_run: run }: Listed): boolean =>
    run?.head_branch === context.branch && run?.head_sha !== context.sha;
  const stored = await storedBaselines(api, context, artifactName, isEarlier);
  return readBest(api, context, stored.filter(isEarlier));
}
