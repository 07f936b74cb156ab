import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { describe, expect, it } from "vitest";
import { sha256OfFile } from "../../actions/host/hash.ts";
import { cli, cliJson, startCli } from "../support/cli.ts";
import { repoRoot, scratch } from "../support/files.ts";
import { serve } from "../support/http.ts";
import { readOnly, withOwnMounts } from "../support/mishaps.ts";
import { M33_HARD, repackedToolchain, thinToolchain } from "../support/toolchain-archive.ts";

const thin = thinToolchain();
const thinBytes = fs.readFileSync(thin.file);
const setup = (url: string, sha256: string, ...rest: string[]) => [
  "setup-toolchain",
  "--url",
  url,
  "--sha256",
  sha256,
  ...rest,
];
const installed = (cache: string) =>
  fs.existsSync(`${cache}/toolchain`) ? fs.readdirSync(`${cache}/toolchain`) : [];

describe("a real toolchain", () => {
  const real = repackedToolchain();
  const libraries = (root: string) => fs.readdirSync(path.join(root, "arm-none-eabi/lib/thumb")).sort();

  it("is cut down to the Cortex-M33, links with its own libraries, and is downloaded once", async () => {
    const server = await serve((_, response) => fs.createReadStream(real.file).pipe(response));
    const cache = path.join(scratch(), "tool cäche");
    const first = await cliJson(setup(server.url, real.sha256), { cache });
    expect(first.code, first.stderr).toBe(0);
    expect(first.stderr).toContain('set "multilib: all"');
    expect(libraries(first.json.path)).toEqual(["v8-m.main", "v8-m.main+fp"]);
    const libc = execFileSync(`${first.json.path}/bin/arm-none-eabi-gcc`, [
      "-mcpu=cortex-m33",
      "-mfloat-abi=hard",
      "-print-file-name=libc.a",
    ]);
    expect(fs.realpathSync(libc.toString().trim())).toBe(
      `${first.json.path}/arm-none-eabi/lib/${M33_HARD}/libc.a`,
    );

    const second = await cliJson(setup(server.url, real.sha256), { cache });
    expect(second.json).toMatchObject({ path: first.json.path, origin: "tool-cache" });
    expect(server.requests).toHaveLength(1);
  });

  it("stays whole with multilib: all", async () => {
    const { json } = await cliJson(setup(real.file, real.sha256, "--multilib", "all"));
    expect(libraries(json.path)).toContain("v7e-m+fp");
  });
});

describe("other sources", () => {
  it("takes a flat zip", async () => {
    const zip = thinToolchain("zip");
    const { json } = await cliJson(setup(zip.file, zip.sha256.toUpperCase()));
    expect(fs.existsSync(`${json.path}/bin/arm-none-eabi-gcc`)).toBe(true);
  });

  it("takes the system's, and says how to install one", async () => {
    expect((await cliJson(["setup-toolchain", "--version", "System"])).json).toMatchObject({
      path: "/usr",
      origin: "system",
    });
    const without = await cli(["setup-toolchain", "--version", "system"], { env: { PATH: scratch() } });
    expect(without).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("apt-get install -y gcc-arm-none-eabi"),
    });
  });

  it("goes through a proxy, and keeps a URL's password out of the log", async () => {
    let authorization;
    const origin = await serve((request, response) => {
      authorization = request.headers.authorization;
      response.statusCode = origin.requests.length === 1 ? 503 : 200;
      response.end(thinBytes);
    });
    const proxy = await serve((_, response) => response.destroy());
    proxy.server.on("connect", (_, client) => {
      const upstream = net.connect(origin.port, "127.0.0.1", () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
      client
        .on("error", () => upstream.destroy())
        .pipe(upstream)
        .pipe(client);
    });
    const run = await cli(setup("http://me:hunter2@mirror.test/a.tar.xz", thin.sha256), {
      cache: scratch(),
      env: { http_proxy: proxy.url, no_proxy: "" },
    });
    expect(run.code, run.stderr).toBe(0);
    expect(authorization).toBe(`Basic ${btoa("me:hunter2")}`);
    expect(run.stderr).toContain("***@mirror.test/a.tar.xz: the server answered 503");
  });
});

