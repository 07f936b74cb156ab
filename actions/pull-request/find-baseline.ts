// The report of a change's base: stored, built, or awaited. Another commit's would show other changes as growth.
import { UserError } from "../formats/errors.ts";
import { type Api, ignoreMissing, isDenied } from "../host/github/api.ts";
import type { RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import type { Baseline, MemoryReport } from "../report/document.ts";
import { baseCommit } from "./base-commit.ts";
import { shortCommit } from "./names.ts";
import { digestOfWorkflow, type Origin } from "./origin.ts";
import { StoredBaselines } from "./stored-baselines.ts";

const MAX_ANCESTORS = 300;
/** GitHub cuts the list of a comparison's files here. */
const MAX_COMPARED_FILES = 300;

/** `isNew`: the commit lacks something that this firmware is made from. */
export type BuiltBase = { report: MemoryReport } | { failure: string; isNew?: boolean };

export interface BaselineSearch {
  api: () => Promise<Api>;
  context: RunContext;
  artifactName: string;
  origin: Origin;
  /** Absent where the step cannot build. */
  build?: (commit: string) => Promise<BuiltBase>;
  /** How long to wait for a base that is still being built. */
  waitSeconds: number;
}

/** With neither, the base never had this check. */
export interface Found {
  baseline?: Baseline;
  missingBaseline?: string;
}

function foundAt(commit: string, report: MemoryReport, note?: string): Found {
  return { baseline: { report, name: `commit ${shortCommit(commit)}`, ...(note && { note }) } };
}

function explain(error: unknown): string {
  if (!(error instanceof UserError)) throw error;
  return error.message + (isDenied(error) ? ' Give the job "actions: read" and "contents: read".' : "");
}

/** The commit, and then its branch's own line: a merged side branch lacks the branch's other changes. */
async function lineOf(api: Api, { repo }: RunContext, commit: string): Promise<string[]> {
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
  for (let sha: string | undefined = commit; sha; sha = firstParents.get(sha)) line.push(sha);
  return line;
}

async function workflowAt(
  api: Api,
  { repo, workflow = "" }: RunContext,
  ref: string,
): Promise<string | undefined> {
  const file = (await api.rest.repos.getContent({ ...repo, path: workflow, ref }).catch(ignoreMissing))?.data;
  return file && "content" in file ? Buffer.from(file.content, "base64").toString() : undefined;
}

/** Whether all that changed between two commits lies outside the workflow's `paths`. */
async function isSameFirmware(
  api: Api,
  { repo }: RunContext,
  workflow: string,
  basehead: string,
): Promise<boolean> {
  const { files } = (await api.rest.repos.compareCommitsWithBasehead({ ...repo, basehead, per_page: 1 }))
    .data;
  if (!files || files.length >= MAX_COMPARED_FILES) return false;
  const { ignoresFiles } = await import("./path-filter.ts");
  return ignoresFiles(
    workflow,
    files.flatMap(({ filename, previous_filename: before }) => [filename, before ?? filename]),
  );
}

/** For a base that has no report yet, and cannot be built. */
async function withoutBuilding(
  search: BaselineSearch,
  stored: StoredBaselines,
  base: string,
  isNew = false,
): Promise<Found> {
  const { context, origin, waitSeconds } = search;
  const { found, isBuilding } = await stored.waitFor(base, waitSeconds);
  const outdated = "Another release of et-cm33 built it, which can account for some of the change.";
  if (found) return foundAt(base, found.report, found.isOutdated ? outdated : undefined);

  const api = await search.api();
  const [workflow, nearest] = await Promise.all([
    workflowAt(api, context, base),
    lineOf(api, context, base).then((line) => stored.firstBuilt(line)),
  ]);
  const isWorkflowNew =
    workflow === undefined ||
    (origin.workflow !== undefined && digestOfWorkflow(workflow) !== origin.workflow);
  if (nearest === undefined && (isNew || isWorkflowNew)) {
    log.notice(`Growth is not checked: the base, ${shortCommit(base)}, never had this check.`);
    return {};
  }
  if (isBuilding) return { missingBaseline: "Its own run has not finished. Run this job again when it has." };
  if (
    nearest &&
    nearest !== base &&
    workflow &&
    (await isSameFirmware(api, context, workflow, `${nearest}...${base}`))
  ) {
    const earlier = await stored.ofCommit(nearest);
    const note = `The base, ${shortCommit(base)}, differs from it only in files that the workflow's "paths" leave out.`;
    if (earlier && !earlier.isOutdated) return foundAt(nearest, earlier.report, note);
  }
  const cause =
    nearest === base
      ? "Its stored report has expired, or is unusable"
      : "This workflow has stored no report of it";
  return {
    missingBaseline: `${cause}. Run the workflow on the base branch, by a push or "workflow_dispatch", and then this job again.`,
  };
}

async function baselineOf(search: BaselineSearch, base: string): Promise<Found> {
  let stored: StoredBaselines | undefined;
  let trouble: string | undefined;
  try {
    stored = new StoredBaselines(await search.api(), search.context, search.artifactName, search.origin);
    const found = await stored.ofCommit(base);
    if (found && !found.isOutdated) return foundAt(base, found.report);
  } catch (error) {
    trouble = explain(error);
  }
  const built = await search.build?.(base);
  if (built && "report" in built) {
    if (trouble) log.info(`The base was built, as its stored report could not be looked up. ${trouble}`);
    return foundAt(base, built.report);
  }
  const rest: Found =
    stored && trouble === undefined
      ? await withoutBuilding(search, stored, base, built?.isNew).catch((error: unknown) => ({
          missingBaseline: explain(error),
        }))
      : { missingBaseline: trouble };
  if (rest.missingBaseline === undefined) return rest;
  const causes = [
    `The base, ${shortCommit(base)}, cannot be measured.`,
    rest.missingBaseline,
    built?.failure,
  ];
  return { missingBaseline: causes.filter(Boolean).join(" ") };
}

/** For a pull request or a merge queue's entry. */
export async function findBaseline(search: BaselineSearch): Promise<Found> {
  let base: string | undefined;
  try {
    base = await baseCommit(search.api, search.context);
  } catch (error) {
    return { missingBaseline: `The base is not known. ${explain(error)}` };
  }
  return base === undefined
    ? { missingBaseline: "The event does not name its base." }
    : baselineOf(search, base);
}
