import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { checksum } from "../../actions/formats/mailbox.ts";
import type { Tensor } from "../../actions/formats/pte/program.ts";
import { deviceTreeFragment } from "../../actions/formats/device-tree.ts";
import { TraceHistory } from "../../actions/targets/remoteproc/trace.ts";
import { inBoardSizes } from "../../actions/run/board-sizes.ts";
import { documentOf, judgeRun } from "../../actions/report/run/judge.ts";
import { Matcher } from "../../actions/run/matcher.ts";
import { judgeOutputs } from "../../actions/run/workloads/outputs.ts";
import { patternsOf, readPatterns } from "../../actions/run/console/patterns.ts";
import { readRecords } from "../../actions/run/console/records.ts";
import { explainStatus } from "../../actions/run/console/status.ts";
import { watch } from "../../actions/run/console/watch.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { parsePattern } from "../../actions/settings/patterns.ts";
import { type VerdictSettings, verdictSettings } from "../../actions/settings/run.ts";
import { CIFARNET_GOOD, TUTORIAL_END, TUTORIAL_GOOD, TUTORIAL_START } from "./support.ts";

const settings = (given: Partial<VerdictSettings>) =>
  ({ expect: [], reject: [], ...given }) as VerdictSettings;

const matcher = new Matcher(() => 60);
afterAll(() => matcher.close());

const judged = async (output: string, given: Partial<VerdictSettings>) =>
  (await readPatterns({ output }, patternsOf(settings(given)), matcher)).outcome;

describe("records", () => {
  const model = Buffer.from("model");
  const exchange = { runId: "1122334455667788", buildId: "aabbccddeeff0011", model };
  const console = ({
    run = exchange.runId,
    build = exchange.buildId,
    crc = checksum(model),
    result = "pass",
    more = [] as string[],
  } = {}) => {
    const lines = [
      `boot console=1 build=${build} board=qemu`,
      `run id=${run}`,
      ...more,
      `verdict result=${result} build=${build} run=${run} model=${crc} sum=`,
    ];
    const text = lines.map((line) => `et-cm33 ${line}`).join("\n");
    return `${text}${checksum(text)}\n`;
  };
  const verdictOf = (output: string, mayBeStale = false) =>
    readRecords(output, exchange, mayBeStale).outcome.verdict;

  test("a pass needs this run, this build and this model", () => {
    expect(verdictOf(console())).toBe("pass");
    expect(verdictOf(console({ run: "0".repeat(16) }))).toBe("fail");
    expect(verdictOf(console({ run: "none" }))).toBe("error");
    expect(verdictOf(console({ build: "0".repeat(16) }))).toBe("error");
    expect(verdictOf(console({ crc: "00000000" }))).toBe("error");
    expect(verdictOf(console({ crc: "none" }))).toBe("error");
  });

  test("no changed, lost or added byte in the records gives a pass", () => {
    const good = console({ more: ["time cycles=10 hz=20"] });
    const damage = fc.tuple(fc.nat(good.length - 2), fc.constantFrom(0, 1, 7), fc.stringMatching(/^[!-~]?$/));
    fc.assert(
      fc.property(damage, ([at, lost, added]) => {
        const damaged = good.slice(0, at) + added + good.slice(at + lost);
        fc.pre(!damaged.endsWith(good));
        expect(verdictOf(damaged)).not.toBe("pass");
      }),
      { seed: 7, numRuns: 2000 },
    );
  });

  test("a failure that may be left from an earlier run is not acted on at once", () => {
    const early = console({ run: "none", result: "fail", more: ["fault kind=HardFault pc=0x10 lr=0x20"] });
    expect(readRecords(early, exchange, true)).toMatchObject({
      holdSeconds: 2,
      outcome: { verdict: "fail" },
    });
    expect(verdictOf(early + console(), true)).toBe("pass");
  });

  test("a start that a reset cut short is followed by one that counts", () => {
    expect(verdictOf(console().slice(0, 60) + console())).toBe("pass");
  });

  const unfinished = console().replace(/et-cm33 verdict.*\n/, "");
  const watched = (program: string, read: () => string, given = {}) =>
    watch(
      { read, silenceHint: "" },
      { exchange, descriptor: { program }, turns: [] } as any,
      settings({ timeout: 0.2, ...given }),
      () => undefined,
    );

  test("firmware that is still printing is not called hung", async () => {
    let output = unfinished;
    expect((await watched("runner", () => (output += "busy\n"))).message).toContain("was still printing");
    expect((await watched("runner", () => unfinished, { timeout: 2 })).message).toContain(
      'hung after its "run"',
    );
  });

  test("an app that goes on running needs this run, this build and no second start", async () => {
    const verdictOn = async (output: string) =>
      (await watched("app", () => output, { expect: [parsePattern("up")] })).verdict;
    const up = `${unfinished}up\n`;
    expect(await verdictOn(up)).toBe("pass");
    expect(await verdictOn(up.replace(exchange.runId, "0".repeat(16)))).toBe("fail");
    expect(await verdictOn(up.replace(exchange.buildId, "0".repeat(16)))).toBe("error");
    expect(await verdictOn(up + up.replace(exchange.runId, "none"))).toBe("fail");
  });

  test("a verdict after a trace lost lines counts, and says that its sum was not checked", () => {
    const scrolled = console().replace("et-cm33 verdict", "et-cm33 lost bytes=90\n$&");
    expect(readRecords(scrolled, exchange, true).outcome).toMatchObject({
      verdict: "pass",
      notChecked: [expect.stringContaining("checksum")],
    });
  });

  test("a failure is not outvoted by a later start", () => {
    const failure = console({ result: "fail", more: ["check name=fpu result=fail"] });
    expect(readRecords(failure + console(), exchange, false).outcome.message).toBe('The check "fpu" failed.');
  });
});

