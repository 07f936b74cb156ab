// Renode's command line, over its standard streams: its other ways in listen on every network interface.
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";
import { lastLines } from "../../formats/text.ts";
import { collect, startTethered } from "../../host/tethered.ts";
import { RigError } from "../route.ts";
import type { Renode } from "./installation.ts";

export interface Monitor {
  /** Returns the lines that the commands print, and the log's. Await each call before the next. */
  run(...commands: string[]): Promise<string[]>;
  kill(): Promise<void>;
}

/** The log must be in step with the commands. */
const CONFIG = "[general]\nuse-synchronous-logging = True\n";
const DONE = "et-cm33-done";
const FAILURE =
  /There was an error executing command|^No such command or device|^Could not tokenize|^Fatal error/m;

export function startMonitor({ command, args, root }: Renode, folder: string): Monitor {
  const config = path.join(folder, "config");
  fs.writeFileSync(config, CONFIG);
  const child = startTethered(
    command,
    [...args, "--config", config, "--console", "--disable-gui", "--plain"],
    {
      // Where it has no marker file, as under conda, Renode looks for its scripts here.
      cwd: root,
      env: {
        XDG_CONFIG_HOME: folder,
        TMPDIR: folder,
        DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: "1",
        DOTNET_TieredPGO: "0",
        DOTNET_EnableDiagnostics: "0",
      },
    },
  );
  const errors = collect(child.stderr);
  const output = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async run(...commands) {
      child.stdin.write([...commands, `echo "${DONE}"`, ""].join("\n"));
      const lines: string[] = [];
      for (let line = await output.next(); !line.done; line = await output.next()) {
        if (line.value.trim() !== DONE) {
          lines.push(line.value.trim());
          continue;
        }
        const failure = lines.findIndex((each) => FAILURE.test(each));
        if (failure < 0) return lines;
        throw new RigError(`Renode refused a command:\n${lines.slice(failure, failure + 8).join("\n")}`);
      }
      const exitCode = await child.exited;
      throw new RigError(
        `Renode stopped with exit code ${exitCode}:\n${lastLines(`${lines.join("\n")}\n${errors()}`, 10)}`,
      );
    },
    kill: () => child.kill(),
  };
}
