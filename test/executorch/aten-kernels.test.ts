// They are plain C++, so they run here, on the tensors of the runtime in ExecuTorch's wheel.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { sourcesIn } from "../../actions/executorch/own-kernels.ts";
import { OWN_OPERATORS, PACKED_OPERATORS } from "../../actions/executorch/own-operators.ts";
import { fixture, repoRoot, scratch } from "../support/files.ts";

test("our kernels of ATen's operators give PyTorch's results in any layout, and write nowhere else", () => {
  const operators = [...OWN_OPERATORS].filter(([name]) => !PACKED_OPERATORS.has(name));
  const calls = operators.map(
    ([name, { entry }]) => `if (name == "${name}") return call_own(own::${entry}, stack);`,
  );
  const cwd = scratch({ "operators.h": calls.join("\n") });
  const run = (program: string, args: string[]) =>
    execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe" });
  const python = process.env.TEST_EXPORT_PYTHON!;
  const packages = run(python, ["-c", "import sysconfig; print(sysconfig.get_path('platlib'))"]).trim();
  const [headers, bindings] = ["include", "extension/pybindings"].map((name) =>
    path.join(packages, "executorch", name),
  );
  const project = path.join(repoRoot, "firmware/executorch/project");
  run("g++", [
    ...[
      "-std=gnu++17",
      "-Wall",
      "-Werror",
      "-fPIC",
      "-shared",
      "-DC10_USING_CUSTOM_GENERATED_MACROS",
      "-o",
      "calls.so",
    ],
    ...[
      "-I.",
      `-I${project}/include`,
      `-isystem${headers}`,
      `-isystem${headers}/executorch/runtime/core/portable_type/c10`,
    ],
    fixture("executorch/kernels/aten_calls.cpp"),
    ...sourcesIn("tensors").map((name) => path.join(project, name)),
    `-Wl,-rpath,${bindings}`,
    path.join(
      bindings!,
      fs.readdirSync(bindings!).find((name) => name.startsWith("_portable_lib."))!,
    ),
  ]);
  const names = operators.map(([name]) => name);
  const compared = run(python, [fixture("executorch/kernels/aten_cases.py"), "./calls.so", "150", ...names]);
  expect(compared.trim().split("\n")).toEqual(names);
});
