import fs from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { sdkProfile } from "../../actions/sdk/profile.ts";
import { buildBoardRunner, buildForeignFirmware } from "../support/board/firmware.ts";
import {
  type BoardEvent,
  type BoardState,
  PREPARED_DEVICE_TREE,
  type SimulatedImx93,
  startImx93,
  STOCK_DEVICE_TREE,
} from "../support/board/imx93.ts";
import { makeKey, startSshd } from "../support/board/sshd.ts";
import { cliJson, type CliOptions } from "../support/cli.ts";
import { fixture, scratch } from "../support/files.ts";
import { type Mishap, standInMethod, standInOutput, writeStandInModel } from "../support/firmware.ts";
import { writeModel } from "../support/pte.ts";
import {
  expectVerdict,
  type Inputs,
  processesWith,
  startRun,
  TUTORIAL_DRIVER,
  TUTORIAL_END,
  TUTORIAL_GOOD,
  TUTORIAL_RESULT,
  writeSequenceModel,
} from "./support.ts";

let board: SimulatedImx93;
let runner: Awaited<ReturnType<typeof buildBoardRunner>>;

beforeAll(async () => {
  board = await startImx93();
  runner = await buildBoardRunner("imx93");
});
beforeEach(() => board.powerOn());
afterAll(() => board.stop());

const start = (inputs: Inputs = {}, options: CliOptions = {}) =>
  startRun(
    { elf: runner.elf, model: runner.model, ...inputs },
    { ...options, env: { ...board.env, ...options.env } },
  );
const run = (inputs?: Inputs, options?: CliOptions) => start(inputs, options).done;
const modelThatDoes = (mishap?: Mishap, expected?: Float32Array<ArrayBuffer>) =>
  writeStandInModel(path.join(scratch(), `${mishap ?? "other"}.pte`), mishap, expected);
const reaching = (event: BoardEvent) => new Promise<void>((resolve) => void board.at(event, resolve));

async function expectTidyBoard() {
  await board.whenFree();
  const { state, files, events } = await board.state();
  expect({ state, files }).toEqual({ state: "offline", files: [] });
  expect(events).not.toContain("npu");
  expect(events).not.toContain("dsp");
  expect(events).not.toContain("oops");
}

async function expectUntouchedBoard() {
  expect((await board.state()).events.filter((event) => event !== "memory")).toEqual([]);
  expect(board.hasWrittenMemory()).toBe(false);
}

test("the pipeline runs what it built on the attached board, and takes its verdict", async () => {
  // The project uses nothing of the SDK, so empty files stand in for it.
  const sdkFiles = ["cmake/toolchain/armgcc.cmake", ...Object.keys(sdkProfile(findBoard("imx93"))!.requires)];
  const cwd = scratch(Object.fromEntries(sdkFiles.map((name) => [`sdk/${name}`, ""])));
  for (const part of ["workflows/project/board", "run/foreign"])
    fs.cpSync(fixture(part), path.join(cwd, "board"), { recursive: true });
  const pipeline = async (...args: string[]) => {
    const project = ["--board=imx93", "--toolchain=system", "--project=board", "--sdk=sdk"];
    const { code, json } = await cliJson(["pipeline", ...project, ...args], { cwd, env: board.env });
    return [code, json.verdict, json.stages.at(-1).detail];
  };
  expect(await pipeline("--expect=Hello")).toEqual([0, "pass", "No outputs were compared."]);
  await expectTidyBoard();
  expect(await pipeline("--reject=Hello")).toEqual([1, "fail", expect.stringContaining("printed: Hello")]);
  await board.powerOn({ debugfs: false });
  expect(await pipeline("--expect=Hello")).toEqual([2, "error", expect.stringContaining("debugfs")]);
});

