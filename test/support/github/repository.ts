import { invalid, NOT_FOUND, page, type Request, type Route, type State } from "./state.ts";

const MAX_COMMENT = 65_536;

/** Commits, pull requests and their comments. */
export function repositoryRoutes(state: State): Route[] {
  const commit = (sha: string) => ({
    sha,
    parents: state.commits.get(sha)!.map((parent) => ({ sha: parent })),
  });
  /** Newest first, as `git log` gives them. */
  const history = (tip: string) => {
    const reached = new Set([tip]);
    for (const sha of reached) for (const parent of state.commits.get(sha) ?? []) reached.add(parent);
    return [...state.commits.keys()].filter((sha) => reached.has(sha)).reverse();
  };
  const loginOf = ({ headers }: Request) =>
    state.tokens.get(String(headers.authorization).split(" ")[1]!)?.login;
  const comment = (id: string) => state.comments.find((candidate) => candidate.id === Number(id));

  return [
    [
      "GET /user",
      undefined,
      (request) =>
        loginOf(request)
          ? { body: { login: loginOf(request) } }
          : { status: 403, body: { message: "Resource not accessible by integration" } },
    ],
    [
      "GET ~/git/commits/*",
      "contents:read",
      (_, sha) => (state.commits.has(sha) ? { body: commit(sha) } : NOT_FOUND),
    ],
    [
      "GET ~/commits",
      "contents:read",
      (request) => page(state, request, history(request.url.searchParams.get("sha")!).map(commit)),
    ],
    [
      "GET ~/compare/*",
      "contents:read",
      (_, range) => {
        const [base, head] = range.split("...").map(history);
        const sha = head!.find((candidate) => base!.includes(candidate));
        if (!sha) return NOT_FOUND;
        const [before, after] = [state.trees.get(sha), state.trees.get(head![0]!)];
        const names = before && after && Object.keys({ ...before, ...after });
        const files = names
          ?.filter((name) => before![name] !== after![name])
          .map((filename) => ({ filename }));
        return { body: { merge_base_commit: { sha }, files } };
      },
    ],
    [
      "GET ~/contents/*",
      "contents:read",
      ({ url }, name) => {
        const text = state.trees.get(url.searchParams.get("ref")!)?.[name];
        return text === undefined ? NOT_FOUND : { body: { content: Buffer.from(text).toString("base64") } };
      },
    ],
    [
      "GET ~/pulls",
      "pull-requests:read",
      (request) => {
        const query = request.url.searchParams;
        const found = state.pulls.filter(
          (pull) =>
            pull.state === query.get("state") &&
            `${pull.head.repo.owner.login}:${pull.head.ref}` === query.get("head"),
        );
        return page(state, request, found);
      },
    ],
    [
      "GET ~/pulls/*",
      "pull-requests:read",
      (_, number) => {
        const body = state.pulls.find((pull) => pull.number === Number(number));
        return body ? { body } : NOT_FOUND;
      },
    ],
    [
      "GET ~/issues/*/comments",
      "pull-requests:read",
      (request, number) =>
        page(
          state,
          request,
          state.comments.filter(({ pull }) => pull === Number(number)),
        ),
    ],
    [
      "POST ~/issues/*/comments",
      "pull-requests:write",
      (request, number) => {
        if (request.json.body.length > MAX_COMMENT) return invalid("body", "too_long");
        const [id, login] = [state.nextId(), loginOf(request)];
        state.comments.push({
          id,
          pull: Number(number),
          body: request.json.body,
          user: login ? { login, type: "User" } : { login: "github-actions[bot]", type: "Bot" },
          html_url: `${request.url.origin}/user/project/pull/${number}#issuecomment-${id}`,
        });
        return { status: 201, body: state.comments.at(-1) };
      },
    ],
    [
      "PATCH ~/issues/comments/*",
      "pull-requests:write",
      ({ json }, id) => {
        if (json.body.length > MAX_COMMENT) return invalid("body", "too_long");
        return comment(id) ? { body: Object.assign(comment(id)!, { body: json.body }) } : NOT_FOUND;
      },
    ],
    [
      "DELETE ~/issues/comments/*",
      "pull-requests:write",
      (_, id) => {
        if (!comment(id)) return NOT_FOUND;
        state.comments.splice(state.comments.indexOf(comment(id)!), 1);
        return { status: 204 };
      },
    ],
  ];
}