describe("profiles", () => {
  const read = (expectProfile: "tutorial" | "cifarnet", output: string) => judged(output, { expectProfile });

  test("healthy lines with 'error' and 'fault' pass", async () => {
    expect((await read("tutorial", TUTORIAL_GOOD)).verdict).toBe("pass");
    expect((await read("cifarnet", CIFARNET_GOOD)).verdict).toBe("pass");
  });

  test("the closing banner alone does not", async () => {
    expect((await read("tutorial", TUTORIAL_START + TUTORIAL_END)).verdict).toBe("fail");
    expect((await read("cifarnet", "Program complete, exiting.\r\n")).verdict).toBe("fail");
  });

  test.each([
    "CM33: *** HARD FAULT ***",
    "CM33: ethosu_init FAILED",
    "CM33: new(64) FAILED!",
    "ET_PAL_ABORT CALLED",
    "E [program.cpp:1] Program identifier 'abcd' != expected 'ET12'",
    "E [registry.cpp:1] kernel 'aten::exp.out' not found.",
    "E [method.cpp:1] Backend EthosUBackend is not registered.",
    "E: NPU error(s) occured during inference.",
    "I: Test Case 3: bus_status_error 0x1, status 0x24",
  ])("%s fails an otherwise good run of the tutorial", async (line) => {
    expect(await read("tutorial", `${TUTORIAL_GOOD}${line}\n`)).toMatchObject({
      verdict: "fail",
      message: `The firmware printed: ${line}`,
    });
  });

  test.each([
    CIFARNET_GOOD.replace("cat", "dog"),
    CIFARNET_GOOD.replace("cat", "catamaran"),
    `Microcode version mismatch!\r\n${CIFARNET_GOOD}`,
  ])("CifarNet fails on another label or microcode (%#)", async (output) => {
    expect((await read("cifarnet", output)).verdict).toBe("fail");
  });

  test("a fault's registers are picked up", async () => {
    expect((await read("tutorial", "BF PC=0ffe1234 LR=0ffe0479 BFAR=00000000\n")).fault).toEqual([
      { register: "PC", address: 0x0ffe1234 },
      { register: "LR", address: 0x0ffe0479 },
    ]);
  });
});

