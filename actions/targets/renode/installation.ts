import fs from "node:fs";
import path from "node:path";
import { UserError } from "../../formats/errors.ts";
import { cacheRoot } from "../../host/cache/location.ts";
import { provide } from "../../host/cache/store.ts";
import { condaChannel, type CondaPackage, installCondaPackage } from "../../host/conda.ts";
import { remove } from "../../host/files.ts";
import { findOnPath } from "../../host/process.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";

export interface Renode {
  command: string;
  args: string[];
  /** The folder that holds `platforms`. */
  root: string;
}

const KIND = "renode";
const PINNED_FOR = "linux-x64";
const PACKAGES: CondaPackage[] = [
  {
    file: "linux-64/renode-cli-1.16.1-hfc2019e_0.conda",
    sha256: "c7f970aee955bce3c68e087201530128eaedbe4bc1ad84c347442f8a2ac53098",
  },
  {
    file: "linux-64/dotnet-runtime-10.0.0-h84d6215_0.conda",
    sha256: "6cd38decdc40b67427c532beeb1bebb7d43881f005ac405b07f0c0ebccb0817d",
  },
];

/** conda's own launcher works only in an activated environment. */
function inCondaPrefix(prefix: string): Renode {
  return {
    command: path.join(prefix, "lib", "dotnet", "dotnet"),
    args: ["exec", path.join(prefix, "libexec", "renode-cli", "Renode.dll")],
    root: path.join(prefix, "share", "renode-cli"),
  };
}

function installedAt(program: string): Renode {
  const command = fs.existsSync(program) ? path.resolve(program) : findOnPath(program);
  if (command === undefined)
    throw new UserError(`"renode" is ${program}, which does not exist. Check the path.`);
  const folder = path.dirname(fs.realpathSync(command));
  const layouts = [
    inCondaPrefix(path.dirname(folder)),
    ...[folder, path.dirname(folder), "/opt/renode"].map((root) => ({ command, args: [], root })),
  ];
  const renode = layouts.find(({ root }) => fs.existsSync(path.join(root, "platforms")));
  if (renode) return renode;
  throw new UserError(
    `${command} has no folder "platforms" beside it. Set "renode" to the program in Renode's own folder.`,
  );
}

/** Whether a run would need no download. */
export function isRenodeInstalled(settings: EmulatorSettings): boolean {
  if ((settings.renode ?? findOnPath("renode")) !== undefined) return true;
  const entries = path.join(cacheRoot(), KIND);
  return (
    fs.existsSync(entries) &&
    fs
      .readdirSync(entries)
      .some((id) => /^\w+$/.test(id) && fs.existsSync(inCondaPrefix(path.join(entries, id)).root))
  );
}

/** The one that the user names, else the one on PATH, else the pinned one. */
export async function provideRenode(settings: EmulatorSettings): Promise<Renode> {
  const program = settings.renode ?? findOnPath("renode");
  if (program !== undefined) return installedAt(program);
  if (`${process.platform}-${process.arch}` !== PINNED_FOR)
    throw new UserError(
      'Renode is pinned only for Linux on x86-64. Install Renode 1.16.1, and name it with "renode".',
    );
  const entry = await provide(
    {
      kind: KIND,
      label: "Renode 1.16.1",
      key: { packages: PACKAGES },
      async build(folder) {
        const channel = await condaChannel(settings);
        for (const each of PACKAGES) await installCondaPackage(each, folder, channel);
        // Its own tests, which are a third of it.
        remove(path.join(folder, "etc"));
      },
    },
    settings,
  );
  return inCondaPrefix(entry.path);
}
