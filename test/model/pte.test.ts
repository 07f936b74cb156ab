import fc from "fast-check";
import { Builder } from "flatbuffers";
import { describe, expect, test } from "vitest";
import { UserError } from "../../actions/formats/errors.ts";
import { readModelHeader, writeModelHeader } from "../../actions/formats/model-header.ts";
import { kernelCalls } from "../../actions/formats/pte/program.ts";
import { readProgram } from "../../actions/formats/pte/read.ts";
import { capMemory } from "../support/memory-cap.ts";
import { buildPte, ethosUDelegate, type ProgramSpec } from "../support/pte.ts";

capMemory();

const layouts = ["none", 24, 32] as const;
const rich: ProgramSpec = {
  inputs: [{ dtype: "int8", shape: [1, 3, 4, 4], dimOrder: [0, 2, 3, 1] }],
  operators: ["aten::relu.out", { name: "aten::add.out", dtypes: ["int32", "bool"] }, "aten::relu.out"],
  delegates: [
    ethosUDelegate({ scratchBytes: 4096 }),
    { id: "Other", compileSpecs: { raw: Uint8Array.of(0, 255) } },
  ],
  plannedBuffers: [128, 2 ** 33],
  constants: [32, 16],
  external: { weight: { shape: [2, 2] } },
};

/** Whether `read` accepts its input. Any error but a UserError fails the test. */
function accepts(read: () => unknown) {
  try {
    read();
    return true;
  } catch (error) {
    if (error instanceof UserError) return false;
    throw error;
  }
}

describe.each(layouts)("a program with header %s", (header) => {
  const bytes = buildPte({ ...rich, header });

  test("is read in full", () => {
    const program = readProgram(bytes, "m");
    expect(program).toMatchObject({
      constantBytes: 48,
      constantLayout: header === "none" ? "buffer" : "segment",
      externalTensors: [{ name: "weight", bytes: 16 }],
      methods: [
        {
          inputs: [
            { dtype: "int8", shape: [1, 3, 4, 4], dimOrder: [0, 2, 3, 1], bytes: 48, storage: "planned" },
          ],
          operators: ["aten::add.out", "aten::relu.out"],
          plannedBuffers: [128, 2 ** 33],
          delegates: [
            { scratchBytes: 4096, ethosU: { target: "ethos-u65-256", memoryMode: "Shared_Sram" } },
            { id: "Other", compileSpecs: { raw: "0x00ff" } },
          ],
        },
      ],
    });
    expect(kernelCalls(program).map(({ tensors }) => tensors.map(({ dtype }) => dtype).join())).toEqual([
      "int8,float32",
      "int32,bool",
      "int8,float32",
    ]);
  });

  test("is refused wherever it is cut", () => {
    // A flatbuffer may end in padding, which nothing refers to.
    const padding = header === "none" ? 16 : 0;
    for (let length = 1; length < bytes.length - padding; length++)
      expect(() => readProgram(bytes.subarray(0, length), "m"), `${length} bytes`).toThrow(/truncated/);
  });

  test("is read or refused, whatever is written over it", () => {
    const word = fc.oneof(fc.integer(), fc.integer({ min: -64, max: 2048 }));
    const edits = fc.array(fc.tuple(fc.integer({ min: 0, max: bytes.length - 4 }), word), {
      minLength: 1,
      maxLength: 4,
    });
    const outcomes = fc.sample(edits, { seed: 5, numRuns: 3000 }).map((changes) => {
      const damaged = Buffer.from(bytes);
      for (const [at, value] of changes) damaged.writeInt32LE(value, at);
      return accepts(() => readProgram(damaged, "m"));
    });
    expect(new Set(outcomes)).toEqual(new Set([true, false]));
  });
});

