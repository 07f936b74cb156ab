import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { includeIfTrusted } from "../../actions/targets/remoteproc/ssh.ts";
import { scratch } from "../support/files.ts";

test.each([
  [0o644, "port 2222"],
  [0o666, "port 22"],
])("a machine's ssh_config with the mode %i never stops ssh", (mode, port) => {
  const folder = scratch({ system: "Port 2222\n" });
  const [system, config] = [path.join(folder, "system"), path.join(folder, "config")];
  fs.chmodSync(system, mode);
  fs.writeFileSync(config, includeIfTrusted(system).join("\n"));
  const { stdout, stderr } = spawnSync("ssh", ["-G", "-F", config, "127.0.0.1"], { encoding: "utf8" });
  expect(stdout.split("\n"), stderr).toContain(port);
});
