import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, it, vi } from "vitest";
import { listFiles } from "../../actions/host/files.ts";
import { remoteFor, ShallowClone } from "../../actions/host/git.ts";
import { sha256OfFolder } from "../../actions/host/hash.ts";
import { gitSettingsFor } from "../../actions/sdk/git-token.ts";
import { cli, cliJson, type CliOptions, startCli } from "../support/cli.ts";
import { scratch } from "../support/files.ts";
import { killAt, killPoints, proxyTo, readOnly, smallDisk } from "../support/mishaps.ts";
import { commitTo, LINKER_SCRIPT, linkerScript, makeUpstream, serveGit } from "./upstream.ts";

let upstream: ReturnType<typeof makeUpstream>;
beforeAll(() => {
  upstream = makeUpstream();
});

function argumentsOf(args: string[]) {
  const unless = (flag: string, value: string) => (args.includes(flag) ? [] : [flag, value]);
  return [
    "setup-sdk",
    "--no-venv",
    ...unless("--board", "imx93"),
    ...unless("--git-mirror", upstream.mirror),
    ...args,
  ];
}

async function setUp(args: string[] = [], options: CliOptions = {}) {
  const result = await cliJson(argumentsOf(args), options);
  expect(result.code, result.stderr).toBe(0);
  return { ...result.json, files: listFiles(result.json.mcuxsdk), stderr: result.stderr };
}

async function refusal(args: string[], options: CliOptions = {}) {
  const result = await cli(argumentsOf(args), options);
  expect(result.code, result.stderr).toBe(2);
  return result.stderr;
}

describe("what is fetched", () => {
  it("leaves out what is known to be foreign, and keeps what is new", async () => {
    const sdk = await setUp([], { cwd: path.join(scratch({ "sp ace é/x": "" }), "sp ace é") });
    expect(sdk.files).toEqual([
      "COPYING-BSD-3",
      "MCUX_VERSION",
      "arch/arm/CMSIS/Core/Include/core_cm33.h",
      "brand-new/needed.cmake",
      "cmake/toolchain/armgcc.cmake",
      "components/uart/uart.c",
      LINKER_SCRIPT,
      "devices/i.MX/shared.cmake",
      "drivers/dsc_pwm/Kconfig",
      "drivers/lpuart/fsl_lpuart.c",
      "examples/_boards/_shared/new.c",
      "examples/_boards/mcimx93evk/variable.cmake",
      "examples/usb_examples/Kconfig.shared",
      "middleware/eiq/CMakeLists.txt",
      "middleware/eiq/ethos-u-core-software/core_driver/src/ethosu_driver.c",
      "middleware/eiq/ethos-u-core-software/core_driver/src/ethosu_log.h",
      "middleware/eiq/mpp/CMakeLists.txt",
    ]);
    expect(sdk.environment.SdkRootDirPath).toBe(sdk.workspace);
    expect(sdk.mcuxsdk).toBe(path.join(sdk.workspace, "mcuxsdk"));
  });

  it("gives the RT700 its own version, one file of TF-M, and its guide's SdkRootDirPath", async () => {
    const sdk = await setUp(["--board", "rt700"]);
    expect(sdk.version).toBe("v26.06.00-LTS");
    expect(sdk.environment.SdkRootDirPath).toBe(sdk.mcuxsdk);
    expect(sdk.files.filter((name: string) => /^(middleware|devices)/.test(name))).toEqual([
      "devices/RT/RT700/MIMXRT798S/x.h",
      "middleware/tfm/tf-m/platform/ext/common/syscalls_stub.c",
    ]);
  });

  it("adds projects and paths", async () => {
    const sdk = await setUp([
      "--projects",
      "FreeRTOS-Kernel",
      "--paths",
      "mcuxsdk\\examples\\usb_examples\\",
      "--paths",
      "middleware/tfm/tf-m/**/big.c",
    ]);
    expect(sdk.files).toEqual(
      expect.arrayContaining([
        "rtos/freertos/freertos-kernel/tasks.c",
        "examples/usb_examples/main.c",
        "middleware/tfm/tf-m/secure/big.c",
      ]),
    );
    expect(sdk.files).not.toContain("middleware/tfm/tf-m/platform/ext/common/syscalls_stub.c");
  });

  it("fetches the board's whole list, less its private projects", async () => {
    const sdk = await setUp(["--scope", "board", "--version", "26.6 lts"]);
    expect(fs.readFileSync(path.join(sdk.mcuxsdk, "middleware/eiq/mpp/CMakeLists.txt"), "utf8")).toBe(
      "the real one",
    );
    expect(sdk.files).toContain("scripts/guigenerator/big.rb");
    expect(sdk.files).not.toContain("examples/_boards/frdmk22f/board.c");
    expect(sdk.files).not.toContain("rtos/freertos/freertos-kernel/tasks.c");
  });

  it("follows a manifest that imports NXP's, a branch that moves, and submodules", async () => {
    const inner = commitTo(upstream.repository("inner"), { "inner.c": "" });
    const own = (text: string) =>
      commitTo(upstream.repository("own"), {
        "own.c": text,
        ".gitmodules": '[submodule "x"]\npath = inner\nurl = ../inner\n',
        inner: { commit: inner },
      });
    const fork = path.join(scratch(), "fork");
    const west = `manifest:
  projects:
    - { name: mcu-sdk-components, url: "https://github.com/nxp-mcuxpresso/own", revision: main, path: deps/mcuxsdk/components, submodules: true }
    - { name: nxp, url: "https://github.com/nxp-mcuxpresso/mcuxsdk-manifests", revision: v25.09.00, import: { path-prefix: deps } }`;
    commitTo(fork, { "west.yml": west });
    for (const text of ["first", "second"]) {
      own(text);
      const sdk = await setUp(["--manifest", fork, "--version", "main"]);
      expect(fs.readFileSync(path.join(sdk.mcuxsdk, "components/own.c"), "utf8")).toBe(text);
      expect(sdk.files).toContain("components/inner/inner.c");
    }
  });
});

