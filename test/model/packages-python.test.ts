import fs from "node:fs";
import path from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { setLogSink } from "../../actions/host/log.ts";
import { findPython, providePythonEnvironment } from "../../actions/host/python.ts";
import { PYTHON_VERSIONS } from "../../actions/model/packages.ts";
import { scratch } from "../support/files.ts";

setLogSink({ line() {}, annotate() {} });
afterEach(() => void vi.unstubAllEnvs());

/** A machine whose python3 is 3.14, with these in the CI machine's tool cache. They only say their version. */
function machineWith(versions: Record<string, "whole" | "unfinished">) {
  const root = scratch();
  const add = (file: string, version: string) => {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, `#!/bin/sh\necho ${version.replace(/\.\d+$/, "")}; echo "$0"\n`, { mode: 0o755 });
  };
  add(path.join(root, "bin/python3"), "3.14.0");
  for (const [version, state] of Object.entries(versions)) {
    const prefix = path.join(root, "Python", version, process.arch);
    add(path.join(prefix, "bin/python3"), version);
    if (state === "whole") fs.writeFileSync(`${prefix}.complete`, "");
  }
  vi.stubEnv("PATH", path.join(root, "bin"));
  vi.stubEnv("RUNNER_TOOL_CACHE", root);
  vi.stubEnv("ET_CM33_CACHE", scratch());
  return root;
}

test("the newest fitting Python of the CI machine's tool cache stands in for one that is too new", async () => {
  const root = machineWith({
    "3.9.25": "whole",
    "3.10.19": "whole",
    "3.12.12": "whole",
    "3.13.9": "unfinished",
    "3.14.0": "whole",
  });
  expect(await findPython(undefined, PYTHON_VERSIONS)).toEqual({
    executable: path.join(root, "Python/3.12.12", process.arch, "bin/python3"),
    version: "3.12",
  });
  expect(await findPython(undefined)).toMatchObject({ version: "3.14" });
});

test("a Python that the user names is never replaced, and the advice is not to install it again", async () => {
  machineWith({ "3.12.12": "whole" });
  const recipe = { kind: "test", label: "it", installs: [], versions: PYTHON_VERSIONS };
  await expect(
    providePythonEnvironment(recipe, { python: "python3", cache: false, fresh: false }),
  ).rejects.toThrow(
    /3.10 to 3.13 is needed, but .*python3 is 3.14. Name another with "python", or leave that out/,
  );
});

test("with no fitting Python, one is fetched, and a failure names the cause and the settings", async () => {
  vi.stubEnv("ET_CM33_CACHE", scratch());
  const recipe = { kind: "test", label: "it", installs: [], versions: { oldest: "3.0", newest: "3.1" } };
  const nowhere = scratch();
  await expect(
    providePythonEnvironment(recipe, { pipIndex: nowhere, condaMirror: nowhere, cache: false, fresh: false }),
  ).rejects.toThrow(/Cannot install the installer of conda-forge.*3.0 to 3.1 is needed.*"conda-mirror"/);
});
