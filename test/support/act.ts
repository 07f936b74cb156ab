import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { findOnPath } from "../../actions/host/process.ts";
import { emulatorPython, scratch, writeTree } from "./files.ts";
import { stageProduct } from "./stage.ts";

export interface ActOptions {
  /** The user's repository. It is made a git repository if it is not one. */
  repository: string;
  /** A file in .github/workflows/. Default: all of them. */
  workflow?: string;
  event?: string;
  payload?: object;
  env?: Record<string, string>;
  secrets?: Record<string, string>;
  /** Ports on this process's loopback that the jobs can reach at the same number. */
  ports?: number[];
  /** Stand-ins for other actions: `owner/name@ref` to a folder. */
  repositories?: Record<string, string>;
  /** Folders to put first on the jobs' PATH. */
  path?: string[];
  args?: string[];
}

const LABELS = ["ubuntu-latest", "ubuntu-24.04", "self-hosted"];
let staged: Promise<string> | undefined;

/** Unix sockets cross network namespaces, so each port is relayed through one. */
async function relay(port: number, socket: string) {
  const server = net.createServer({ allowHalfOpen: true }, (inside) => {
    const outside = net.connect({ port, host: "127.0.0.1", allowHalfOpen: true });
    inside.pipe(outside).pipe(inside);
    inside.on("error", () => outside.destroy());
    outside.on("error", () => inside.destroy());
  });
  await once(server.listen(socket), "listening");
  const script = `socat -t 60 TCP-LISTEN:${port},bind=127.0.0.1,reuseaddr,fork UNIX-CONNECT:${socket} >/dev/null 2>&1 &
    until ss -Hltn sport = :${port} | grep -q .; do sleep 0.02; done`;
  return { server, script };
}

function ensureGitRepository(cwd: string) {
  if (fs.existsSync(path.join(cwd, ".git"))) return;
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd });
  git("init", "-q", "-b", "main");
  git("remote", "add", "origin", "https://github.com/user/project");
  git("add", "-A");
  git("commit", "-q", "--allow-empty", "-m", "Start");
}

function readRecords(output: string) {
  const records = output
    .split("\n")
    .filter(Boolean)
    .map((line) => (line.startsWith("{") ? JSON.parse(line) : { msg: line }))
    .map((record) => {
      // Unlike GitHub, act ends a command's name at the last "::", which may be a C++ symbol's.
      const [, command, arg] = /❓ +::(error|warning|notice)::(.*)/.exec(record.msg) ?? [];
      return command ? { ...record, command, arg } : record;
    });
  const commands = (name: string) => records.filter((record) => record.command === name);
  return {
    records,
    log: records.map((record) => record.msg.trimEnd()).join("\n"),
    summary: commands("summary")
      .map((record) => record.content)
      .join("\n"),
    errors: commands("error").map((record) => record.arg as string),
    warnings: commands("warning").map((record) => record.arg as string),
    notices: commands("notice").map((record) => record.arg as string),
    /** The last value of each output that any step set. */
    outputs: Object.fromEntries(commands("set-output").map((record) => [record.name, record.arg])) as Record<
      string,
      string
    >,
  };
}

/** A runner, with an Actions cache and a tool cache that last from one run to the next. */
export function createRunner() {
  const home = scratch();
  const toolCache = path.join(home, "act", "tool_cache");

  async function run(options: ActOptions) {
    const act = findOnPath("act");
    if (!act) throw new Error("act is not on PATH. Run the tests with scripts/test.");
    ensureGitRepository(options.repository);
    const folder = writeTree(scratch(), { "event.json": JSON.stringify(options.payload ?? {}) });
    const relays = await Promise.all(
      (options.ports ?? []).map((port) => relay(port, path.join(folder, `${port}.sock`))),
    );
    const pairs = (flag: string, values: object = {}) =>
      Object.entries(values).flatMap(([name, value]) => [flag, `${name}=${value}`]);
    const args = [
      options.event ?? "push",
      ...["--json", "--action-offline-mode", "--container-daemon-socket", "-"],
      ...["--workflows", path.join(".github/workflows", options.workflow ?? "")],
      ...(options.payload ? ["--eventpath", path.join(folder, "event.json")] : []),
      ...["--action-cache-path", path.join(home, "act")],
      ...["--cache-server-addr", "127.0.0.1", "--cache-server-path", path.join(home, "cache")],
      ...["--artifact-server-addr", "127.0.0.1"],
      ...LABELS.flatMap((label) => ["-P", `${label}=-self-hosted`]),
      ...pairs("--local-repository", {
        "org/et-cm33@v1": await (staged ??= stageProduct()),
        ...options.repositories,
      }),
      ...pairs("--env", options.env),
      ...pairs("--secret", { GITHUB_TOKEN: "test-token", ...options.secrets }),
      ...(options.args ?? []),
    ];
    // act opens an outside socket at start, so it only ever runs where there is loopback alone.
    const script = ["ip link set lo up || exit", ...relays.map(({ script }) => script), 'exec "$@"'].join(
      "\n",
    );
    const unshare = process.getuid?.() === 0 ? ["--net"] : ["--net", "--map-root-user"];
    const child = spawn("unshare", [...unshare, "bash", "-c", script, "_", act, ...args], {
      cwd: options.repository,
      // Host mode hands act's whole environment to the steps. Node 24 lies beside act.
      env: {
        HOME: home,
        PATH: [...(options.path ?? []), path.dirname(act), process.env.PATH, "/usr/sbin"].join(":"),
        ACT_DISABLE_VERSION_CHECK: "1",
        ET_CM33_EMULATOR_PYTHON: emulatorPython,
        NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE,
      },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    const streams = [child.stdout, child.stderr].map(async (stream) =>
      Buffer.concat(await stream.toArray()).toString(),
    );
    const [code] = await once(child, "exit");
    try {
      process.kill(-child.pid!, "SIGKILL");
    } catch {
      // With no relays the group is already empty.
    }
    for (const { server } of relays) server.close();
    return { code: code as number | null, ...readRecords((await Promise.all(streams)).join("\n")) };
  }

  return {
    run,
    home,
    toolCache,
    /** Makes the next run a new hosted machine: only the Actions cache is left. */
    forgetToolCache: () => fs.rmSync(toolCache, { recursive: true, force: true }),
  };
}