describe("caching", () => {
  it("asks nobody on a warm run, and misses only when the files would differ", async () => {
    const server = await serveGit(upstream.mirror);
    const options = { cache: scratch() };
    const origin = async (...args: string[]) =>
      (await setUp(["--git-mirror", server.url, ...args], options)).origin;
    expect(await origin()).toBe("built");
    server.requests.length = 0;
    expect(await origin("--version", "25.9.0")).toBe("tool-cache");
    expect(server.requests).toEqual([]);
    // This release pins the same commits.
    expect(await origin("--version", "v26.06.00-LTS")).toBe("tool-cache");
    expect(await origin("--paths", "examples/usb_examples")).toBe("built");
    expect(await origin("--fresh")).toBe("built");
    expect(await origin("--projects", "freertos-kernel")).toBe("built");
    expect(await origin("--scope", "board", "--version", "v26.06.00-LTS")).toBe("built");
    // Other folders, addresses and tokens lead to the same files.
    const elsewhere = ["--path", path.join(scratch(), "sdk"), "--git-token", "unused"];
    expect((await setUp(elsewhere, options)).origin).toBe("tool-cache");
    const revision = commitTo(
      upstream.repository("CMSIS"),
      { "Core/Include/core_cm33.h": "next" },
      "refs/heads/next",
    );
    upstream.release("refs/tags/moved", [{ name: "CMSIS", path: "mcuxsdk/arch/arm/CMSIS", revision }]);
    expect(await origin("--version", "moved")).toBe("built");
  });

  it("keeps a patch, even one made in place, from the cache and the next job", async () => {
    const job = () => setUp([], { env: { RUNNER_TEMP: scratch() } });
    fs.appendFileSync(path.join((await job()).mcuxsdk, LINKER_SCRIPT), "patched");
    const next = await job();
    expect(next.origin).toBe("tool-cache");
    expect(fs.readFileSync(path.join(next.mcuxsdk, LINKER_SCRIPT), "utf8")).toBe(linkerScript);
  });

  it("gives the same bytes after kills at seeded points", async () => {
    const options = { cache: scratch(), cwd: scratch() };
    // A run starts more programs than this even when its manifest is cached.
    for (const point of killPoints(9, 4, 40))
      expect(await killAt(point, argumentsOf([]), options), JSON.stringify(point)).toBeNull();
    const sdk = await setUp([], options);
    expect(sha256OfFolder(sdk.mcuxsdk)).toBe(sha256OfFolder((await setUp()).mcuxsdk));
    expect(fs.readdirSync(path.join(options.cache, "sdk"))).toHaveLength(1);
  });

  it("works from a read-only cache, and around a damaged entry in it", async () => {
    const cache = scratch();
    const right = sha256OfFolder((await setUp([], { cache })).mcuxsdk);
    expect((await setUp([], readOnly(cache))).origin).toBe("tool-cache");

    const [entry] = fs.readdirSync(path.join(cache, "sdk"));
    fs.truncateSync(path.join(cache, "sdk", entry, "mcuxsdk", LINKER_SCRIPT), 9);
    for (const options of [readOnly(cache), { cache }]) {
      const sdk = await setUp([], options);
      expect([sdk.origin, sha256OfFolder(sdk.mcuxsdk)]).toEqual(["built", right]);
      expect(sdk.stderr).toMatch(/warning: .* is damaged/);
    }
  });

  it("says so when the disk fills up", async () => {
    const disk = smallDisk(200);
    expect(await refusal(["--output-dir", disk.output], disk)).toMatch(/The disk (is|may be) full/);
  });

  it("survives a kill in mid-fetch, and two runs at once", async () => {
    let held = false;
    const server = await serveGit(
      upstream.mirror,
      (request) => !held && (held = request.url!.includes("examples")),
    );
    const options = { cache: scratch(), cwd: scratch() };
    const killed = startCli(argumentsOf(["--git-mirror", server.url]), options);
    await vi.waitUntil(() => held, { timeout: 60_000 });
    killed.kill();
    await killed.done;
    const [one, other] = await Promise.all([setUp([], options), setUp([], options)]);
    expect([one.origin, other.origin].sort()).toEqual(["built", "tool-cache"]);
    expect(sha256OfFolder(one.mcuxsdk)).toBe(sha256OfFolder((await setUp()).mcuxsdk));
    expect(fs.readdirSync(path.join(options.cache, "sdk"))).toHaveLength(1);
    server.close();
  });
});