describe("patterns", () => {
  test("keep what other lists drop, and are plain text unless between slashes", async () => {
    const reject = parseInput(verdictSettings.reject, "# panic\r\n- a.c,\n\n/^e\\d+$/i", "", "reject");
    const verdicts = [];
    for (const line of ["# panic", "- a.c,", "- abc,", "E42"])
      verdicts.push((await judged(line, { reject })).verdict);
    expect(verdicts).toEqual(["fail", "fail", "flashed", "fail"]);
  });

  test.each([
    ["/error/gi", "ok\nError\n", true],
    ["/^error$/m", "ok\nerror\n", true],
    ["/\\p{Lu}{4}/u", "ÉÉÉÉ", true],
    ["/dev/null", "cannot open /dev/null", true],
    ["/dev/null", "dev", false],
    ["FAILED", "\x1b[1;31mFAI\x1b[0mLED\n", true],
    ["31", "\x1b[31mred\n", false],
    ["/\\x1b\\[31m/", "\x1b[31mred\n", true],
    ["/^x+$/", `${"x".repeat(5000)}y`, false],
    ["/begin.*end/", `begin${"x".repeat(5000)}end`, true],
    ["bad", "et-cm33 data: 00bad0\n", false],
    ["et-cm33 demo", "et-cm33  demo\n", true],
  ])("%s (%#)", async (source, output, isFound) => {
    const { verdict } = await judged(output, { reject: [parsePattern(source)] });
    expect(verdict).toBe(isFound ? "fail" : "flashed");
  });

  test.each(["/a.b/s", "/error/y", "/error/I", "/error/gix", "/error/q", "/a|b/foo"])(
    "%s is refused for its flag, and is never plain text",
    (source) => expect(() => parsePattern(source)).toThrow("has the flag"),
  );

  test("that are broken, or match anything, are refused", () => {
    expect(() => parsePattern("/(/")).toThrow("Leave out the slashes");
    expect(() => parsePattern("/ok|/")).toThrow("proves nothing");
  });

  test("are found anywhere in a line that never ends", async () => {
    for (const before of [1995, 1_000_000]) {
      const output = `${"x".repeat(before)}assert failed${"x".repeat(5000)}`;
      expect((await judged(output, { expectProfile: "tutorial" })).message).toContain("assert failed");
    }
  });

  test("see what the trace held before it was rewound", () => {
    const history = new TraceHistory();
    const texts = ["a\n", "a\nethosu_init FAILED\n", "", "b\n"].map((snapshot) =>
      history.add(Buffer.from(snapshot)),
    );
    expect(texts.at(-1)).toBe("a\nethosu_init FAILED\nb\n");
  });
});

