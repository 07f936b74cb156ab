// What goes wrong on real machines: a kill, a full disk, a proxy in the way.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import fc from "fast-check";
import { type CliOptions, startCli } from "./cli.ts";
import { scratch } from "./files.ts";
import { serve } from "./http.ts";

/** Seeded places in a run: how many programs it has started, and the milliseconds after that. */
export function killPoints(seed: number, count: number, programs: number) {
  const point = fc.record({ program: fc.integer({ min: 1, max: programs }), delay: fc.nat(20) });
  return fc.sample(fc.noBias(point), { seed, numRuns: count });
}

/** Kills a run at a point, and returns its exit code: null if the kill came in time. */
export async function killAt(
  { program, delay }: ReturnType<typeof killPoints>[number],
  args: string[],
  options: CliOptions & { cache: string; cwd: string },
) {
  const run = startCli(args, { ...options, env: { ...options.env, ET_CM33_DEBUG: "1" } });
  const watch = () => {
    if ((run.seen.stderr.match(/^(\w+: )?\$ /gm)?.length ?? 0) < program) return;
    run.child.stderr.off("data", watch);
    setTimeout(run.kill, delay);
  };
  run.child.stderr.on("data", watch);
  const { code } = await run.done;
  // Its locks would take ten seconds to go stale.
  for (const root of [options.cache, options.cwd].filter((folder) => fs.existsSync(folder))) {
    for (const name of fs.readdirSync(root, { recursive: true }) as string[])
      if (name.endsWith(".lock")) fs.utimesSync(path.join(root, name), 0, 0);
  }
  return code;
}

/** A prefix under which `script` may mount things. It gets the command as "$@". */
export function withOwnMounts(script: string) {
  return ["unshare", "--mount", "--map-root-user", "sh", "-c", script, "_"];
}

/** Options for a run whose cache, temporary folder and `output` share a disk of this size. */
export function smallDisk(kibibytes: number) {
  const disk = scratch();
  const mount = `mount -t tmpfs -o size=${kibibytes}k none "$TMPDIR" && exec "$@"`;
  return {
    output: path.join(disk, "output"),
    cache: path.join(disk, "cache"),
    env: { TMPDIR: disk },
    prefix: withOwnMounts(mount),
  };
}

/** Options for a run that sees `cache`, with what it holds, as read-only. */
export function readOnly(cache: string) {
  const mount = `mount --bind -o ro "$ET_CM33_CACHE" "$ET_CM33_CACHE" && exec "$@"`;
  return {
    cache,
    env: { TMPDIR: scratch() },
    prefix: withOwnMounts(mount),
  };
}

/** A proxy that passes every request to the server at `port`, and an address that works only through it. */
export async function proxyTo(port: number) {
  const proxy = await serve((request, response) => {
    const { pathname, search } = new URL(request.url!);
    const { method, headers } = request;
    request.pipe(
      http.request({ host: "127.0.0.1", port, path: pathname + search, method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode!, answer.headers)),
      ),
    );
  });
  const refusing = await serve((_, response) => response.writeHead(403).end());
  return { url: refusing.url, env: { http_proxy: proxy.url, no_proxy: "", NO_PROXY: "" } };
}
