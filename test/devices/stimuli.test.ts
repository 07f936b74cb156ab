import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { parseNumberTable } from "../../actions/formats/number-table.ts";
import { parseWav } from "../../actions/formats/wav.ts";
import { messagesInput } from "../../actions/settings/messages.ts";
import { combine, parseInput } from "../../actions/settings/parse.ts";
import { stimuliInput } from "../../actions/settings/stimuli/stimuli.ts";
import { link, python } from "../emulator/support.ts";
import { expectVerdict, type Inputs, npy, startRun } from "../run/support.ts";
import { chunk, folderOf, program, stimuliOf, wav } from "./support.ts";

describe("a WAV file", () => {
  const halves = new Int16Array([0x4000, -0x8000]);
  const bytes = new Uint8Array(halves.buffer);

  test.each([
    ["16 bits", wav(halves)],
    ["8 bits", wav(new Uint8Array([192, 0]), { bits: 8 })],
    ["24 bits, extensible", wav(new Uint8Array([0, 0, 0x40, 0, 0, 0x80]), { bits: 24, tag: 0xfffe })],
    ["32 bits", wav(new Int32Array([2 ** 30, -(2 ** 31)]), { bits: 32 })],
    ["floats that overshoot", wav(new Float32Array([0.5, -1.1]), { bits: 32, tag: 3 })],
    ["doubles", wav(new Float64Array([0.5, -1]), { bits: 64, tag: 3 })],
    ["tags around it", wav([chunk("LIST", Buffer.from("odd")), chunk("data", bytes), chunk("id3 ", bytes)])],
    ["no length, as from a pipe", wav([chunk("data", bytes, 0xffffffff)])],
  ])("with %s", (_, file) => {
    expect([...parseWav(file, "a.wav").samples]).toEqual([2 ** 30, -(2 ** 31)]);
  });

  test.each([
    [Buffer.from("ID3\x04"), /is an MP3 file, not a WAV file. Convert/],
    [Buffer.from("version https://git-lfs.github.com/spec/v1"), /Git LFS pointer.*lfs: true/],
    [wav(halves, { tag: 7, bits: 8 }), /is compressed/],
    [wav(halves).subarray(0, -1), /cut short/],
    [wav(new Int16Array()), /holds no sound/],
    [wav(new Float32Array([1234]), { bits: 32, tag: 3 }), /holds the value 1234/],
  ])("is refused by its cause %#", (file, message) => {
    expect(() => parseWav(file, "a.wav")).toThrow(message);
  });
});