describe("a bad download leaves nothing behind", () => {
  const halfway = (response: any, then: () => void) =>
    response.writeHead(200, { "content-length": thinBytes.length }).write(thinBytes.subarray(0, 100), then);
  it.concurrent.for([
    [
      "a wrong digest",
      (response: any) => response.end("something else"),
      /SHA-256 of its 14 B is [\da-f]{64}, and [\da-f]{64} was expected/,
      1,
    ],
    [
      "a cut download",
      (response: any) => halfway(response, () => response.destroy()),
      /the download was cut after/,
      3,
    ],
    ["a stalled server", (response: any) => halfway(response, () => undefined), /sent nothing for 1 s/, 3],
    ["a silent server", () => undefined, /sent nothing for 1 s/, 3],
    [
      "a web page",
      (response: any) => response.end("\n<!DOCTYPE html><title>Are you human?"),
      /sent a web page/,
      1,
    ],
    ["a missing file", (response: any) => response.writeHead(404).end(), /answered 404/, 1],
  ] as const)("%s", async ([, answer, message, requests], { expect }) => {
    const server = await serve((_, response) => answer(response));
    const cache = scratch();
    const run = await cli(setup(server.url, thin.sha256), { cache, env: { ET_CM33_STALL_SECONDS: "1" } });
    expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
    expect(run.stderr).not.toMatch(/^\s+at /m);
    expect(server.requests).toHaveLength(requests);
    expect(installed(cache)).toEqual([]);
    server.close();
  });

  it("a toolchain that cannot link", async () => {
    const broken = thinToolchain("tar.xz", {
      "bin/arm-none-eabi-g++": "#!/bin/sh\necho cannot find -lc; exit 1\n",
    });
    const cache = scratch();
    const run = await cli(setup(broken.file, broken.sha256), { cache });
    expect(run).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/cannot link a Cortex-M33 program[^]*cannot find -lc/),
    });
    expect(installed(cache)).toEqual([]);
  });

  it("an archive that reaches outside its folder", async () => {
    const outside = scratch();
    const cwd = scratch({ "real/planted": "x", planted: "x" });
    fs.symlinkSync(outside, path.join(cwd, "link"));
    execFileSync(
      "tar",
      [
        "-cPf",
        "a.tar",
        "--transform",
        "s,^real,link,;s,^planted,../../planted,",
        "link",
        "real/planted",
        "planted",
      ],
      { cwd },
    );
    const cache = scratch();
    const run = await cli(setup(`${cwd}/a.tar`, sha256OfFile(`${cwd}/a.tar`)), { cache });
    expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining("Cannot unpack") });
    expect([...fs.readdirSync(outside), ...installed(cache)]).toEqual([]);
  });

  it("a full disk", async () => {
    const big = thinToolchain("tar.xz", { filler: "x".repeat(3_000_000) });
    const cache = scratch();
    const prefix = withOwnMounts(
      `mount -t tmpfs -o size=1m none ${cache} && "$@"; echo "exit $?"; ls ${cache}/toolchain`,
    );
    const run = await cli(setup(big.file, big.sha256), { cache, prefix });
    expect(run).toMatchObject({ stdout: "exit 2\n", stderr: expect.stringMatching(/disk is full/) });
  });
});

describe("bad input", () => {
  it.each([
    [["--version", "14.9"], /Unknown toolchain version "14.9".*12.2.rel1.*system.*"url" and "sha256"/],
    [["--version", "constructor"], /Unknown toolchain version/],
    [["--board", "imx39"], /Unknown board "imx39". Did you mean "imx93"\?/],
    [["--multilib", "m33"], /Input "multilib": Unknown value "m33".*cortex-m33, all/],
    [["--cache", "flase"], /Input "cache": "flase" is neither true nor false/],
    [["--url", "a.tar.xz"], /needs its "sha256"/],
    [["--url", "a.tar.xz", "--sha256", "abc"], /not a SHA-256 digest/],
  ])("%j", async (args, message) => {
    const run = await cli(["setup-toolchain", "--mirror", scratch(), ...args]);
    expect(run).toMatchObject({ code: 2, stdout: "", stderr: expect.stringMatching(message) });
  });
});

describe("the tool cache", () => {
  it("serves two jobs at once from one download", async () => {
    const server = await serve((_, response) => response.end(thinBytes));
    const cache = scratch();
    const runs = await Promise.all([1, 2].map(() => cliJson(setup(server.url, thin.sha256), { cache })));
    expect(runs.map((run) => run.json.origin).sort()).toEqual(["built", "tool-cache"]);
    expect(server.requests).toHaveLength(1);
  });

  it("recovers from a job killed during the download", async () => {
    const cache = scratch();
    const server = await serve((_, response) => {
      if (server.requests.length === 1) response.write(thinBytes.subarray(0, 50), () => victim.kill());
      else response.end(thinBytes);
    });
    const victim = startCli(setup(server.url, thin.sha256), { cache });
    expect((await victim.done).code).toBe(null);
    const { json } = await cliJson(setup(server.url, thin.sha256), { cache });
    expect(installed(cache)).toEqual([path.basename(json.path)]);
  });

  it("is not trusted with fresh", async () => {
    const cache = scratch();
    await cli(setup(thin.file, thin.sha256), { cache });
    expect((await cliJson(setup(thin.file, thin.sha256, "--fresh"), { cache })).json.origin).toBe("built");
  });

  it("costs only a warning when it is read-only", async () => {
    const run = await cli(setup(thin.file, thin.sha256), readOnly(scratch()));
    expect(run).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("warning: Cannot write to the cache"),
    });
  });
});

it("the problem matcher reads GCC's real messages", () => {
  const [pattern] = JSON.parse(fs.readFileSync(`${repoRoot}/data/gcc-matcher.json`, "utf8")).problemMatcher[0]
    .pattern;
  const cwd = scratch({ "my file.c": "\n#warning careful\n" });
  const [line] = execFileSync("sh", ["-c", "arm-none-eabi-gcc -c 'my file.c' 2>&1"], { cwd })
    .toString()
    .split("\n");
  const match = new RegExp(pattern.regexp).exec(line)!;
  expect([pattern.file, pattern.line, pattern.severity].map((group) => match[group])).toEqual([
    "my file.c",
    "2",
    "warning",
  ]);
});