test("a small file whose tables share their children cannot describe a billion values", () => {
  const out = new Builder();
  const table = (offsets: Record<number, number>, kind = 0) => {
    out.startObject(9);
    out.addFieldInt8(0, kind, 0);
    for (const [field, offset] of Object.entries(offsets)) out.addFieldOffset(+field, offset, 0);
    return out.endObject();
  };
  const repeated = (offset: number) => {
    out.startVector(4, 32_000, 4);
    for (let count = 0; count < 32_000; count++) out.addOffset(offset);
    return out.endVector();
  };
  const values = repeated(table({ 1: table({}) }, 1));
  out.finish(table({ 1: repeated(table({ 0: out.createString("forward"), 2: values })) }), "ET12");
  expect(() => readProgram(out.asUint8Array(), "m")).toThrow(/more items than a model of its size/);
});

test.each<[ProgramSpec, RegExp]>([
  [{ methods: [] }, /has no method/],
  [{ operators: ['aten::add");evil("'] }, /not an identifier/],
  [{ name: "a\nb" }, /no readable name/],
  [{ inputs: [{ shape: [2, 2], dimOrder: [0, 0] }] }, /dim order/],
  [{ delegates: [{ id: "EthosUBackend" }] }, /not a whole Vela stream/],
])("%j is corrupt", (spec, cause) => {
  expect(() => readProgram(buildPte(spec), "m")).toThrow(cause);
});

describe("a model header", () => {
  const bytes = buildPte(rich);
  const each = (format: (byte: number) => string, separator = ", ") => [...bytes].map(format).join(separator);
  const hex = (byte: number) => `0x${byte.toString(16).padStart(2, "0")}`;
  const ours = writeModelHeader(bytes, { section: ".modeldata", alignment: 16 });

  const styles = {
    ours,
    "CR alone": ours.replaceAll("\n", "\r"),
    xxd: `unsigned char m[] = {\n  ${each(hex)}\n};\nunsigned int m_len = ${bytes.length};\n`,
    "CRLF and a trailing comma": `#ifdef X\r\n#define P {1}\r\n#endif\r\nchar m[] P = {\r\n${each(hex, ",\r\n")}, };`,
    "signed decimals": `const int8_t m[] = {${each((byte) => String((byte << 24) >> 24), ",")}};`,
    "suffixes and casts": `char m[] = {${each((byte) => `(char)${hex(byte).toUpperCase()}U`)}};`,
    comments: `/* { 1 */ char m[] = { // 0x00,\n${each(hex, ", /* 0x7f, */ ")}};`,
    "other arrays": `extern "C" { char a[] = {1,2,3,4,5,6,7,8,9}; char m[] = {${each(hex)}}; float f[] = {1.5}; }`,
  };

  test.each(Object.entries(styles))("is read in the style: %s", (_, text) => {
    expect(Buffer.from(readModelHeader(text, "h")!)).toEqual(bytes);
  });

  test("is refused when cut, damaged or doubled", () => {
    expect(() => readModelHeader(ours.slice(0, 900), "h")).toThrow(/truncated/);
    expect(() => readModelHeader(`char m[] = {${each(hex)}, 0x100};`, "h")).toThrow(
      /"0x100};", which is not a byte/,
    );
    expect(() => readModelHeader(ours + ours, "h")).toThrow(/holds several models/);
  });

  test("is read or refused, whatever is written into it", () => {
    const junk = fc.string({ unit: fc.constantFrom(..."{}/*#\n, 0x9-(u)"), maxLength: 6 });
    const edits = fc.tuple(fc.nat(ours.length), junk);
    const outcomes = fc
      .sample(edits, { seed: 5, numRuns: 500 })
      .map(([at, text]) => accepts(() => readModelHeader(ours.slice(0, at) + text + ours.slice(at), "h")));
    expect(new Set(outcomes)).toEqual(new Set([true, false]));
  });

  // Work that grew with the square of the length would outlast the test's time limit by hours.
  test.each(["{", "/*", "{ ", "#\n", " "])("made of millions of %j holds no model", (unit) => {
    expect(readModelHeader(`{1${unit.repeat(2_000_000)}`, "h")).toBeUndefined();
  });
});