describe("a table", () => {
  test.each([
    ["1.5,-2\n3,4e1"],
    ["x,y\r\n1.5,-2\r\n\r\n3,40\r\n,\r\n"],
    ["Walk, day one\n\nx;y;\n1,5;-2;\n3;40;\n"],
    ['"x","y"\n"1,5","-2"\n"3","40"'],
    ["# x y\n 1.5  -2\n 3  +40\n# end"],
    ["time\tX\ty\tlabel\ns\tg\tg\t-\n12:00\t1.5\t-2\twalk\n12:01\t3\t40\trun", "x", "y"],
    ["0,-2,1.5\n1,40,3", "3", "2"],
    [",0,1\n0,1.5,-2\n1,3,40", "2", "3"],
    ["Rate,104\nRange,2\nt,x,y\n0,1.5,-2\n1,3,40", "x", "y"],
    ['note,x,y\n"a\n5"" b",1.5,-2\n3" c,3,40', "x", "y"],
  ])("%j", (text, ...columns) => {
    expect(parseNumberTable(text, columns, "a.csv")).toEqual([
      [1.5, -2],
      [3, 40],
    ]);
  });

  test.each([
    ["time_ms,x\n0,1", /column "time_ms", which seems to be no measurement/],
    [",0,1\n0,5,6", /column with no name/],
    ["x,y\n1,2\n3\n5,6", /a.csv:3 has nothing in column 2/],
    ["x,y\n1,NaN", /a.csv:2 has "NaN"/],
    ["x;y\n1,234;5", /"1,234" in line 2 may be decimal/],
    ["16.384;5", /"16.384" in line 1 may be decimal/],
    ["x\n1,5\n2,25\n3", /names one column, so its commas may be decimal/],
    ["x,y\n#DIV/0!,2\n3,4", /a.csv:2 has "#DIV\/0!"/],
    ["x\nnan\n2", /a.csv:2 has "nan"/],
    ['x\n1\n""\n2', /a.csv:3 has nothing/],
    ["x,y,z\n1,2,\n3,4,", /a.csv:2 has nothing in column 3/],
    ["0,1\n0.5,2", /pandas' names/],
    ["t,x\n0,1\nTotal,1", /a.csv:3 sums up/, "x"],
    ["x,y", /no row of numbers/],
    ["ax,ay\n1,2", /Did you mean "ax"/, "acx"],
  ])("%j is refused", (text, message, ...columns) => {
    expect(() => parseNumberTable(text, columns, "a.csv")).toThrow(message);
  });
});

describe("the key", () => {
  const array = npy("<f4", "2, 2", new Float32Array([1, -2, 3, 4]));
  const files = {
    "a.csv": "0.5,300",
    "a.npy": array,
    "pandas.npy": Buffer.from(array.toString("latin1").replace("False,", "True, "), "latin1"),
    "long.wav": wav(new Int16Array(48_000)),
  };
  const sensor = (keys: string) => `LPI2C1: { 0x6A: { rate: 1kHz, data: 1, ${keys} } }`;

  test.each([
    ["samples: a.npy, format: int24be, columns: 2", "fffffe000004"],
    ["samples: pandas.npy, format: int8", "0103fe04"],
    ["samples: a.csv, format: uint16le, scale: 2", "01005802"],
    ["samples: a.csv, format: float32be, columns: [1]", "3f000000"],
  ])("encodes %s", (keys, hex) => {
    const [target] = stimuliOf(sensor(keys), files)!.world.targets as any;
    expect(target.samples.data.toString("hex")).toBe(hex);
  });

  test.each([
    ["PDN: a.wav", /PDN: The chip has no such place. Did you mean "PDM"/],
    ["speech.wav", /such as "PDM: speech.wav"/],
    ["PDM: [a", /not valid YAML/],
    ["PDM: missing.wav", /missing.wav does not exist/],
    ["PDM: long.wav", /lasts 3 s, and "timeout" is 3 s/],
    ["PDM: { files: a.wav }", /Did you mean "file"/],
    ["LPI2C1: { 0xD4: {} }", /7 bits.*0x6A/],
    ["LPI2C1: { 0x10: {}, 16: {} }", /given twice/],
    ["LPI2C1: { 1: { registers: { 1: 256 } } }", /LPI2C1: 1: registers: "256" is not a whole number/],
    ["LPI2C1: { 1: { fifo: 4 } }", /"fifo" needs "samples"/],
    ["LPSPI1: { 0: {} }", /Name the chip select/],
    [sensor("samples: a.csv"), /Sample 1 of .*a.csv holds 0.5.* Give "scale"/],
    [sensor("samples: a.csv, scale: 1000"), /holds 300, which times 1000 is beyond int16le/],
    [sensor("samples: a.csv, format: int16"), /is no format/],
    ["GPIO2_IO04: [high at 2s, low at 1s]", /must come later/],
    ["GPIO2_IO32: high", /no such place/],
    ["LPUART2: hello", /is no step/],
  ])("refuses %s", (yaml, message) => {
    expect(() => stimuliOf(yaml, files)).toThrow(message);
  });

  test("an input replaces the file's stimuli place by place, and none drops them", () => {
    const parse = (raw: unknown) => parseInput(stimuliInput, raw, "/", "stimuli");
    const inFile = parse({ PDM: "a.wav", gpio2_io4: "high" });
    expect(combine(stimuliInput, [parse(["PDM: b.wav", "SAI1: c.wav"]), inFile])).toMatchObject({
      PDM: { files: ["/b.wav"] },
      SAI1: { files: ["/c.wav"] },
      GPIO2_IO04: { levels: [{ high: true, at: 0 }] },
    });
    expect(combine(stimuliInput, [parse("none"), inFile])).toEqual({});
  });
});

describe("run-firmware", () => {
  const run = (inputs: Inputs) => startRun({ board: "imx93", via: "emulator", python, ...inputs }).done;

  test("plays the stimuli of et-cm33.yml, whose expectations are enough for a pass", async () => {
    const folder = folderOf({ "et-cm33.yml": "stimuli: world/pins.yml\n" });
    fs.mkdirSync(path.join(folder, "world"));
    const pins = "GPIO2_IO04:\n  - high\n  - low at 2s\nGPIO2_IO13: [expect low at 1.9s, expect high]\n";
    fs.writeFileSync(path.join(folder, "world/pins.yml"), pins);
    const inputs = { elf: program("pins.button"), config: path.join(folder, "et-cm33.yml") };
    expectVerdict(await run(inputs), "pass", /did what the stimuli expect/);
    expectVerdict(await run({ ...inputs, stimuli: "GPIO2_IO04: high" }), "fail", /"expect high". It is low/);
  });

  test("refuses stimuli that another emulator would ignore", async () => {
    const elf = link("chip.c", "qemu", "-DCASE=timer");
    const result = await run({
      board: "qemu",
      via: "qemu",
      elf,
      expect: "done",
      stimuli: "GPIO2_IO04: high",
    });
    expectVerdict(result, "error", /Only the i.MX 93's emulator can play "stimuli"/);
  });

  test("talks to any firmware, on whichever device and channel it announces", async () => {
    const inputs = {
      messages: ["send hello", "expect hello"],
      expect: "ms=500 ring=a4010000 buffers=a4021000",
    };
    expectVerdict(await run({ elf: program("two_links.echo"), ...inputs }), "pass");
    const elf = program("two_links.echo PUBLISHES");
    const binary = (reply: string) =>
      run({ elf, messages: ["send-hex FF00 0x0A, 00", `expect-hex ${reply}`] });
    expectVerdict(await binary("ff ?? 0a 00"), "pass");
    expectVerdict(await binary("FF 00 0A"), "fail", /last replies were "FF 00 0A 00"/);
    expect(() => parseInput(messagesInput, "send-hex 0x1234", "/", "messages")).toThrow(/is not bytes/);
    expectVerdict(await run({ elf: program("dma.chain"), ...inputs }), "error", /has an RPMsg device/);
  });
});