describe("a good run", () => {
  test("takes the core from another firmware, checks every output, and leaves the board tidy", async () => {
    await board.set({ state: "running", useCount: 3, firmware: "ethosu_firmware" });
    const result = await run();
    expectVerdict(result, "pass", "1,000 values");
    expect(result.json).toMatchObject({
      outputsChecked: true,
      board: "imx93",
      rig: "bench-1",
      via: "remoteproc",
      warnings: [],
    });
    const log = result.read("run.log");
    expect(log).toContain("core: imx-rproc is running");
    expect(log).toContain(`run id=${result.json.runs[0].runId}`);
    expect(log).toContain(`size ${fs.statSync(runner.elf).size}`);
    expect(log).not.toContain("long before this run");
    await expectTidyBoard();
    expect((await board.state()).firmware).toBe("ethosu_firmware");
  });

  test.each<Partial<BoardState>>([
    { state: "detached", coreName: "remoteproc-cm33" },
    { state: "attached", useCount: 1, coreCompatible: "vendor,cm33" },
    { state: "crashed", useCount: 1 },
    { state: "crashed", useCount: 1, oldKernel: true },
  ])("starts from %j", async (state) => {
    await board.set(state);
    expectVerdict(await run(), "pass");
  });

  test("runs several models on one firmware, and the verdict survives a full trace", async () => {
    const result = await run({ model: [runner.model, modelThatDoes("chatty")] });
    expectVerdict(result, "pass");
    expect(result.json.runs.map(({ name }: any) => name)).toEqual(["model", "chatty"]);
  });

  test("serves a sequence that takes more than one batch", async () => {
    expectVerdict(await run({ model: writeSequenceModel(40) }), "pass", "each of 40 steps");
  });

  test("moves a model that takes several requests, and whose length is not a whole word", async () => {
    const model = writeModel(path.join(scratch(), "large.pte"), { ...standInMethod(), constants: [600_001] });
    expect(fs.statSync(model).size % 4).not.toBe(0);
    expectVerdict(await run({ model }), "pass");
  });

  test("goes through a jump host, as a user with sudo, past a chatty login", async () => {
    const jump = await startSshd(board.key.public, "false");
    board.setProfile("export BOARD_USER=1; printf 'Welcome, with no line end'");
    const knownHosts = scratch({ "known hosts": `${jump.knownHost}\r\n` });
    const inputs = {
      "ssh-jump": jump.address,
      "ssh-known-hosts": [path.join(knownHosts, "known hosts"), board.sshd.knownHost],
    };
    const env = { ET_CM33_SSH_KEY: board.key.private.trim().replaceAll("\n", "\r\n") };
    expectVerdict(await run({ ...inputs, "board-sudo": true }, { env }), "pass");
    expect(jump.link.connections).toBe(1);
    expectVerdict(await run({ "ssh-jump": jump.address }), "error", "is not known");
    jump.close();
  });

  test("works on the board itself", async () => {
    const prefix = [...board.enter, "/bin/env", "PATH=/bin:/usr/bin"];
    const before = board.sshd.link.connections;
    expectVerdict(await run({ "board-host": "local" }, { prefix }), "pass");
    expect(board.sshd.link.connections).toBe(before);
    await expectTidyBoard();
  });

  test("verifies a model that U-Boot loaded, and does not write it", async () => {
    board.writeMemory(0xc0000000, fs.readFileSync(modelThatDoes("deep")));
    expectVerdict(await run({ "model-preloaded": true }), "error", "does not hold this model");
    board.writeMemory(0xc0000000, fs.readFileSync(runner.model));
    expectVerdict(await run({ "model-preloaded": true }), "pass");
  });
});

