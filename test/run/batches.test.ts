// Sequences and test sets, through each kind of mailbox.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { readProgram } from "../../actions/formats/pte/read.ts";
import { sha256OfFile } from "../../actions/host/hash.ts";
import { Score } from "../../actions/run/workloads/accuracy.ts";
import { quantize, sampleWorkload } from "../../actions/run/workloads/samples.ts";
import { withTestSet } from "../../actions/run/workloads/test-set.ts";
import type { VerdictSettings } from "../../actions/settings/run.ts";
import { fixture, repoRoot, scratch } from "../support/files.ts";
import { buildTestFirmware, standInMethod, writeStandInModel } from "../support/firmware.ts";
import { buildPte } from "../support/pte.ts";
import { amendSidecar, expectVerdict, type Inputs, startRun, writeSequenceModel } from "./support.ts";

// The stand-in doubles its input, so a sample's class is the place of its largest value. Of the 100
// samples, the last 10 have another label; the "float model" gets 5 of those right.
const TEST_SETS = `
import numpy as np
x = np.zeros((100, 1000), "float32")
x[range(100), np.arange(100) % 10] = 1
labels = np.arange(100) % 10
labels[90:] = 77
floats = 2 * x
floats[90:95, 77] = 3
np.savez("plain", inputs=x, labels=labels)
np.savez_compressed("packed", inputs_0=x[:, None], labels=labels.astype("uint8")[:, None])
np.savez("few", inputs=x[88:92], labels=labels[88:92], outputs=floats[88:92])
np.savez("exported", inputs_0=x, labels=labels, outputs_0=floats)
np.savez("unlabelled", inputs_0=x, outputs_0=floats)
np.savez("image", inputs=np.arange(6, dtype="float32").reshape(1, 2, 1, 3) / 2, labels=[1])
np.savez("shape", inputs=x[:, :999])
np.savez("dtype", inputs=x.astype("float64"))
np.savez("pickled", inputs=np.array([x[0], None], object))
np.savez("transposed", inputs=np.asfortranarray(x))
np.savez("unnamed", x)
np.savez("extra", inputs_0=x, inputs_1=x)
np.savez("empty", inputs=x[:0])
np.savez("uneven", inputs=x, labels=labels[:99])
np.savez("one-hot", inputs=x, labels=x.astype(int))
np.savez("words", inputs=x, labels=labels.astype(str))
np.savez("classes", inputs=x, labels=labels + 923)
open("cut.npz", "wb").write(open("plain.npz", "rb").read()[:9000])
open("flipped.npz", "wb").write(open("plain.npz", "rb").read().replace(b"\\x80?", b"\\x80@", 1))
`;

let sets: string;
const set = (name: string) => path.join(sets, `${name}.npz`);

beforeAll(() => {
  sets = scratch();
  execFileSync(path.join(repoRoot, ".tools/python/bin/python"), ["-c", TEST_SETS], { cwd: sets });
});

describe.each([
  // 100 samples are then more batches than one start takes.
  ["memory for two inferences", "mailbox=0x80400000+8KiB", "exported", 100, 90, 15],
  ["a UART", "mailbox=serial", "few", 4, 2, 6],
])("through %s", (_, mailbox, name, samples, correct, totalError) => {
  let elf: string;
  const run = (inputs: Inputs) => startRun({ elf, ...inputs }).done;

  beforeAll(async () => {
    ({ elf } = await buildTestFirmware({ layout: [mailbox] }));
  });

  test("every step of a sequence is checked, with its state kept", async () => {
    expectVerdict(await run({ model: writeSequenceModel(4) }), "pass", "1,000 values in each of 4 steps");
    expectVerdict(
      await run({ model: writeSequenceModel(4, 3) }),
      "fail",
      "1 of 4 steps are wrong. In step 4: Output 0",
    );
  });

  test("each sample starts from the initial state", async () => {
    const model = writeSequenceModel(2);
    fs.copyFileSync(set(name), path.join(path.dirname(model), "set.npz"));
    amendSidecar(model, { testSet: { file: "set.npz", samples } });
    const result = await run({ model });
    expectVerdict(result, "pass");
    expect(result.json.runs[0]).toMatchObject({
      inferences: 2 + samples,
      accuracy: { samples, correct, meanError: totalError / (1000 * samples) },
    });
  });
});

describe("firmware of version 1.0.0", () => {
  /** The runner around the stand-in, with mailbox 1. Never make it again. */
  const elf = fixture("run/runner-v1.elf");

  test("runs a test set, with a start for each sample", async () => {
    const model = writeStandInModel(path.join(scratch(), "double.pte"));
    const result = await startRun({ elf, model, "test-set": set("few") }).done;
    expectVerdict(result, "pass", "1,000 values");
    expect(result.json.runs[0].accuracy).toEqual({ samples: 4, correct: 2 });
  });

  test("runs a sequence's first step, and says that the others were not checked", async () => {
    const result = await startRun({ elf, model: writeSequenceModel(3) }).done;
    expectVerdict(result, "pass");
    expect(result.json.notChecked).toEqual([expect.stringContaining("steps after the first of 3")]);
  });
});

