import {
  type Artifact,
  digestOf,
  NOT_FOUND,
  page,
  type Reply,
  type Request,
  type Route,
  type State,
} from "./state.ts";

const SERVICE = "POST /twirp/github.actions.results.api.v1.ArtifactService";

/** Workflow runs and artifacts: the REST API, the service that the toolkit calls, and blob storage. */
export function actionsRoutes(state: State): Route[] {
  const blocks = new Map<string, Buffer>();
  const runOf = (id: string) => state.runs.find((run) => run.id === Number(id));
  const artifactOf = (id: string) => state.artifacts.find((artifact) => artifact.id === Number(id));
  const finished = () => state.artifacts.filter(({ digest }) => digest).reverse();
  const ofOwnRun = ({ json }: Request) =>
    state.artifacts.filter(({ run }) => run === runOf(json.workflow_run_backend_id));
  const named = (request: Request) => ofOwnRun(request).findLast(({ name }) => name === request.json.name);
  // The storage client reads the first two parts of the path as an account and a container.
  const blobUrl = ({ url }: Request, { id }: Artifact) => `${url.origin}/blobs/artifacts/${id}?sig=signature`;
  const listed = ({ id, name, zip, digest, expired, created, run }: Artifact) => ({
    id,
    name,
    size_in_bytes: zip.length,
    digest,
    expired,
    created_at: created.toISOString(),
    workflow_run: {
      id: run.id,
      repository_id: run.repository.id,
      head_repository_id: run.head_repository.id,
      head_branch: run.head_branch,
      head_sha: run.head_sha,
    },
  });
  const list = (request: Request, keep: (artifact: Artifact) => boolean): Reply =>
    page(state, request, finished().filter(keep).map(listed), "artifacts");

  return [
    [
      "GET ~/actions/runs",
      "actions:read",
      (request) => {
        const runs = state.runs.filter((run) => run.head_sha === request.url.searchParams.get("head_sha"));
        return page(state, request, runs.reverse(), "workflow_runs");
      },
    ],
    ["GET ~/actions/runs/*", "actions:read", (_, id) => (runOf(id) ? { body: runOf(id) } : NOT_FOUND)],
    [
      "GET ~/actions/runs/*/jobs",
      "actions:read",
      (request, id) => page(state, request, runOf(id)!.jobs, "jobs"),
    ],
    [
      "GET ~/actions/runs/*/artifacts",
      "actions:read",
      (request, id) => list(request, ({ run }) => run === runOf(id)),
    ],
    [
      "GET ~/actions/artifacts",
      "actions:read",
      (request) => list(request, ({ name }) => name === request.url.searchParams.get("name")),
    ],
    [
      "GET ~/actions/artifacts/*/zip",
      "actions:read",
      (request, id) => {
        const artifact = artifactOf(id);
        if (artifact?.expired) return { status: 410, body: { message: "Artifact has expired" } };
        return artifact ? { status: 302, headers: { location: blobUrl(request, artifact) } } : NOT_FOUND;
      },
    ],
    [
      `${SERVICE}/CreateArtifact`,
      undefined,
      (request) => {
        const run = runOf(request.json.workflow_run_backend_id)!;
        if (state.isQuotaFull) {
          const msg = "insufficient usage to create artifact";
          return { status: 403, body: { code: "permission_denied", msg } };
        }
        if (named(request)?.attempt === run.attempt) {
          const msg = "an artifact with this name already exists on the workflow run";
          return { status: 409, body: { code: "already_exists", msg } };
        }
        const artifact = {
          id: state.nextId(),
          name: request.json.name,
          run,
          attempt: run.attempt,
          created: new Date(),
          zip: Buffer.of(),
          expired: false,
          expiresAt: request.json.expires_at,
        };
        state.artifacts.push(artifact);
        return { body: { ok: true, signed_upload_url: blobUrl(request, artifact) } };
      },
    ],
    [
      `${SERVICE}/FinalizeArtifact`,
      undefined,
      (request) => {
        const artifact = named(request)!;
        artifact.digest = request.json.hash;
        return { body: { ok: artifact.digest === digestOf(artifact.zip), artifact_id: String(artifact.id) } };
      },
    ],
    [
      `${SERVICE}/ListArtifacts`,
      undefined,
      (request) => {
        const wanted = request.json.id_filter;
        const artifacts = ofOwnRun(request)
          .filter(({ id, digest }) => digest && (wanted === undefined || id === Number(wanted)))
          .map(({ id, name, zip, digest, created, run }) => ({
            workflow_run_backend_id: String(run.id),
            workflow_job_run_backend_id: "1",
            database_id: String(id),
            name,
            size: String(zip.length),
            digest,
            created_at: created.toISOString(),
          }));
        return { body: { artifacts } };
      },
    ],
    [
      `${SERVICE}/GetSignedArtifactURL`,
      undefined,
      (request) => ({ body: { signed_url: blobUrl(request, named(request)!) } }),
    ],
    [
      "PUT /blobs/artifacts/*",
      undefined,
      ({ url, body }, id) => {
        if (url.searchParams.get("comp") === "block") {
          blocks.set(`${id}/${url.searchParams.get("blockid")}`, body);
        } else {
          const order = [...body.toString().matchAll(/<Latest>(.*?)<\/Latest>/g)];
          artifactOf(id)!.zip = Buffer.concat(order.map(([, block]) => blocks.get(`${id}/${block}`)!));
        }
        return { status: 201 };
      },
    ],
    [
      "GET /blobs/artifacts/*",
      undefined,
      (_, id) => ({ headers: { "content-type": "application/zip" }, body: artifactOf(id)!.zip }),
    ],
  ];
}