describe("before anything is written", () => {
  test("the stock device tree is refused, with the fragment to add", async () => {
    await board.set({ reserved: STOCK_DEVICE_TREE, npu: false, debugfs: false, commandLine: "quiet" });
    const result = await run({ retries: 2 });
    expectVerdict(
      result,
      "error",
      "&{/reserved-memory/ethosu_region@A8000000} {\n\t/delete-property/ reusable;\n\tno-map;",
    );
    expect(result.json.message).toContain(
      "model@c0000000 {\n\t\treg = <0 0xc0000000 0 0x100000>;\n\t\tno-map;",
    );
    expect(result.json.message).toMatch(/mount -t debugfs[^]*\/dev\/ethosu0 does not exist/);
    expect(result.json.message).toContain('build with "layout: stock"');
    expect(result.stderr).toContain("run prepare_mcore");
    expect(result.json.runs[0].earlierErrors).toEqual([]);
    await expectUntouchedBoard();
  });

  const changing = (name: string, change: object) =>
    PREPARED_DEVICE_TREE.map((node) => (node.name.startsWith(name) ? { ...node, ...change } : node));
  test.each<[string, Partial<BoardState>, RegExp]>([
    [
      "a region that stops short of the mailbox",
      { reserved: changing("ethosu", { size: 0x2200000 }) },
      /uses: mailbox \(/,
    ],
    ["a disabled region", { reserved: changing("model", { status: "disabled" }) }, /uses: model \(/],
    ["a reservation that the kernel dropped", { reservationsHold: false }, /System RAM/],
    [
      "a board with other cores only",
      { coreName: "other", coreCompatible: "other" },
      /fsl,imx93-cm33: it lists only imx-dsp-rproc, other/,
    ],
    [
      "a region that another device names",
      { reserved: changing("model", { user: "firmware/enclave" }) },
      /belongs to \/firmware\/enclave, .* model \(/,
    ],
    [
      "a pool of another device, though it could be made no-map",
      { reserved: changing("ethosu", { kind: "reusable", user: "firmware/enclave" }) },
      /belongs to \/firmware\/enclave/,
    ],
    [
      "a region with a driver of its own",
      { reserved: changing("model", { compatible: "ramoops" }) },
      /belongs to ramoops/,
    ],
    [
      "OP-TEE's region",
      { reserved: changing("model", { name: "optee_core@c0000000" }) },
      /belongs to the secure world/,
    ],
  ])("%s is refused", async (_, state, message) => {
    await board.set(state);
    expectVerdict(await run(), "error", message);
    await expectUntouchedBoard();
  });

  test.each<[string, () => [Inputs, CliOptions?], RegExp]>([
    [
      "a changed host key",
      () => [{ "ssh-known-hosts": `[127.0.0.1]:${board.sshd.port} ${makeKey().public}` }],
      /has changed/,
    ],
    ["a wrong key", () => [{}, { env: { ET_CM33_SSH_KEY: makeKey().private } }], /login .* was refused/],
    [
      "a key with a passphrase",
      () => [{}, { env: { ET_CM33_SSH_KEY: makeKey("secret").private } }],
      /no passphrase/,
    ],
    ["a user who is not root", () => (board.setProfile("export BOARD_USER=1"), [{}]), /"board-sudo"/],
    ["a board with no python3", () => (board.setProfile("PATH=/nowhere"), [{}]), /needs python3/],
    ["a board that is off", () => ((board.sshd.link.isUp = false), [{}]), /Cannot reach/],
  ])("%s is named", async (_, prepare, message) => {
    expectVerdict(await run(...prepare()), "error", message);
    await expectUntouchedBoard();
  });

  test("check-firmware must pass, or be waived", async () => {
    const elf = buildForeignFirmware("imx93", "Hello\n", ["-Wl,--defsym=DATA=0x20480000"]);
    const inputs = { elf, board: "imx93", model: undefined, expect: "Hello" };
    expectVerdict(await run(inputs), "fail", /Nothing was written[^]*segment-outside-memory/);
    await expectUntouchedBoard();
    expectVerdict(
      await run({ ...inputs, waive: "segment-outside-memory" }),
      "fail",
      /kernel refused[^]*bad phdr da 0x20480000/,
    );
    await expectTidyBoard();
  });

  test("doctor offers the stock layout, which the stock board passes", async () => {
    await board.set({ reserved: STOCK_DEVICE_TREE });
    const doctor = async (...args: string[]) =>
      (await cliJson(["doctor", "--board=imx93", "--model", runner.model, ...args], { env: board.env }))
        .stdout;
    expect(await doctor()).toContain('The model fits \\"layout: stock\\"');
    expect(await doctor("--layout=stock")).toMatch(
      /reserved memory",\s*"status": "ok",\s*"detail": "model \(0xA4020000/,
    );
  });

  test("doctor writes one report, with no secret in it", async () => {
    await board.set({
      commandLine: "console=ttyLP0 ip=10.1.2.3 ethaddr=00:04:9f:01:02:03 luks.key=hunter22",
    });
    const { json } = await cliJson(["doctor", "--board=imx93", "--report"], { env: board.env });
    const report = fs.readFileSync(json.report, "utf8");
    expect(report).toMatch(/Node v\d+[^]*git version[^]*Simulated i.MX93 board[^]*console=ttyLP0/);
    expect(report).toMatch(
      /remoteproc-cm33\/compatible fsl,imx93-cm33[^]*model@c0000000\/reg 00000000 c0000000[^]*ml_root/,
    );
    expect(report).not.toMatch(/10\.1\.2\.3|9f:01|hunter22|0123456789abcdef|127\.0\.0\.1|PRIVATE KEY|usdhc/);
    await expectUntouchedBoard();
  });

  test("doctor makes the same checks", async () => {
    await board.set({ reserved: STOCK_DEVICE_TREE });
    const result = await cliJson(["doctor", "--board=imx93"], { env: board.env });
    expect(result.code).toBe(2);
    expect(result.stdout).toMatch(/bench-1: NPU[^]*bench-1: reserved memory[^]*model@c0000000/);
    await expectUntouchedBoard();
  });
});

describe("the firmware's faults fail, and are not retried", () => {
  const wrongAt999 = standInOutput.map((value, index) => (index === 999 ? value + 1 : value));
  test.each<[string, () => Inputs, RegExp]>([
    [
      "one wrong value",
      () => ({ model: modelThatDoes(undefined, wrongAt999) }),
      /1 of 1,000 values: index 999/,
    ],
    ["a hang", () => ({ model: modelThatDoes("hang"), timeout: 2 }), /No verdict within 2 s/],
    ["a bus fault", () => ({ model: modelThatDoes("fault") }), /BusFault.*0xf0000010/i],
  ])("%s", async (_, inputs, message) => {
    expectVerdict(await run({ ...inputs(), retries: 2 }), "fail", message);
    expect((await board.state()).events.filter((event) => event === "start")).toHaveLength(1);
    await expectTidyBoard();
  });

  test("an identical rerun that dies before main, with the last pass still in the trace", async () => {
    expectVerdict(await run(), "pass");
    await board.set({ diesBeforeMain: true, zeroFills: false });
    const result = await run({ timeout: 0.5 });
    expectVerdict(result, "fail", "left from an earlier run");
    expect(result.read("run.log")).toContain("verdict result=pass");
  });
});

describe("the rig's faults are errors", () => {
  test.each<BoardEvent>(["stop", "upload", "memory", "firmware", "start", "trace"])(
    "the link is lost at %s",
    async (event) => {
      await board.set({ state: "running", useCount: 1 });
      // The first open of /dev/mem only looks at it.
      await (event === "memory"
        ? board.at("upload", () => board.at(event, board.sshd.cut))
        : board.at(event, board.sshd.cut));
      expectVerdict(await run(), "error", "The link to the board was lost while");
      await expectTidyBoard();
    },
  );

  test("the link is lost while the outputs are read", async () => {
    await board.at("start", () => board.at("memory", board.sshd.cut));
    expectVerdict(await run(), "error", "lost while reading the outputs");
  });

  test("but a link that is lost after the verdict does not change it", async () => {
    await board.at("stop", board.sshd.cut);
    expectVerdict(await run({ model: modelThatDoes("error"), retries: 1 }), "fail", "invalid argument");
    await expectTidyBoard();
  });

  test.each<[string, Partial<BoardState>, RegExp]>([
    ["a core that does not stop", { state: "running", useCount: 1000 }, /does not stop/],
    ["storage that corrupts", { storage: "corrupt" }, /differs from what was uploaded/],
    ["a full disk", { storage: "full" }, /No space left.*Make room/],
    ["a read-only root", { storage: "read-only" }, /Read-only.*writable folder/],
    ["memory that forgets", { memoryWorks: false }, /model read back from 0xC0000000 differs/],
    ["garbage in the trace", { garblesTrace: true }, /arrived damaged/],
  ])("%s", async (_, state, message) => {
    await board.set(state);
    expectVerdict(await run(), "error", message);
    expect((await board.state()).files).toEqual([]);
  });

  test("another model appears in memory after it was verified", async () => {
    await board.at("start", () => board.writeMemory(0xc0000000, fs.readFileSync(modelThatDoes("deep"))));
    expectVerdict(await run(), "error", "read a model with the checksum");
  });

  test("the core boots an earlier firmware", async () => {
    expectVerdict(await run({ elf: runner.withBuildId("0123456789abcdef") }), "pass");
    await board.set({ bootsLastImage: true });
    expectVerdict(await run(), "error", "runs build 0123456789abcdef");
  });

  test("a program opens /dev/ethosu0 and takes the core", async () => {
    await board.at("trace", () => board.set({ firmware: "ethosu_firmware" }));
    expectVerdict(await run(), "error", "Another program took the core");
  });

  test("an error is retried after a power cycle, once the board is back", async () => {
    await board.set({ state: "running", useCount: 1000 });
    const switched = path.join(scratch(), "switched");
    await board.at("stop", () => (board.sshd.link.isUp = false));
    const job = start({ "power-cycle": `touch '${switched}'` });
    await vi.waitFor(() => expect(board.sshd.link.refusals).toBeGreaterThan(0), 60_000);
    expect(fs.existsSync(switched)).toBe(true);
    await board.powerOn();
    const result = await job.done;
    expectVerdict(result, "pass");
    expect(result.json.runs[0].earlierErrors).toEqual([expect.stringContaining("does not stop")]);
  });

  test("a power cycle that fails ends the run", async () => {
    await board.set({ storage: "corrupt" });
    expectVerdict(
      await run({ "power-cycle": "echo no such outlet; exit 3" }),
      "error",
      /exited with 3:\nno such outlet/,
    );
  });
});

describe("the tutorial's runner", () => {
  const tutorial = (output: string, inputs: Inputs = {}) => {
    const model = writeModel(path.join(scratch(), "add.pte"), { operators: [] });
    return run({
      elf: buildForeignFirmware("imx93", output),
      board: "imx93",
      model,
      "expect-profile": "tutorial",
      ...inputs,
    });
  };

  test("passes, and its identical rerun that dies before main does not", async () => {
    const result = await tutorial(TUTORIAL_GOOD, { expect: "[0]=1073741824" });
    expectVerdict(result, "pass");
    expect(result.json.outputsChecked).toBe(false);
    await board.set({ diesBeforeMain: true, zeroFills: false });
    expectVerdict(await tutorial(TUTORIAL_GOOD, { timeout: 0.5 }), "fail", "printed nothing");
    await expectTidyBoard();
  });

  test("fails in spite of its closing banner", async () => {
    const output = `${TUTORIAL_DRIVER}I [runner.cpp:9] Loading of method forward failed with status 0x21\n${TUTORIAL_END}`;
    expectVerdict(await tutorial(output), "fail", "status 0x21 (allocation failed)");
  });

  test("does not pass with a full trace, which may have dropped a failure", async () => {
    const output = TUTORIAL_RESULT + TUTORIAL_END + "filler\n".repeat(500) + "NPU error(s) occured\n";
    expectVerdict(await tutorial(output), "fail", "trace buffer is full");
  });

  test("with nothing to expect it is flashed, and left running", async () => {
    const result = await tutorial("Hello\n", { "expect-profile": undefined, model: undefined });
    expectVerdict(result, "flashed");
    expect(result.stderr).toContain("cannot pass");
    expect((await board.state()).state).toBe("running");
  });
});

describe("sharing the board", () => {
  test("two jobs at once take turns", async () => {
    for (const result of await Promise.all([run(), run({ model: modelThatDoes("deep") })]))
      expectVerdict(result, "pass");
    const { events } = await board.state();
    expect(events.filter((event) => event === "start" || event === "stop")).toEqual([
      "start",
      "stop",
      "start",
      "stop",
    ]);
  });

  test.each(["SIGKILL", "SIGINT"] as const)(
    "the holder is named, and %s frees the board, the key and every child",
    async (signal) => {
      const mark = scratch();
      const running = reaching("trace");
      const env = {
        HOLDER_MARK: mark,
        RUNNER_TEMP: mark,
        GITHUB_REPOSITORY: "team/app",
        GITHUB_RUN_ID: "77",
        GITHUB_JOB: "hil",
      };
      const holder = start({ model: modelThatDoes("hang"), timeout: 200 }, { env });
      await running;
      // A job on another machine does not see this one's lock, and meets the board's.
      const locks = signal === "SIGKILL" ? board.env.ET_CM33_LOCK_DIR : scratch();
      expectVerdict(
        await run({ "lock-timeout": 0.3 }, { env: { ET_CM33_LOCK_DIR: locks } }),
        "error",
        "held by team/app run 77, job hil",
      );

      const commands = processesWith(`HOLDER_MARK=${mark}`).map((pid) =>
        fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0"),
      );
      // Only root can read ssh-agent's environment, so the agent is known by its socket.
      const socket = commands.flat().find((word) => /^\/tmp\/et-cm33-ssh-\w+\/agent$/.test(word));
      const namesOf = (pids: string[]) => pids.map((pid) => fs.readFileSync(`/proc/${pid}/comm`, "utf8"));
      expect(namesOf(processesWith(socket!, "cmdline"))).toContain("ssh-agent\n");
      expect(fs.readdirSync(path.dirname(socket!)).sort()).toEqual(["agent", "config", "known_hosts"]);
      holder.child.kill(signal);
      await holder.done;
      await vi.waitFor(() => expect(processesWith(`HOLDER_MARK=${mark}`)).toEqual([]), 30_000);
      await vi.waitFor(() => expect(processesWith(socket!, "cmdline")).toEqual([]), 30_000);
      await expectTidyBoard();
      expect(fs.existsSync(path.join(holder.folder, "run.json"))).toBe(false);
      expectVerdict(await run({ "lock-timeout": 0 }), "pass");
      fs.rmSync(path.dirname(socket!), { recursive: true, force: true });
    },
  );

  test("a pulled cable ends the run, and the board frees itself", async () => {
    await board.at("trace", board.sshd.silence);
    expectVerdict(await run({ model: modelThatDoes("hang") }), "error", "link to the board was lost");
    await expectTidyBoard();
  });
});
