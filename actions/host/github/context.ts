import fs from "node:fs";
import * as z from "zod";
import { UserError } from "../../formats/errors.ts";

/** Null once a fork has been deleted. */
const repository = z.object({ id: z.number(), owner: z.object({ login: z.string() }) }).nullish();

const payloadSchema = z.object({
  repository: z.object({ private: z.boolean().optional() }).optional(),
  enterprise: z.unknown().optional(),
  pull_request: z
    .object({
      number: z.number(),
      head: z.object({ sha: z.string(), repo: repository }),
      base: z.object({ sha: z.string(), repo: repository }),
      labels: z.array(z.object({ name: z.string() })).default([]),
    })
    .optional(),
  merge_group: z.object({ base_sha: z.string(), head_ref: z.string() }).optional(),
  workflow_run: z
    .object({
      id: z.number(),
      event: z.string(),
      conclusion: z.string().nullable(),
      head_sha: z.string(),
      head_branch: z.string().nullable(),
      head_repository: repository,
      repository,
    })
    .optional(),
});

type Payload = z.output<typeof payloadSchema>;
export type PullRequestEvent = NonNullable<Payload["pull_request"]>;
export type WorkflowRunEvent = NonNullable<Payload["workflow_run"]>;

/** The workflow run that this process is part of. */
export interface RunContext {
  repo: { owner: string; repo: string };
  repositoryUrl: string;
  runId: number;
  /** The workflow's file, such as `.github/workflows/firmware.yml`. */
  workflow?: string;
  event: string;
  sha: string;
  /** Set when a tag started the run. */
  tag?: string;
  /** Set when a branch did. */
  branch?: string;
  /** GitHub attests a private repository only in Enterprise Cloud. */
  canAttest: boolean;
  pullRequest?: PullRequestEvent;
  /** A merge queue's entry: the commit before it in the queue, and the pull request that it adds. */
  mergeGroup?: { base: string; pullRequest?: number };
  workflowRun?: WorkflowRunEvent;
}

function readPayload(file: string | undefined): Payload {
  if (!file || !fs.existsSync(file)) return {};
  // Local runners send partial events, which count as none.
  return payloadSchema.safeParse(JSON.parse(fs.readFileSync(file, "utf8"))).data ?? {};
}

/** Undefined outside GitHub Actions. */
export function runContext(): RunContext | undefined {
  const { env } = process;
  const [owner, repo] = env.GITHUB_REPOSITORY?.split("/") ?? [];
  if (!owner || !repo || !env.GITHUB_RUN_ID || !env.GITHUB_EVENT_NAME) return undefined;
  const payload = readPayload(env.GITHUB_EVENT_PATH);
  const queued = /\/pr-(\d+)-\w+$/.exec(payload.merge_group?.head_ref ?? "")?.[1];
  return {
    repo: { owner, repo },
    repositoryUrl: `${env.GITHUB_SERVER_URL ?? "https://github.com"}/${owner}/${repo}`,
    runId: Number(env.GITHUB_RUN_ID),
    workflow: /\.github\/workflows\/[^@]+/.exec(env.GITHUB_WORKFLOW_REF ?? "")?.[0],
    event: env.GITHUB_EVENT_NAME,
    sha: env.GITHUB_SHA ?? "",
    tag: /^refs\/tags\/(.+)/.exec(env.GITHUB_REF ?? "")?.[1],
    branch: /^refs\/heads\/(.+)/.exec(env.GITHUB_REF ?? "")?.[1],
    canAttest: !payload.repository?.private || Boolean(payload.enterprise),
    pullRequest: payload.pull_request,
    mergeGroup: payload.merge_group && {
      base: payload.merge_group.base_sha,
      pullRequest: queued ? Number(queued) : undefined,
    },
    workflowRun: payload.workflow_run,
  };
}

export function requireRunContext(step: string): RunContext {
  const context = runContext();
  if (context) return context;
  throw new UserError(
    `${step} works only inside a GitHub Actions job: GITHUB_REPOSITORY, GITHUB_RUN_ID or GITHUB_EVENT_NAME is not set.`,
  );
}

export function requireTag({ tag }: RunContext): string {
  if (tag) return tag;
  throw new UserError(
    'A release needs a tag, and this run has none. Call release.yml from "on: push: tags".',
  );
}

/** The runner gives its artifact token to actions, and not to `run:` steps. */
export function hasArtifactService(): boolean {
  return Boolean(process.env.ACTIONS_RUNTIME_TOKEN && process.env.ACTIONS_RESULTS_URL);
}
