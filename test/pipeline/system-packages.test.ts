import fs from "node:fs";
import { expect, it } from "vitest";
import { scratch } from "../support/files.ts";
import { runStep } from "../support/github/action.ts";

/** A PATH with no QEMU, and an apt-get that only notes what it is asked. */
function machineWithoutQemu() {
  const bin = scratch({
    "apt-get": '#!/bin/sh\necho "$@" >>"$0.log"\n',
    sudo: '#!/bin/sh\nshift\nexec "$@"\n',
    "apt-get.log": "",
  });
  for (const name of ["apt-get", "sudo"]) fs.chmodSync(`${bin}/${name}`, 0o755);
  for (const name of ["env", "git", "python3", "xz"]) fs.symlinkSync(`/usr/bin/${name}`, `${bin}/${name}`);
  return bin;
}

it.each([
  ["github-hosted", { board: "qemu" }, /update\n.*install -y --no-install-recommends qemu-system-arm\n$/],
  ["github-hosted", { board: "qemu", toolchain: "system" }, /gcc-arm-none-eabi .* qemu-system-arm\n$/],
  ["github-hosted", { board: "imx93" }, /^$/],
  ["github-hosted", { board: "imx93", backend: "cortex-m" }, /^$/],
  ["github-hosted", { board: "qemu", "install-packages": "false" }, /^$/],
  ["self-hosted", { board: "qemu" }, /^$/],
])("on a %s runner with %j", async (kind, inputs, asked) => {
  const bin = machineWithoutQemu();
  const { code } = await runStep(
    "system-packages",
    { payload: {}, env: { PATH: bin, RUNNER_ENVIRONMENT: kind } } as any,
    inputs,
  );
  expect(code).toBe(0);
  expect(fs.readFileSync(`${bin}/apt-get.log`, "utf8")).toMatch(asked);
});