describe("an SDK on the machine", () => {
  it("is taken by either of its roots, and copied for a job", async () => {
    const own = await setUp();
    fs.rmSync(path.join(own.workspace, "et-cm33-sdk.json"));
    for (const folder of [own.workspace, own.mcuxsdk])
      expect(await setUp(["--sdk", folder])).toMatchObject({
        mcuxsdk: own.mcuxsdk,
        version: "v25.09.00",
        origin: "machine",
      });

    const env = { RUNNER_TEMP: scratch(), RUNNER_ENVIRONMENT: "self-hosted" };
    const refused = await cli(["apply-patches", "--sdk", own.mcuxsdk], { env });
    expect([refused.code, refused.stderr]).toEqual([2, expect.stringContaining("Other jobs share")]);
    const copy = await setUp(["--sdk", own.mcuxsdk], { env });
    const patched = await cliJson(["apply-patches", "--sdk", own.mcuxsdk], {
      env: { ...env, ...copy.environment },
    });
    expect(patched.json.root).toBe(copy.mcuxsdk);
    expect(fs.readFileSync(path.join(own.mcuxsdk, LINKER_SCRIPT), "utf8")).toBe(linkerScript);
  });
});

describe("a copy replaces only a copy", () => {
  it("and keeps the user's files that lie beside one, or in its place", async () => {
    const cwd = scratch();
    const { workspace, mcuxsdk } = await setUp([], { cwd });
    fs.writeFileSync(path.join(workspace, "notes.txt"), "mine");
    expect(await refusal(["--fresh"], { cwd })).toContain("holds other files, such as notes.txt");
    fs.rmSync(mcuxsdk, { recursive: true });
    expect(await refusal(["--path", workspace], { cwd })).toContain("notes.txt");
    expect(await refusal(["--path", path.join(workspace, "notes.txt")], { cwd })).toContain("is a file");
    expect(fs.readFileSync(path.join(workspace, "notes.txt"), "utf8")).toBe("mine");
  });

  it("and never the SDK that it is made from", async () => {
    const cwd = scratch({ "app/main.c": "" });
    const own = path.join(cwd, "build/imx93/.patched-sdk");
    await setUp(["--path", own]);
    const { code, stderr } = await cli(
      [
        "build-firmware",
        "--board=imx93",
        "--toolchain=system",
        "--app=app",
        "--sdk",
        own,
        "--patches=imx93-got",
      ],
      { cwd },
    );
    expect([code, stderr]).toEqual([2, expect.stringContaining("holds the SDK that is to be copied")]);
  });

  it("and goes through a link", async () => {
    const [cwd, target] = [scratch(), scratch()];
    fs.symlinkSync(target, path.join(cwd, "sdk"));
    await setUp(["--path", "sdk"], { cwd });
    expect(fs.readlinkSync(path.join(cwd, "sdk"))).toBe(target);
    expect(fs.existsSync(path.join(target, "mcuxsdk", LINKER_SCRIPT))).toBe(true);
  });
});

