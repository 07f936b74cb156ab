import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { cli } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { FAULTS, type GitHub, startGitHub } from "../support/github.ts";
import { runStep } from "../support/github/action.ts";
import { linkFirmware } from "../support/github/firmware.ts";

const ZIP = "app-v1.10.0-firmware.zip";
let github: GitHub;
let current: string, rebuilt: string, older: string;

async function bundleFolder(version: string, tableBytes: number) {
  const folder = scratch();
  await cli(["package-firmware", "--elf", "app.elf", "--version", version, "--bundle-dir", folder], {
    cwd: linkFirmware(tableBytes),
  });
  return folder;
}

beforeAll(async () => {
  [current, rebuilt, older] = await Promise.all([
    bundleFolder("v1.10.0", 5000),
    bundleFolder("v1.10.0", 6000),
    bundleFolder("v1.9.0", 1000),
  ]);
});

beforeEach(async () => {
  github = await startGitHub();
  return github.close;
});

function publish(folder: string, inputs = {}, tag = "v1.10.0") {
  return runStep("publish-release", github.startRun({ tag, permissions: { contents: "write" } }), {
    path: folder,
    ...inputs,
  });
}

function addRelease(tag: string, changes: object = {}) {
  const asset = {
    id: github.state.nextId(),
    name: `app-${tag}-firmware.zip`,
    content: Buffer.from("no zip"),
    state: "uploaded" as const,
  };
  github.state.releases.push({
    id: github.state.nextId(),
    tag_name: tag,
    name: tag,
    body: "",
    draft: false,
    prerelease: false,
    assets: [asset],
    ...changes,
  });
  return github.state.releases.at(-1)!;
}

function expectPublished(folder: string) {
  const [release, ...others] = github.state.releases.filter(({ tag_name }) => tag_name === "v1.10.0");
  expect([release!.draft, others]).toEqual([false, []]);
  const downloads = scratch(Object.fromEntries(release!.assets.map(({ name, content }) => [name, content])));
  expect(execFileSync("sha256sum", ["--check", "SHA256SUMS"], { cwd: downloads }).toString()).toBe(
    `${ZIP}: OK\n`,
  );
  expect(fs.readFileSync(path.join(downloads, ZIP)).equals(fs.readFileSync(path.join(folder, ZIP)))).toBe(
    true,
  );
  return release!;
}

test("the notes compare with the highest earlier release, not the latest, a draft or a candidate", async () => {
  await publish(older, {}, "v1.9.0");
  addRelease("v1.2.0");
  addRelease("v2.0.0");
  addRelease("v1.9.5", { draft: true });
  addRelease("v1.10.0-rc1", { prerelease: true });
  github.state.maxPageSize = 2;
  expect(await publish(current)).toMatchObject({
    code: 0,
    warnings: "",
    outputs: { url: expect.stringContaining("/tag/v1.10.0") },
  });
  expect(expectPublished(current).body).toMatch(/FLASH.*\+4,000 B[^]*Compared with v1.9.0/);
});

test("a re-run changes nothing, even when its bytes differ", async () => {
  await publish(current);
  github.calls.length = 0;
  expect(await publish(current)).toMatchObject({ code: 0, warnings: "" });
  expect(await publish(rebuilt)).toMatchObject({
    code: 0,
    warnings: expect.stringContaining("left as it was"),
  });
  expect(github.calls.filter((call) => !call.startsWith("GET"))).toEqual([]);
  expectPublished(current);
});

test("a draft is finished: its text stays, and its stale assets and notes are replaced", async () => {
  addRelease("v1.10.0", { draft: true, body: "By hand." });
  await publish(rebuilt, { draft: "true" });
  expect(github.state.releases[0]!.draft).toBe(true);
  await publish(current);
  const { body } = expectPublished(current);
  expect(body).toMatch(/^By hand\./);
  expect(body.match(/## Firmware/g)).toHaveLength(1);
});

test("gateway errors after a draft was created and during an upload leave one whole release", async () => {
  addRelease("v1.9.0");
  github.intercept(/^POST ~\/releases/, (proceed) => proceed() && FAULTS.badGateway());
  github.intercept(/^POST \/uploads/, (proceed) => {
    proceed();
    Object.assign(github.state.releases[1]!.assets[0]!, { state: "starter", content: Buffer.of() });
    return FAULTS.badGateway();
  });
  expect(await publish(current)).toMatchObject({
    code: 0,
    warnings: expect.stringContaining("do not show the change"),
  });
  expectPublished(current);
});

test("an upload that keeps failing publishes nothing", async () => {
  github.intercept(/^POST \/uploads/, FAULTS.badGateway, Infinity);
  expect(await publish(current)).toMatchObject({
    code: 2,
    errors: expect.stringMatching(/answered 502.*again later/),
  });
  expect(github.state.releases).toMatchObject([{ draft: true }]);
});

test("a release that a person has published gets its firmware, unless it is immutable", async () => {
  addRelease("v1.10.0", { assets: [] });
  expect(await publish(current)).toMatchObject({
    code: 2,
    errors: expect.stringContaining("Push a new tag"),
  });
  github.state.immutableReleases = false;
  await publish(current);
  expect(expectPublished(current).body).toContain("FLASH");
});

test("a damaged bundle and a read-only token are refused", async () => {
  const damaged = scratch({ [ZIP]: fs.readFileSync(path.join(current, ZIP)).subarray(0, 500) });
  expect((await publish(damaged)).errors).toContain("not a whole zip archive");
  expect(
    (await runStep("publish-release", github.startRun({ tag: "v1" }), { path: current })).errors,
  ).toContain('"contents: write"');
  expect(github.state.releases).toEqual([]);
});

test("a board's firmware is downloaded from a release, or the reason is given", async () => {
  addRelease("v1", {
    assets: [{ id: 1, name: "app-v1-imx93.zip", content: Buffer.from("bundle"), state: "uploaded" }],
  });
  const download = (inputs: object) =>
    runStep("download-firmware", github.startRun(), { path: "firmware", board: "imx93", ...inputs });
  expect(fs.readFileSync((await download({ release: "v1" })).outputs.bundle!, "utf8")).toBe("bundle");
  expect((await download({ release: "v1", board: "rt700" })).errors).toContain(
    "Its assets: app-v1-imx93.zip",
  );
  expect((await download({ release: "v2" })).errors).toContain("no published release");
  expect((await download({})).errors).toContain('"needs"');
});
