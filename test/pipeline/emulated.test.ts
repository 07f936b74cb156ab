// With no board attached, the pipeline runs an i.MX 93 firmware on the emulator.
import fs from "node:fs";
import { expect, it } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { sdkProfile } from "../../actions/sdk/profile.ts";
import { cliJson } from "../support/cli.ts";
import { fixture, repoRoot, scratch } from "../support/files.ts";

// The project uses nothing of the SDK, so empty files stand in for it.
const sdkFiles = ["cmake/toolchain/armgcc.cmake", ...Object.keys(sdkProfile(findBoard("imx93"))!.requires)];
const cwd = scratch({
  ...Object.fromEntries(sdkFiles.map((name) => [`mcuxsdk/${name}`, ""])),
  "et-cm33.yml": `board: imx93\ntoolchain: system\nproject: board\nsdk: mcuxsdk\npython: ${repoRoot}/.tools/python/bin/python\n`,
});
fs.cpSync(fixture("workflows/project/board"), `${cwd}/board`, { recursive: true });
fs.cpSync(fixture("run/foreign"), `${cwd}/board`, { recursive: true });

const pipeline = async (...args: string[]) => (await cliJson(["pipeline", ...args], { cwd })).json;
const runStage = (json: any) => json.stages.find(({ name }: any) => name === "Run");

it("runs the board's own ELF, says that it was emulated, and can fail there", async () => {
  expect(await pipeline("--expect", "Hello from")).toMatchObject({
    verdict: "pass",
    ran: true,
    ranOn: "imx93-emulated",
    emulated: true,
  });
  expect((await pipeline("--expect", "Goodbye")).verdict).toBe("fail");
});

it("runs a project that nothing could judge, and does not call that a pass", async () => {
  expect(await pipeline()).toMatchObject({ verdict: "flashed", ran: true });
});

it("stops with an error at a peripheral that is not modelled, unless the run is left to a board", async () => {
  const main = `${cwd}/board/main.c`;
  fs.writeFileSync(main, `#define THEN *(volatile int*)0x443A0000 = 1\n${fs.readFileSync(main, "utf8")}`);
  const json = await pipeline("--expect", "Done");
  expect(json.verdict).toBe("error");
  expect(runStage(json)).toMatchObject({ verdict: "error", detail: expect.stringMatching(/0x443A0000/i) });
  expect(await pipeline("--expect", "Done", "--run", "false")).toMatchObject({
    verdict: "pass",
    deferred: [{ what: "expect", to: "run-firmware" }],
  });
});
