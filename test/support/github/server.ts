import type http from "node:http";
import { serve } from "../http.ts";
import { actionsRoutes } from "./actions.ts";
import { releaseRoutes } from "./releases.ts";
import { repositoryRoutes } from "./repository.ts";
import { NOT_FOUND, type Reply, type Request, type State } from "./state.ts";

/** The ways in which GitHub's API fails. */
export const FAULTS = {
  badGateway: (): Reply => ({
    status: 502,
    headers: { "content-type": "text/html" },
    body: Buffer.from("<html>Unicorn!</html>"),
  }),
  cutShort: (proceed: () => Reply): Reply => {
    const reply = proceed();
    return { ...reply, headers: { ...reply.headers, "content-length": "9999999", connection: "close" } };
  },
  secondaryLimit: (): Reply => ({
    status: 403,
    headers: { "retry-after": "1" },
    body: { message: "You have exceeded a secondary rate limit." },
  }),
  primaryLimit: (resetSeconds = 1): Reply => ({
    status: 403,
    headers: {
      "x-ratelimit-remaining": "0",
      "x-ratelimit-reset": String(Math.ceil(Date.now() / 1000) + resetSeconds),
    },
    body: { message: "API rate limit exceeded for installation." },
  }),
};

/** Stands in for one request. `proceed` does what GitHub would; no reply drops the connection. */
export type Interceptor = (proceed: () => Reply) => Reply | undefined | Promise<Reply | undefined>;

export async function startServer(state: State) {
  const routes = [repositoryRoutes, actionsRoutes, releaseRoutes].flatMap((routesOf) => routesOf(state));
  const interceptors: { pattern: RegExp; times: number; intercept: Interceptor }[] = [];
  /** Each request as "METHOD /path", with "~" for the repository. */
  const calls: string[] = [];

  function answer(call: string, request: Request): Reply {
    for (const [pattern, permission, handle] of routes) {
      const match = new RegExp(`^${pattern.replaceAll("*", "([^/]+)")}$`).exec(call);
      if (!match) continue;
      if (permission) {
        const token = state.tokens.get(String(request.headers.authorization).split(" ")[1]!);
        if (!token) return { status: 401, body: { message: "Bad credentials" } };
        const [scope, level] = permission.split(":");
        if (![level, "write"].includes(token.permissions[scope!]))
          return { status: 403, body: { message: "Resource not accessible by integration" } };
      }
      return handle(request, ...match.slice(1).map(decodeURIComponent));
    }
    return NOT_FOUND;
  }

  async function respond(incoming: http.IncomingMessage, response: http.ServerResponse) {
    const url = new URL(incoming.url!, `http://${incoming.headers.host}`);
    const body = Buffer.concat(await incoming.toArray());
    const json = incoming.headers["content-type"]?.includes("json") ? JSON.parse(body.toString()) : undefined;
    const call = `${incoming.method} ${url.pathname.replace(`/repos/${state.repository.full_name}`, "~")}`;
    calls.push(call);
    const proceed = () =>
      answer(call, { method: incoming.method!, url, headers: incoming.headers, body, json });
    const interceptor = interceptors.find(({ pattern, times }) => times > 0 && pattern.test(call));
    if (interceptor) interceptor.times--;
    const reply = interceptor ? await interceptor.intercept(proceed) : proceed();
    if (!reply) return void response.destroy();
    const isJson = reply.body !== undefined && !Buffer.isBuffer(reply.body);
    response.writeHead(reply.status ?? 200, {
      ...(isJson && { "content-type": "application/json" }),
      ...reply.headers,
    });
    response.end(isJson ? JSON.stringify(reply.body) : reply.body);
  }

  const { port, url, close } = await serve((incoming, response) => void respond(incoming, response));
  const intercept = (pattern: RegExp, interceptor: Interceptor, times = 1) =>
    void interceptors.push({ pattern, times, intercept: interceptor });
  return { port, url, close, calls, intercept };
}