describe("outputs", () => {
  const judge = (
    actual: ArrayBufferView,
    wanted: ArrayBufferView,
    tensor: Partial<Tensor> = {},
    code = 6,
  ) => {
    const shape = [wanted.byteLength / 4];
    const output = {
      kind: "tensor",
      dtype: "float32",
      shape,
      dimOrder: [0],
      bytes: wanted.byteLength,
      ...tensor,
    } as Tensor;
    const expected = [
      {
        ...output,
        data: Buffer.from(wanted.buffer),
        absoluteTolerance: 0.5,
        relativeTolerance: code === 6 ? 0.25 : 0,
      },
    ];
    return judgeOutputs([{ dtype: code, data: Buffer.from(actual.buffer) }], [output], expected);
  };

  test.each([
    [5.5, 4, "pass"],
    [5.51, 4, "fail"],
    [NaN, 4, "fail"],
    [4, NaN, "fail"],
    [NaN, NaN, "pass"],
    [Infinity, Infinity, "pass"],
    [-Infinity, Infinity, "fail"],
    [1e38, Infinity, "fail"],
    [-0, 0, "pass"],
  ])("%d against %d is a %s", (actual, wanted, verdict) => {
    expect(judge(Float32Array.of(actual), Float32Array.of(wanted)).verdict).toBe(verdict);
  });

  test("large integers are compared exactly", () => {
    expect(
      judge(BigInt64Array.of(2n ** 60n + 1n), BigInt64Array.of(2n ** 60n), { dtype: "int64", shape: [1] }, 4)
        .verdict,
    ).toBe("fail");
  });

  test("another length or type fails", () => {
    expect(judge(Float32Array.of(1), Float32Array.of(1, 1)).message).toContain("should be float32[2]");
    expect(judge(Float32Array.of(1), Float32Array.of(1), {}, 3).message).toContain("1 int32 values");
  });

  test("an index is PyTorch's, whatever the order in memory", () => {
    const channelsLast = { shape: [1, 2, 1, 2], dimOrder: [0, 2, 3, 1] };
    expect(judge(Float32Array.of(0, 9, 0, 0), new Float32Array(4), channelsLast).message).toContain(
      "index 2 is 9",
    );
  });
});

function applyLimits(outcome: any, limits: any) {
  const runs = [{ name: "net", seconds: 0, ...outcome }];
  return judgeRun(documentOf({ emulated: false, notChecked: [], warnings: [], runs }), [], limits, {})
    .document;
}

test("a limit that the firmware gave no figure for is an error", () => {
  const limits = settings({ maxInferenceTime: 1, maxStackUse: { percent: 50 } });
  expect(applyLimits({ verdict: "pass", message: "" }, limits)).toMatchObject({
    verdict: "error",
    message: expect.stringMatching(
      /"max-inference-time" cannot be checked[^]*"max-stack-use" cannot be checked/,
    ),
  });
  const memory = [{ name: "stack", used: 513, size: 1024 }];
  expect(applyLimits({ verdict: "pass", message: "", inferenceSeconds: 1, memory }, limits).message).toMatch(
    /^The stack reached 513 B.*allows 512 B/,
  );
});

test("a build that stands in for a board is held to the board's sizes", () => {
  const ran = { stack: { size: 8192 }, method: { size: 4096 }, planned: { size: 1 << 20, above: 1024 } };
  const board = { stack: { size: 1024 }, method: { size: 8192 } };
  const uses = [
    { name: "stack", used: 1640, size: 8192 },
    { name: "method", used: 1000, size: 4096 },
    { name: "planned", used: 4096, size: 1 << 20 },
  ];
  const memory = inBoardSizes(uses, { ran, board }, [4096]);
  expect(memory).toEqual([
    { name: "stack", used: 1640, size: 1024 },
    { name: "method", used: 5096, size: 8192 },
  ]);
  expect(
    applyLimits({ verdict: "pass", message: "", memory }, settings({ maxPoolUse: { percent: 50 } })).message,
  ).toMatch(/stack reached .* the board's has .*\nThe method pool reached/);
});

test("status codes become words, and unknown ones stay", () => {
  expect(explainStatus("status 0x14, status 0x99")).toBe("status 0x14 (operator missing), status 0x99");
});

test("the device-tree fragment adds only what no region has, in whole pages", () => {
  const regions = [{ name: "model@c0000000", address: 0xc0000000, size: 0x100000, noMap: true }];
  expect(
    deviceTreeFragment([{ name: "model", address: 0xc0000000, size: 0x100020 }], {
      reserved: regions,
      cells: [2, 2],
    }),
  ).toBe(
    '&{/reserved-memory} {\n\tmodel@c0100000 {\n\t\treg = <0 0xc0100000 0 0x10000>;\n\t\tno-map;\n\t\tstatus = "okay";\n\t};\n};',
  );
});
