import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import { decodeText, lastLines, shellQuote } from "../../formats/text.ts";
import { readUserFile, remove } from "../../host/files.ts";
import { log } from "../../host/log.ts";
import { requireTool } from "../../host/system-tools.ts";
import { runTethered, startTethered, type Tethered } from "../../host/tethered.ts";
import type { SshAddress } from "../../settings/run.ts";
import type { Rig } from "../rig.ts";
import { BoardAbsent } from "../route.ts";

const MAX_KNOWN_HOSTS_BYTES = 16 * 1024 * 1024;

/** The first value of an option wins, so these beat the runner's own configuration. */
const FIXED_OPTIONS = [
  "BatchMode yes",
  "StrictHostKeyChecking yes",
  "NoHostAuthenticationForLocalhost no",
  "UpdateHostKeys no",
  "ConnectTimeout 15",
  "ServerAliveInterval 3",
  "ServerAliveCountMax 4",
  "ControlMaster no",
  "ControlPath none",
  "ForwardAgent no",
  "ForwardX11 no",
  "RequestTTY no",
  "RemoteCommand none",
  "LogLevel ERROR",
];

function formatSshAddress({ user, host, port }: SshAddress): string {
  return `${user ? `${user}@` : ""}${host.includes(":") ? `[${host}]` : host}${port ? `:${port}` : ""}`;
}

/** The key goes from memory to an agent that dies with this process. It is never in a file. */
async function startKeyAgent(key: string, socket: string): Promise<Tethered> {
  const agent = startTethered("ssh-agent", ["-D", "-a", socket]);
  agent.stderr.resume();
  await Promise.race([once(agent.stdout, "data"), agent.exited]);
  agent.stdout.resume();
  const { exitCode, output } = await runTethered("ssh-add", ["-"], {
    input: `${key
      .replace(/\r\n?|\\n/g, "\n")
      .replace(/^[ \t]+/gm, "")
      .trim()}\n`,
    env: { SSH_AUTH_SOCK: socket, SSH_ASKPASS_REQUIRE: "never" },
    timeoutSeconds: 30,
  });
  if (exitCode === 0) return agent;
  await agent.kill();
  throw new UserError(
    `"ssh-key" cannot be used. Give the whole private key, from "-----BEGIN" to its last line, with no passphrase.\n${lastLines(output, 3)}`,
  );
}

/** ssh stops at an included file that it does not trust. In a user namespace, root's files belong to nobody. */
export function includeIfTrusted(file: string): string[] {
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) return [];
  if ([0, process.getuid?.()].includes(stats.uid) && (stats.mode & 0o022) === 0) return [`Include ${file}`];
  log.info(`${file} is not used: it belongs to neither root nor this user, or others can write to it.`);
  return [];
}

/** A configuration file, unlike options on the command line, also applies to the jump host. */
function writeConfig(folder: string, { sshKnownHosts, sshKey, sshJump, place }: Rig): string {
  const options = [...FIXED_OPTIONS];
  if (place?.sshProxy && !sshJump)
    options.push(`ProxyCommand ${place.sshProxy.map(shellQuote).join(" ").replaceAll("%", "%%")}`);
  if (sshKnownHosts.length > 0) {
    const lines = sshKnownHosts.map((item) =>
      "line" in item
        ? item.line
        : decodeText(readUserFile(item.file, "known_hosts file", MAX_KNOWN_HOSTS_BYTES)),
    );
    fs.writeFileSync(path.join(folder, "known_hosts"), `${lines.join("\n").replaceAll("\r", "")}\n`);
    options.push(`UserKnownHostsFile ${folder}/known_hosts`, "GlobalKnownHostsFile /dev/null");
  }
  if (sshKey !== undefined)
    options.push(`IdentityAgent ${folder}/agent`, "IdentitiesOnly no", "IdentityFile none");
  options.push("Include ~/.ssh/config", ...includeIfTrusted("/etc/ssh/ssh_config"));
  fs.writeFileSync(path.join(folder, "config"), `${options.join("\n")}\n`);
  return path.join(folder, "config");
}

/** Runs `command` on the board for as long as `work` lasts. */
export async function withSsh<Result>(
  rig: Rig,
  { user, host, port }: SshAddress,
  command: readonly string[],
  work: (ssh: Tethered) => Promise<Result>,
): Promise<Result> {
  if (process.platform === "win32")
    throw new UserError("A board is reached over SSH from Linux or macOS. Use such a runner.");
  const program = requireTool("ssh");
  // A socket's path must be short, and ssh does not quote the path of the configuration for a jump host.
  const folder = fs.mkdtempSync("/tmp/et-cm33-ssh-");
  const cleanUp = (): void => {
    remove(folder);
  };
  process.on("exit", cleanUp);
  const started: Tethered[] = [];
  try {
    if (rig.sshKey !== undefined) started.push(await startKeyAgent(rig.sshKey, `${folder}/agent`));
    const ssh = startTethered(program, [
      ...["-F", writeConfig(folder, rig)],
      ...(rig.sshJump ? ["-J", formatSshAddress(rig.sshJump)] : []),
      ...(user === undefined ? [] : ["-l", user]),
      ...(port === undefined ? [] : ["-p", String(port)]),
      ...["--", host, command.map(shellQuote).join(" ")],
    ]);
    started.push(ssh);
    return await work(ssh);
  } finally {
    await Promise.all(started.map((child) => child.kill()));
    process.off("exit", cleanUp);
    cleanUp();
  }
}

/** Why ssh could not connect, from what it printed. */
export function connectionError(messages: string, address: SshAddress): UserError {
  const board = formatSshAddress(address);
  const said = lastLines(messages, 4);
  if (/IDENTIFICATION HAS CHANGED|Host key for .* has changed/.test(messages)) {
    return new UserError(
      `The host key on the way to ${board} has changed. If the board was flashed anew, put its new key in "ssh-known-hosts".\n${said}`,
    );
  }
  if (messages.includes("Host key verification failed")) {
    return new UserError(
      `The host key on the way to ${board} is not known. Put the output of "ssh-keyscan -p ${address.port ?? 22} ${address.host}" in "ssh-known-hosts", with the jump host's if there is one.\n${said}`,
    );
  }
  if (/Permission denied \(|Too many authentication failures/.test(messages))
    return new UserError(
      `The login to ${board} was refused. Check the user, and that the public half of "ssh-key" is in its authorized_keys.\n${said}`,
    );
  return new BoardAbsent(`Cannot reach ${board}. Check its power, its network and "board-host".\n${said}`);
}
