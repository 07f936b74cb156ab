import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { scratch, writeTree } from "../files.ts";

export function makeKey(passphrase = "") {
  const file = path.join(scratch(), "key");
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", passphrase, "-C", "", "-f", file]);
  return {
    file,
    private: fs.readFileSync(file, "utf8"),
    public: fs.readFileSync(`${file}.pub`, "utf8").trim(),
  };
}

/** A real sshd on loopback, behind a link that a test can break. Every login runs `command`. */
export async function startSshd(authorizedKey: string, command: string) {
  const hostKey = makeKey();
  const folder = scratch();
  writeTree(folder, {
    authorized_keys: `${authorizedKey}\n`,
    sshd_config: `HostKey ${hostKey.file}
      AuthorizedKeysFile ${folder}/authorized_keys
      ForceCommand ${command}
      SetEnv HOME=${folder}
      StrictModes no
      UsePAM no
      PasswordAuthentication no
      KbdInteractiveAuthentication no
      PermitUserRC no
      PermitOpen 127.0.0.1:*
      KexAlgorithms curve25519-sha256`,
  });
  // As root, sshd wants the empty folder that its service makes.
  if (process.getuid?.() === 0) fs.mkdirSync("/run/sshd", { recursive: true });

  const connections = new Map<net.Socket, { sshd: ChildProcess; isSilent: boolean }>();
  const link = { isUp: true, connections: 0, refusals: 0 };
  const server = net.createServer({ noDelay: true }, (socket) => {
    socket.on("error", () => undefined);
    link[link.isUp ? "connections" : "refusals"]++;
    if (!link.isUp) return void socket.destroy();
    const sshd = spawn("/usr/sbin/sshd", ["-i", "-E", `${folder}/log`, "-f", `${folder}/sshd_config`]);
    const connection = { sshd, isSilent: false };
    connections.set(socket, connection);
    sshd.stdin.on("error", () => undefined);
    socket.on("data", (data) => connection.isSilent || sshd.stdin.write(data));
    sshd.stdout.on("data", (data) => connection.isSilent || socket.write(data));
    socket.on("close", () => connection.isSilent || sshd.stdin.end());
    sshd.on("close", () => {
      connections.delete(socket);
      socket.end();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as net.AddressInfo;

  return {
    port,
    link,
    address: `${os.userInfo().username}@127.0.0.1:${port}`,
    knownHost: `[127.0.0.1]:${port} ${hostKey.public}`,
    /** Both ends see the connection close. */
    cut: () => connections.forEach((_, socket) => socket.destroy()),
    /** Neither end is told, as when a cable is pulled. */
    silence: () => connections.forEach((connection) => (connection.isSilent = true)),
    close() {
      server.close();
      for (const [socket, { sshd }] of connections) {
        socket.destroy();
        sshd.stdin?.end();
      }
    },
  };
}
