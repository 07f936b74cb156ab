import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, UserError } from "../formats/errors.ts";
import type { Api } from "../host/github/api.ts";
import { listedArtifact } from "../host/github/artifacts.ts";
import type { RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import { withProgress } from "../host/progress.ts";
import { MAX_REPORT_BYTES, type MemoryReport, parseMemoryReport, REPORT_FILE } from "../report/document.ts";
import { shortCommit } from "./names.ts";
import { kinshipOf, type Origin } from "./origin.ts";
import { BASELINE_EVENTS } from "./store.ts";

const MAX_ARTIFACTS = 1000;
/** Each costs a request, of the 1,000 that a repository's jobs have in an hour. */
const MAX_RUNS = 40;
const LONGEST_PAUSE_SECONDS = 30;

type Listed = Awaited<
  ReturnType<Api["rest"]["actions"]["listArtifactsForRepo"]>
>["data"]["artifacts"][number];
type IsWanted = (run: NonNullable<Listed["workflow_run"]>) => boolean;

export interface StoredBaseline {
  commit: string;
  report: MemoryReport;
  /** Another release of et-cm33 built it. */
  isOutdated: boolean;
}

/** The baselines that this workflow has stored for this build. Those of any other are never read. */
export class StoredBaselines {
  private readonly api: Api;
  private readonly context: RunContext;
  private readonly name: string;
  private readonly origin: Origin;
  private readonly ownRuns = new Map<number, boolean>();
  private readonly contents = new Map<number, StoredBaseline | undefined>();

  constructor(api: Api, context: RunContext, name: string, origin: Origin) {
    this.api = api;
    this.context = context;
    this.name = name;
    this.origin = origin;
  }

  ofCommit(commit: string): Promise<StoredBaseline | undefined> {
    return this.newest((run) => run.head_sha === commit);
  }

  /** That of an earlier commit of the branch that is being built. */
  previous(): Promise<StoredBaseline | undefined> {
    const { branch, sha } = this.context;
    return this.newest((run) => run.head_branch === branch && run.head_sha !== sha);
  }

  /** The first of `commits` for which one was ever stored, though it may have expired. */
  async firstBuilt(commits: readonly string[]): Promise<string | undefined> {
    const listed: Listed[] = [];
    for await (const found of this.list((run) => commits.includes(run.head_sha ?? ""))) listed.push(found);
    for (const commit of commits)
      for (const found of listed.filter(({ workflow_run: run }) => run?.head_sha === commit))
        if (await this.isOfOwnRun(found)) return commit;
    return undefined;
  }

  /** Waits while a run of this workflow is building the commit. Returns whether one still is. */
  async waitFor(commit: string, seconds: number): Promise<{ found?: StoredBaseline; isBuilding: boolean }> {
    const deadline = Date.now() + seconds * 1000;
    let isBuilding = await this.isBuilding(commit);
    // The run may have ended since the last look.
    let found = await this.ofCommit(commit);
    if (found || !isBuilding) return { found, isBuilding };
    return withProgress(`Waiting for the build of the base, ${shortCommit(commit)}`, async () => {
      for (let pause = 1; !found && isBuilding && Date.now() < deadline; pause *= 2) {
        await sleep(Math.min(Math.min(pause, LONGEST_PAUSE_SECONDS) * 1000, deadline - Date.now()));
        isBuilding = await this.isBuilding(commit);
        found = await this.ofCommit(commit);
      }
      return { found, isBuilding };
    });
  }

  private isOwn({ event, path }: { event: string; path: string }): boolean {
    return BASELINE_EVENTS.includes(event) && path.split("@")[0] === this.context.workflow;
  }

  private async isBuilding(commit: string): Promise<boolean> {
    const { api, context } = this;
    const runs = await api.paginate(api.rest.actions.listWorkflowRunsForRepo, {
      ...context.repo,
      head_sha: commit,
      per_page: 100,
    });
    return runs.some(
      (run) => this.isOwn(run) && /queued|progress|waiting|pending|requested/.test(run.status ?? ""),
    );
  }

  /** Newest first. */
  private async *list(isWanted: IsWanted): AsyncGenerator<Listed> {
    const { api, context, name } = this;
    let seen = 0;
    for await (const page of api.paginate.iterator(api.rest.actions.listArtifactsForRepo, {
      ...context.repo,
      name,
      per_page: 100,
    })) {
      // A fork can name its branch and its artifacts as it likes, and can build this repository's commits.
      yield* page.data
        .filter(
          ({ workflow_run: run }) => run && run.head_repository_id === run.repository_id && isWanted(run),
        )
        .sort((a, b) => b.id - a.id);
      seen += page.data.length;
      if (seen >= MAX_ARTIFACTS) return;
    }
  }

  private async isOfOwnRun({ workflow_run: run }: Listed): Promise<boolean> {
    const id = run?.id ?? 0;
    if (!this.ownRuns.has(id) && this.ownRuns.size < MAX_RUNS) {
      const { data } = await this.api.rest.actions.getWorkflowRun({ ...this.context.repo, run_id: id });
      this.ownRuns.set(id, this.isOwn(data));
    }
    return this.ownRuns.get(id) ?? false;
  }

  private async read(found: Listed): Promise<StoredBaseline | undefined> {
    try {
      const files = await listedArtifact(this.api, this.context, found).read(MAX_REPORT_BYTES);
      const kinship = kinshipOf(this.origin, files);
      if (kinship === "foreign") return undefined;
      const report = parseMemoryReport(
        files.get(REPORT_FILE) ?? new Uint8Array(),
        `The artifact ${found.name}`,
      );
      return { commit: found.workflow_run?.head_sha ?? "", report, isOutdated: kinship === "outdated" };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      log.warning(`A stored baseline was passed over. ${messageOf(error)}`);
      return undefined;
    }
  }

  private async newest(isWanted: IsWanted): Promise<StoredBaseline | undefined> {
    for await (const found of this.list(isWanted)) {
      if (found.expired || !(await this.isOfOwnRun(found))) continue;
      if (!this.contents.has(found.id)) this.contents.set(found.id, await this.read(found));
      const baseline = this.contents.get(found.id);
      if (baseline || this.contents.size >= MAX_RUNS) return baseline;
    }
    return undefined;
  }
}
