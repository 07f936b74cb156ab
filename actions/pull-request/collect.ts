import { UserError } from "../formats/errors.ts";
import { type Api, isDenied } from "../host/github/api.ts";
import { type Artifact, artifactsOfRun, newestFirst, ownArtifacts } from "../host/github/artifacts.ts";
import { hasArtifactService, type RunContext } from "../host/github/context.ts";
import { log } from "../host/log.ts";
import { type BuildReport, parseBuildReport } from "../report/build-report.ts";
import { ARTIFACT_PREFIX, RUN_SUFFIX } from "./names.ts";
import type { ReviewedChange } from "./reviewed-change.ts";
import { SILENT_FILE } from "./store.ts";

const MAX_REPORTS = 256;
const MAX_ARTIFACT_BYTES = 64 * 1024 ** 2;
/** A fork decides how many reports there are and how large, and all are held at once. */
const MAX_TOTAL_BYTES = 256 * 1024 ** 2;

export interface CollectedReport extends BuildReport {
  /** The addresses of the artifacts that its job uploaded. */
  links?: { page?: string; files?: string };
  /** Its workflow asked for no comment. */
  isSilent?: boolean;
}

type ReportArtifact = Artifact & Pick<CollectedReport, "links">;

/** Everything that the commit's builds have reported so far. */
export interface Collected {
  reports: CollectedReport[];
  /** Reports that exist and cannot be shown. */
  unreadable: { name: string; cause: string }[];
}

/** Gathers reports again and again as jobs finish, and downloads each just once. */
export class Collector {
  private readonly api: Api;
  private readonly context: RunContext;
  private readonly change: ReviewedChange;
  private readonly unstored: Artifact[];
  private readonly read = new Map<number, CollectedReport | UserError>();
  private bytesLeft = MAX_TOTAL_BYTES;

  constructor(api: Api, context: RunContext, change: ReviewedChange, unstored: Artifact[]) {
    this.unstored = unstored;
    this.api = api;
    this.context = context;
    this.change = change;
  }

  async collect(): Promise<Collected> {
    const collected: Collected = { reports: [], unreadable: [] };
    const artifacts = await this.list();
    for (const artifact of artifacts.slice(0, MAX_REPORTS)) {
      const report = this.read.get(artifact.id) ?? (await this.download(artifact));
      this.read.set(artifact.id, report);
      if (report instanceof UserError)
        collected.unreadable.push({
          name: artifact.name.slice(ARTIFACT_PREFIX.report.length),
          cause: report.message,
        });
      // One branch can have pull requests into several bases.
      else if (report.pullRequest === this.change.number)
        collected.reports.push({ ...report, links: artifact.links });
    }
    if (artifacts.length > MAX_REPORTS)
      collected.unreadable.push({ name: "the rest", cause: `There are more than ${MAX_REPORTS} reports.` });
    return collected;
  }

  private async download(artifact: Artifact): Promise<CollectedReport | UserError> {
    try {
      const files = await artifact.read(Math.min(MAX_ARTIFACT_BYTES, this.bytesLeft));
      for (const content of files.values()) this.bytesLeft -= content.length;
      return { ...parseBuildReport(files), isSilent: files.has(SILENT_FILE) };
    } catch (error) {
      if (error instanceof UserError) return error;
      throw error;
    }
  }

  /** The commit's runs in any workflow, as ids by workflow, newest first. */
  private async runs(): Promise<number[][]> {
    const { api, context, change } = this;
    const runs = await api.paginate(api.rest.actions.listWorkflowRunsForRepo, {
      ...context.repo,
      head_sha: change.commit,
      per_page: 100,
    });
    const byWorkflow = new Map<number, number[]>();
    for (const run of runs.sort((a, b) => b.id - a.id)) {
      // GitHub's types omit the null that a deleted fork leaves.
      const source = (run.head_repository as { id: number } | null)?.id;
      if (run.event.startsWith("pull_request") && source === change.repositoryId)
        byWorkflow.set(run.workflow_id, [...(byWorkflow.get(run.workflow_id) ?? []), run.id]);
    }
    const groups = [...byWorkflow.values()];
    return groups.flat().includes(change.runId) ? groups : [[change.runId], ...groups];
  }

  private linksOf(report: Artifact, ofRun: Artifact[], runId: number): CollectedReport["links"] {
    const build = report.name.slice(ARTIFACT_PREFIX.report.length);
    const urlOf = (...names: string[]): string | undefined => {
      const found = ofRun.find(({ name }) => names.includes(name));
      return found && `${this.context.repositoryUrl}/actions/runs/${runId}/artifacts/${found.id}`;
    };
    const ran = build.endsWith(`-${RUN_SUFFIX}`)
      ? [ARTIFACT_PREFIX.run + build.slice(0, -RUN_SUFFIX.length - 1)]
      : [];
    return {
      // A fork's page is whatever the fork wants it to be.
      page: this.change.fromFork ? undefined : urlOf(`${ARTIFACT_PREFIX.page}${build}.html`),
      files: urlOf(ARTIFACT_PREFIX.firmware + build, ...ran),
    };
  }

  /** Each workflow's newest report of each name: a re-run or a new label replaces the older one. */
  private async list(): Promise<ReportArtifact[]> {
    const { api, context, change } = this;
    const canSeeOwn = change.runId === context.runId && hasArtifactService();
    const workflows = await this.runs().catch((error: unknown) => {
      if (!isDenied(error)) throw error;
      if (!canSeeOwn)
        throw new UserError('The token cannot read the reports. Give this job "actions: read".');
      log.debug('Without "actions: read", the reports of other workflows are left out.');
      return [[change.runId]];
    });
    const newest: ReportArtifact[] = [];
    for (const runIds of workflows) {
      const byName = new Map<string, ReportArtifact>();
      for (const runId of runIds) {
        const found =
          canSeeOwn && runId === context.runId
            ? [...(await ownArtifacts()), ...this.unstored]
            : await artifactsOfRun(api, context, runId);
        for (const artifact of found.sort(newestFirst))
          if (artifact.name.startsWith(ARTIFACT_PREFIX.report) && !byName.has(artifact.name))
            byName.set(artifact.name, { ...artifact, links: this.linksOf(artifact, found, runId) });
      }
      newest.push(...byName.values());
    }
    return newest.sort((a, b) => a.name.localeCompare(b.name, "en") || a.id - b.id);
  }
}