describe("the job's token", () => {
  const JOB = `Basic ${Buffer.from("x-access-token:job-token").toString("base64")}`;

  /** A board whose SDK is a repository on a stand-in for GitHub. */
  async function fetchFrom(
    refuses: (authorization: string | undefined, count: number) => boolean,
    asMirror = false,
  ) {
    const seen: (string | undefined)[] = [];
    const { url } = await serveGit(upstream.mirror, ({ headers }, response) => {
      seen.push(headers.authorization);
      return refuses(headers.authorization, seen.length) && !!response.writeHead(401).end();
    });
    const cwd = scratch({
      "mine/board.json": '{ "extends": "qemu" }',
      "mine/sdk.json": JSON.stringify({ git: `${url}/nxp-mcuxpresso/mpp`, version: "main" }),
    });
    const { code } = await cli(["setup-sdk", "--board=./mine", ...(asMirror ? ["--git-mirror", url] : [])], {
      cwd,
      cache: scratch(),
      env: { GITHUB_SERVER_URL: url, GITHUB_TOKEN: "job-token" },
    });
    return { code, seen: [...new Set(seen)] };
  }

  it("goes to GitHub, whose refusal is tried again", async () => {
    expect(await fetchFrom((_, count) => count === 1)).toEqual({ code: 0, seen: [JOB] });
  });

  it("never goes to a mirror", async () => {
    expect(await fetchFrom(() => false, true)).toEqual({ code: 0, seen: [undefined] });
    expect(remoteFor("https://github.com.test/a/b", { githubToken: "job" }).token).toBeUndefined();
  });

  it("is left out in the end, if GitHub does not take it", async () => {
    expect(await fetchFrom((token, count) => token === JOB && count < 3)).toEqual({
      code: 0,
      seen: [JOB, undefined],
    });
  });
});

describe("a server", () => {
  it("gets the token only if it is the manifest's, and the token reaches no log or file", async () => {
    const credentials = Buffer.from("x-access-token:s3cret-token").toString("base64");
    const seen: unknown[] = [];
    const other = await serveGit(upstream.mirror, (request) => seen.push(request.headers.authorization) < 0);
    const own = await serveGit(
      upstream.mirror,
      (request, response) =>
        request.headers.authorization !== `Basic ${credentials}` && !!response.writeHead(401).end(),
    );
    const url = (base: string, name: string) => `${base}/nxp-mcuxpresso/${name}`;
    const settings = { sdkManifest: url(own.url, "mcuxsdk-manifests"), gitToken: "s3cret-token" };
    const elsewhere = url(other.url, "CMSIS");
    await ShallowClone.fetch(
      { url: elsewhere, token: gitSettingsFor(elsewhere, settings).gitToken },
      "main",
      scratch(),
    );
    expect(new Set(seen)).toEqual(new Set([undefined]));

    const cache = scratch();
    expect(await refusal(["--git-mirror", own.url], { cache })).toContain('"git-token" opens a private one');
    const sdk = await setUp(["--git-mirror", own.url], {
      cache,
      env: { ET_CM33_GIT_TOKEN: "s3cret-token", ET_CM33_DEBUG: "1" },
    });
    const written = [cache, sdk.workspace].flatMap((root) =>
      listFiles(root).map((name) => fs.readFileSync(path.join(root, name))),
    );
    expect([sdk.stderr, ...written].join()).not.toMatch(new RegExp(`s3cret|${credentials}`));
  });

  it.each([
    [{}, "github.com", true],
    [{}, "other.test", false],
    [{ source: "https://fork.test/executorch" }, "fork.test", true],
    [{ source: "https://fork.test/executorch" }, "github.com", false],
    [{ sdkManifest: "https://fork.test/manifests" }, "github.com", false],
    [{ source: path.resolve("checkout") }, "github.com", true],
    [{ source: "https://fork.test/executorch", gitMirror: "https://mirror.test" }, "github.com", true],
  ])("with %j, a repository of %s is asked for with the token: %s", (settings, host, isSent) => {
    const { gitToken } = gitSettingsFor(`https://${host}/owner/name`, { ...settings, gitToken: "token" });
    expect(gitToken !== undefined).toBe(isSent);
  });

  it("is reached through a proxy", async () => {
    const { url, env } = await proxyTo((await serveGit(upstream.mirror)).port);
    const sdk = await setUp(["--git-mirror", url], { cache: scratch(), env });
    expect(sdk.files).toContain(LINKER_SCRIPT);
  });

  it("that never answers is given up", async () => {
    const server = await serveGit(upstream.mirror, () => true);
    const message = await refusal(["--git-mirror", server.url], {
      cache: scratch(),
      env: { ET_CM33_STALL_SECONDS: "1" },
    });
    expect(message).toContain(`Cannot reach ${server.url}`);
    server.close();
  });
});

