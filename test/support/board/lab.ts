// A lab on loopback: labgrid's real coordinator and exporter, the exporter's sshd, and a power switch.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";
import { stringify } from "yaml";
import { findOnPath, run } from "../../../actions/host/process.ts";
import { startTethered, type Tethered } from "../../../actions/host/tethered.ts";
import { repoRoot, scratch, writeTree } from "../files.ts";
import { makeKey, startSshd } from "./sshd.ts";

const tool = (name: string) => path.join(repoRoot, ".tools/labgrid/bin", name);

async function listen(server: net.Server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as net.AddressInfo).port;
}

/** Starts a server of labgrid's, and gives `onLine` all that it prints. */
function serve(name: string, args: string[], cwd: string, onLine: (line: string) => void) {
  const child = startTethered(tool(name), args, { cwd, env: { PYTHONUNBUFFERED: "1" } });
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", onLine);
  return child;
}

/** A switch that labgrid's "simplerest" driver works. */
export async function startPowerSwitch(onChange: (isOn: boolean) => unknown) {
  const outlet = { isOn: true, changes: [] as string[] };
  const server = http.createServer(async ({ url = "" }, response) => {
    const value = /\/([01])$/.exec(url.replace("/outlet/0", ""))?.[1];
    if (value !== undefined) {
      outlet.isOn = value === "1";
      outlet.changes.push(outlet.isOn ? "on" : "off");
      await onChange(outlet.isOn);
    }
    response.end(outlet.isOn ? "1" : "0");
  });
  const port = await listen(server);
  const resource = { model: "simplerest", host: `http://127.0.0.1:${port}/outlet/{index}/{value}`, index: 0 };
  return { outlet, port, resource, stop: () => server.close() };
}

/** Each place has the exporter's group of its name. One with no `resources` has an exporter that is down. */
export type Places = Record<string, { tags?: Record<string, string>; resources?: object }>;

/** The exporter's PATH starts with `tools`, and its /sys/ is the folder `sys`. */
export async function startLab(places: Places, { tools = "", sys = "", isolated = false } = {}) {
  const entries = Object.entries(places);
  const matching = (group: string) => [{ exporter: "*", group, cls: "*" }];
  const folder = scratch({
    "places.yaml": stringify(
      Object.fromEntries(entries.map(([name, { tags = {} }]) => [name, { tags, matches: matching(name) }])),
    ),
    "exporter.yaml": stringify(
      Object.fromEntries(entries.flatMap(([name, { resources }]) => (resources ? [[name, resources]] : []))),
      { aliasDuplicateObjects: false },
    ),
    login: `PATH=${tools}:/usr/bin:/bin; eval "$(printf %s "$SSH_ORIGINAL_COMMAND" | sed 's, /sys/, ${sys}/,')"`,
  });

  // Whatever name labgrid gives the exporter's machine, ssh goes to this sshd.
  const key = makeKey();
  const sshd = await startSshd(key.public, `/bin/sh ${folder}/login`);
  writeTree(folder, {
    known_hosts: sshd.knownHost,
    ssh_config: `HostName 127.0.0.1\nPort ${sshd.port}\nIdentityFile ${key.file}\nUserKnownHostsFile ${folder}/known_hosts\n`,
    "bin/ssh": `#!/bin/sh\nexec ${findOnPath("ssh")} -F ${folder}/ssh_config "$@"\n`,
  });
  fs.chmodSync(path.join(folder, "bin/ssh"), 0o755);

  const history: string[] = [];
  let coordinator: Tethered;
  const direct = await new Promise<number>((resolve) => {
    coordinator = serve("labgrid-coordinator", ["--listen=127.0.0.1:0"], folder, (line) => {
      if (line.startsWith("listening on")) resolve(Number(line.split(":").at(-1)));
      if (/: place (acquired|released)/.test(line)) history.push(line);
    });
  });
  const names = ["--name=rack", "--hostname=127.0.0.1", ...(isolated ? ["--isolated"] : [])];
  const exporter = serve(
    "labgrid-exporter",
    [`-c127.0.0.1:${direct}`, ...names, "exporter.yaml"],
    folder,
    () => 0,
  );
  const client = (...args: string[]) =>
    run(tool("labgrid-client"), [`-x127.0.0.1:${direct}`, ...args], { env: { LG_USERNAME: "colleague" } });
  let hasEnded = false;
  void exporter.exited.then(() => (hasEnded = true));
  const last = entries.findLast(([, { resources }]) => resources)![0];
  while (!(await client("resources")).includes(`/${last}/`))
    if (hasEnded) throw new Error("labgrid's exporter has ended.");

  // Jobs come through a link that a test can break.
  const sockets = new Set<net.Socket>();
  let isLinkUp = true;
  const link = net.createServer({ noDelay: true }, (socket) => {
    const onward = net.connect({ port: direct, host: "127.0.0.1", noDelay: true });
    for (const each of [socket, onward])
      sockets.add(each.on("error", () => 0).on("close", () => (socket.destroy(), onward.destroy())));
    if (isLinkUp) socket.pipe(onward).pipe(socket);
    else socket.destroy();
  });
  const port = await listen(link);

  return {
    port,
    sshd,
    client,
    /** What the coordinator has said of acquiring and releasing. */
    history,
    bin: path.join(folder, "bin"),
    env: { LG_COORDINATOR: `127.0.0.1:${port}`, ET_CM33_LABGRID_PYTHON: tool("python") },
    setLink(isUp: boolean) {
      isLinkUp = isUp;
      if (!isUp) sockets.forEach((socket) => socket.destroy());
    },
    async stop() {
      await Promise.all([coordinator, exporter].map((server) => server.kill()));
      sshd.close();
      link.close();
    },
  };
}

export type Lab = Awaited<ReturnType<typeof startLab>>;
