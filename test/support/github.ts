import { createHash } from "node:crypto";
import { strToU8, unzipSync, zipSync } from "fflate";
import { startServer } from "./github/server.ts";
import { createState, digestOf, type Permissions, type Pull, type Run } from "./github/state.ts";

export { FAULTS } from "./github/server.ts";

/** What the documented caller of firmware.yml grants. */
const USUAL: Permissions = { contents: "read", actions: "read", "pull-requests": "write" };

export interface RunOptions {
  /** Default: `pull_request` with `pull`, `workflow_run` with `after`, and else `push`. */
  event?: string;
  /** The commit that is built. For a pull request, GitHub's test merge is made by default. */
  sha?: string;
  tag?: string;
  pull?: Pull;
  /** The pull request that a merge queue's entry adds, and the commit before it. */
  queued?: { pull: Pull; base: string };
  branch?: string;
  /** The run whose end starts this one. */
  after?: Run;
  workflow?: string;
  permissions?: Permissions;
  /** The repository belongs to an enterprise. */
  enterprise?: boolean;
}

export type GitHub = Awaited<ReturnType<typeof startGitHub>>;
export type StartedRun = ReturnType<GitHub["startRun"]>;

/** GitHub on loopback, for the private repository user/project and its fork stranger/project. */
export async function startGitHub() {
  const state = createState();
  const server = await startServer(state);

  function commit(...parents: string[]) {
    const sha = createHash("sha1").update(String(state.nextId())).digest("hex");
    state.commits.set(sha, parents);
    return sha;
  }

  function openPull({
    head,
    base,
    fork = false,
    branch = "change",
  }: {
    head: string;
    base: string;
    fork?: boolean;
    branch?: string;
  }) {
    const pull: Pull = {
      number: state.pulls.length + 1,
      state: "open",
      head: { sha: head, ref: branch, repo: fork ? state.fork : state.repository },
      base: { sha: base, ref: "main", repo: state.repository },
      labels: [],
    };
    state.pulls.push(pull);
    return pull;
  }

  function startRun({
    pull,
    after,
    tag,
    queued,
    branch = queued ? `gh-readonly-queue/main/pr-${queued.pull.number}-${queued.base}` : "main",
    workflow = "firmware.yml",
    permissions = USUAL,
    ...options
  }: RunOptions = {}) {
    const event =
      options.event ?? (pull ? "pull_request" : after ? "workflow_run" : queued ? "merge_group" : "push");
    const sha = options.sha ?? (pull ? commit(pull.base.sha, pull.head.sha) : commit());
    const path = `.github/workflows/${workflow}`;
    const run: Run = {
      id: state.nextId(),
      event,
      path,
      workflow_id: state.runs.find((other) => other.path === path)?.workflow_id ?? state.nextId(),
      head_sha: pull?.head.sha ?? sha,
      head_branch: pull?.head.ref ?? tag ?? branch,
      repository: state.repository,
      head_repository: pull?.head.repo ?? state.repository,
      status: "completed",
      conclusion: null,
      attempt: 1,
      jobs: [],
    };
    state.runs.push(run);

    const token = `ghs_token_of_run_${run.id}`;
    const isReadOnly = event === "pull_request" && run.head_repository === state.fork;
    const readOnly = Object.fromEntries(Object.keys(permissions).map((scope) => [scope, "read" as const]));
    state.tokens.set(token, { permissions: isReadOnly ? readOnly : permissions });

    const ref = pull ? `refs/pull/${pull.number}/merge` : tag ? `refs/tags/${tag}` : `refs/heads/${branch}`;
    const claims = Buffer.from(JSON.stringify({ scp: `Actions.Results:${run.id}:1` })).toString("base64url");
    const payload = structuredClone({
      repository: { ...state.repository, default_branch: "main", private: true },
      ...(queued && { merge_group: { base_sha: queued.base, head_sha: sha, head_ref: ref } }),
      ...(options.enterprise && { enterprise: { id: 1 } }),
      ...(pull
        ? { number: pull.number, pull_request: pull }
        : after
          ? { workflow_run: after }
          : { ref, after: sha }),
    });
    const env = {
      GITHUB_API_URL: server.url,
      GITHUB_REPOSITORY: state.repository.full_name,
      GITHUB_RUN_ID: String(run.id),
      GITHUB_EVENT_NAME: event,
      GITHUB_WORKFLOW_REF: `${state.repository.full_name}/${path}@${ref}`,
      GITHUB_SHA: sha,
      GITHUB_REF: ref,
      ACTIONS_RESULTS_URL: server.url,
      ACTIONS_RUNTIME_TOKEN: `e30.${claims}.signature`,
    };
    return { run, event, sha, token, payload, env };
  }

  /** Stores an artifact as a job of `run` would have. */
  function addArtifact(run: Run, name: string, files: Record<string, string | Uint8Array>) {
    const entries = Object.entries(files).map(([file, content]) => [
      file,
      typeof content === "string" ? strToU8(content) : content,
    ]);
    const zip = Buffer.from(zipSync(Object.fromEntries(entries)));
    state.artifacts.push({
      id: state.nextId(),
      name,
      run,
      attempt: run.attempt,
      created: new Date(),
      zip,
      digest: digestOf(zip),
      expired: false,
    });
    return state.artifacts.at(-1)!;
  }

  /** A run's artifacts: their files by their names. */
  function artifactsOf(run: Run) {
    const own = state.artifacts.filter((artifact) => artifact.run === run);
    return Object.fromEntries(
      own.map(({ name, zip }) => [name, name.endsWith(".html") ? { [name]: zip } : unzipSync(zip)]),
    );
  }

  return { ...server, state, commit, openPull, startRun, addArtifact, artifactsOf };
}
