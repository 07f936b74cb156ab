import fs from "node:fs";
import path from "node:path";
import { UserError } from "../formats/errors.ts";
import { type Entry, provide } from "../host/cache/store.ts";
import { remove } from "../host/files.ts";
import { withProgress } from "../host/progress.ts";
import type { ToolchainSettings } from "../settings/toolchain.ts";
import { keepCortexM33Libraries, proveByLinking } from "./multilib.ts";
import type { Archive } from "./releases.ts";
import { describeToolchain, toolPath } from "./toolchain.ts";

/** Raise this when the same archive would give a different folder. */
const LAYOUT_VERSION = 1;

/** Arm's archives have one top folder, except the newer Windows ones, which have none. */
function findRoot(unpacked: string, archive: Archive): string {
  const candidates = [unpacked, ...fs.readdirSync(unpacked).map((name) => path.join(unpacked, name))];
  const root = candidates.find(
    (folder) =>
      fs.lstatSync(folder).isDirectory() && fs.existsSync(toolPath({ bin: path.join(folder, "bin") }, "gcc")),
  );
  if (root === undefined) {
    throw new UserError(
      `${archive.urls.join(", ")} holds no bin/arm-none-eabi-gcc for this system. Use the arm-none-eabi archive for ${process.platform}.`,
    );
  }
  return root;
}

export function installToolchain(archive: Archive, settings: ToolchainSettings): Promise<Entry> {
  const label = `Arm GNU Toolchain (${archive.release})`;
  return provide(
    {
      kind: "toolchain",
      label,
      key: { archive: archive.sha256, multilib: settings.multilib, layout: LAYOUT_VERSION },
      async build(folder) {
        const [{ download }, { unpack }] = await Promise.all([
          import("../host/download.ts"),
          import("../host/archive.ts"),
        ]);
        const [file, unpacked] = [path.join(folder, ".archive"), path.join(folder, ".unpacked")];
        await download({ label, urls: archive.urls, sha256: archive.sha256, file });
        await withProgress(`Unpacking ${label}`, () => unpack(file, unpacked));
        const root = findRoot(unpacked, archive);
        for (const name of fs.readdirSync(root))
          fs.renameSync(path.join(root, name), path.join(folder, name));
        [file, unpacked].forEach(remove);

        const toolchain = await describeToolchain(folder);
        if (settings.multilib === "cortex-m33") await keepCortexM33Libraries(toolchain);
        await proveByLinking(toolchain);
      },
    },
    settings,
  );
}
