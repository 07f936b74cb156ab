import { createHash } from "node:crypto";

export type Permissions = Record<string, "read" | "write" | "none">;

export interface Repository {
  id: number;
  name: string;
  full_name: string;
  owner: { login: string };
}

export interface Pull {
  number: number;
  state: "open" | "closed";
  head: { sha: string; ref: string; repo: Repository };
  base: { sha: string; ref: string; repo: Repository };
  labels: { name: string }[];
}

export interface Run {
  id: number;
  event: string;
  path: string;
  workflow_id: number;
  head_sha: string;
  head_branch: string;
  repository: Repository;
  head_repository: Repository;
  status: "in_progress" | "completed";
  conclusion: string | null;
  attempt: number;
  jobs: { name: string; conclusion: string | null }[];
}

export interface Artifact {
  id: number;
  name: string;
  run: Run;
  attempt: number;
  created: Date;
  zip: Buffer;
  /** Set once the upload is finalised. */
  digest?: string;
  expired: boolean;
  expiresAt?: string;
}

export interface Comment {
  id: number;
  pull: number;
  body: string;
  user: { login: string; type: "Bot" | "User" };
  html_url: string;
}

export interface Asset {
  id: number;
  name: string;
  content: Buffer;
  /** A failed upload leaves a "starter". */
  state: "uploaded" | "starter";
}

export interface Release {
  id: number;
  tag_name: string;
  name: string;
  body: string;
  draft: boolean;
  prerelease: boolean;
  assets: Asset[];
}

export interface Request {
  method: string;
  url: URL;
  headers: Record<string, string | string[] | undefined>;
  body: Buffer;
  json: any;
}

export interface Reply {
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
}

/** `permission` is what the token needs, such as "actions:read". */
export type Route = [
  pattern: string,
  permission: string | undefined,
  handle: (request: Request, ...parts: string[]) => Reply,
];

export const NOT_FOUND = { status: 404, body: { message: "Not Found" } };

export function digestOf(content: Uint8Array) {
  return `sha256:${createHash("sha256").update(content).digest("hex")}`;
}

function repository(id: number, login: string): Repository {
  return { id, name: "project", full_name: `${login}/project`, owner: { login } };
}

export function createState() {
  let lastId = 1000;
  return {
    nextId: () => ++lastId,
    repository: repository(1, "user"),
    fork: repository(2, "stranger"),
    /** Parents by commit, oldest commit first. */
    commits: new Map<string, string[]>(),
    /** The files of those commits whose content matters. */
    trees: new Map<string, Record<string, string>>(),
    isQuotaFull: false,
    pulls: [] as Pull[],
    runs: [] as Run[],
    artifacts: [] as Artifact[],
    comments: [] as Comment[],
    releases: [] as Release[],
    /** `login` is set for a person's token. */
    tokens: new Map<string, { permissions: Permissions; login?: string }>(),
    /** Lower it to make short lists take several pages. */
    maxPageSize: 100,
    immutableReleases: true,
  };
}

export type State = ReturnType<typeof createState>;

/** One page of a list with its Link header. Some endpoints wrap the list under `key`. */
export function page(state: State, { url }: Request, items: unknown[], key?: string): Reply {
  const size = Math.min(Number(url.searchParams.get("per_page") ?? 30), state.maxPageSize);
  const number = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", String(number + 1));
  const slice = items.slice((number - 1) * size, number * size);
  return {
    headers: number * size < items.length ? { link: `<${next}>; rel="next"` } : {},
    body: key ? { total_count: items.length, [key]: slice } : slice,
  };
}

export function invalid(field: string, code: string): Reply {
  return { status: 422, body: { message: "Validation Failed", errors: [{ field, code }] } };
}