describe("bad input", () => {
  it.each([
    [["--version", "26.06"], 'no tag or branch "v26.06.00". Did you mean "v26.06.00-LTS"?'],
    [["--projects", "freertos"], 'no project "freertos"'],
    [["--paths", "examples/usb_exmples"], "has nothing at examples/usb_exmples"],
    [["--paths", "../x"], "is not a path inside the SDK"],
    [["--board", "qemu"], "needs no SDK. These do: imx93, rt700."],
    [["--sdk", "."], "is not an MCUXpresso SDK"],
    [["--path", "."], "holds other files"],
  ])("%j", async (args, message) => {
    expect(await refusal(args, { cwd: scratch({ "mine.txt": "" }) })).toContain(message);
  });

  it("a release that turns out to lack the device is not kept", async () => {
    const revision = commitTo(upstream.repository("empty"), { README: "" });
    upstream.release("refs/tags/old", [
      { name: "mcux-devices-imx", "repo-path": "empty", path: "mcuxsdk/devices/i.MX", revision },
    ]);
    const cache = scratch();
    expect(await refusal(["--version", "old"], { cache })).toContain("SDK old has no i.MX 93 device files");
    expect(fs.readdirSync(path.join(cache, "sdk"))).toEqual([]);
  });

  it("a manifest cannot write outside the SDK, by name or through a link", async () => {
    const outside = scratch();
    const revision = commitTo(upstream.repository("linked"), { out: { link: outside } });
    upstream.release("refs/tags/escape", [
      { name: "linked", path: "mcuxsdk/linked", revision },
      { name: "through", "repo-path": "CMSIS", path: "mcuxsdk/linked/out/x", revision: "main" },
      { name: "up", "repo-path": "CMSIS", path: "../../x", revision: "main" },
    ]);
    const escape = ["--version", "escape", "--projects", "linked", "--projects"];
    expect(await refusal([...escape, "through"])).toContain("leads outside the SDK");
    expect(await refusal([...escape, "up"])).toMatch(/outside the (SDK|folder)/);
    expect(fs.readdirSync(outside)).toEqual([]);
  });
});

it("env prints the variables for either shell, and keeps the patches between calls", async () => {
  const cwd = path.join(scratch({ "it's $HOME/x": "" }), "it's $HOME");
  const env = (...args: string[]) =>
    cli(["env", "--board", "imx93", "--git-mirror", upstream.mirror, "--no-venv", "--path", "sdk", ...args], {
      cwd,
    });
  const { stdout } = await env("--patches", "imx93-got");
  const script = `${stdout}\ntest -x "$ARMGCC_DIR/bin/arm-none-eabi-gcc" && printf %s "$SdkRootDirPath"`;
  expect(execFileSync("bash", ["-c", script], { encoding: "utf8" })).toBe(path.join(cwd, "sdk"));
  expect((await env("--shell", "pwsh")).stdout).toContain(
    `$env:SdkRootDirPath = '${cwd.replace("'", "''")}/sdk'`,
  );
  expect(fs.readFileSync(path.join(cwd, "sdk/mcuxsdk", LINKER_SCRIPT), "utf8")).toContain("*(.got.plt)");
});