describe("limits on accuracy", () => {
  let firmware: Inputs;
  const run = (inputs: Inputs) => startRun({ ...firmware, ...inputs }).done;

  beforeAll(async () => {
    const { elf, model } = await buildTestFirmware();
    fs.copyFileSync(set("exported"), path.join(path.dirname(model), "set.npz"));
    amendSidecar(model, { testSet: { file: "set.npz", samples: 100, madeFrom: sha256OfFile(set("plain")) } });
    firmware = { elf, model };
  });

  test("hold to the sample", async () => {
    const given = { "test-set": set("plain") };
    const result = await run({ ...given, "min-accuracy": "90%", "max-accuracy-drop": "5%" });
    expectVerdict(result, "pass");
    expect(result.json.runs[0].accuracy).toEqual({
      samples: 100,
      correct: 90,
      floatCorrect: 95,
      agreeing: 95,
      largestError: 3,
      meanError: 15 / 100_000,
      lostMost: [{ label: 77, samples: 10, correct: 0, floatCorrect: 5 }],
    });
    expectVerdict(
      await run({ ...given, "min-accuracy": "90.1%", "max-accuracy-drop": "4.9%" }),
      "fail",
      /is 90% \(90 of 100\), and "min-accuracy" is 90.1%.\n.*float model's is 95%.*5 points less/,
    );
  });

  test("another set than the export's has no float figures, so a limit on the drop is an error", async () => {
    const result = await run({ "test-set": set("packed"), "max-accuracy-drop": "1%" });
    expectVerdict(result, "error", '"max-accuracy-drop" cannot be checked');
    expect(result.json.runs[0].accuracy).toEqual({ samples: 100, correct: 90 });
  });

  test("a file that was damaged gives no accuracy", async () => {
    expectVerdict(await run({ "test-set": set("flipped") }), "error", "its checksum is wrong");
  });

  test("a failure names its operator and layer", async () => {
    const model = writeStandInModel(path.join(scratch(), "error.pte"), "error");
    amendSidecar(model, {
      instructions: [{ operator: "aten::add.out", layer: "blocks.2", source: "net.py:31" }],
    });
    expectVerdict(await run({ model }), "fail", "aten::add.out in blocks.2 (net.py:31)");
  });
});

describe("a test set", () => {
  const modelOf = (spec: Parameters<typeof buildPte>[0], more = {}) => {
    const bytes = Buffer.from(buildPte(spec));
    return { bytes, program: readProgram(bytes, "it"), ...more };
  };
  const open = (settings: Partial<VerdictSettings>, model = modelOf(standInMethod())) =>
    withTestSet(model, settings as VerdictSettings, async (found) => found);

  test.each([
    ["shape", /"inputs" of .*shape\.npz has the shape \[100,999\].*\[samples,1000\]/],
    ["dtype", /"inputs" .* has the dtype float64, and the model takes float32/],
    ["pickled", /"inputs" .* holds pickled Python objects/],
    ["transposed", /"inputs" .* in C order/],
    ["unnamed", /no array "inputs". It has "arr_0"/],
    ["extra", /has "inputs_1", and the model has 1/],
    ["empty", /has no samples/],
    ["uneven", /"labels" .* has 99 samples/],
    ["one-hot", /"labels" .*argmax/],
    ["words", /"labels" .*dtype is '<U/],
    ["classes", /"labels" .* holds 1000 for sample 90/],
    ["cut", /not a whole \.npz file/],
    ["missing", /is not a file/],
  ])("is refused by name: %s", async (name, message) => {
    await expect(open({ testSet: set(name) })).rejects.toThrow(message);
  });

  test("is needed by a limit on accuracy, with its labels", async () => {
    await expect(open({ minAccuracy: 0 })).rejects.toThrow('"min-accuracy" needs a test set');
    await expect(open({ testSet: set("unlabelled"), maxAccuracyDrop: 1 })).rejects.toThrow("needs labels");
  });

  test("is quantised and put in the model's order, and outputs are put back in PyTorch's", async () => {
    const tensor = { dtype: "int8" as const, shape: [1, 2, 1, 3], dimOrder: [0, 2, 3, 1] };
    const scales = [{ scale: 0.25, zeroPoint: -3, min: -128, max: 6 }];
    const model = modelOf(
      { inputs: [tensor], outputs: [tensor] },
      { sidecar: { quantization: { inputs: scales, outputs: scales } } },
    );
    await withTestSet(model, { testSet: set("image") } as VerdictSettings, async (found) => {
      const workload = sampleWorkload(model, found!);
      expect([...new Int8Array((await workload.next())[0]!)]).toEqual([-3, 3, -1, 5, 1, 6]);
      await workload.take([{ dtype: 1, data: Buffer.from([0, 0, 9, 0, 0, 0]) }]);
      expect(workload.outcome().accuracy).toEqual({ samples: 1, correct: 1 });
    });
  });
});

test("quantising rounds halves to even", () => {
  const unit = { scale: 1, zeroPoint: 1, min: -128, max: 127 };
  expect([-2.5, -1.5, 0.5, 1.5, 2.5, 2.6, Infinity].map((value) => quantize(value, unit))).toEqual([
    -1, -1, 1, 3, 3, 4, 127,
  ]);
});

test("with no labels there is agreement and the error, and a NaN is no class", () => {
  const classifier = new Score(false);
  classifier.add([[1, 2]], undefined, [[1, 2.5]]);
  classifier.add([[2, 2]], undefined, [[0.5, 2]]);
  expect(classifier.accuracy()).toEqual({ samples: 2, agreeing: 1, largestError: 1.5, meanError: 0.5 });
  const regression = new Score(false);
  regression.add([[1]], undefined, [[3]]);
  expect(regression.accuracy()).toEqual({ samples: 1, largestError: 2, meanError: 2 });
  const broken = new Score(false);
  broken.add([[NaN, NaN]], 0);
  expect(broken.accuracy()).toEqual({ samples: 1, correct: 0 });
});
