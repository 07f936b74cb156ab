import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { UserError } from "../../actions/formats/errors.ts";
import { parseNpyHeader } from "../../actions/formats/npy.ts";
import { type Dtype, DTYPES } from "../../actions/formats/pte/dtypes.ts";
import type { Tensor } from "../../actions/formats/pte/program.ts";
import { readProgram } from "../../actions/formats/pte/read.ts";
import { parseInventory } from "../../actions/targets/rigs/inventory.ts";
import { candidateRigs } from "../../actions/targets/rigs/choose.ts";
import { findVenue } from "../../actions/pipeline/venue.ts";
import { loadTensor } from "../../actions/run/workloads/tensor-files.ts";
import { codecOf, valuesOf } from "../../actions/model/tensor-values.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { type RigSettings, wiringSettings } from "../../actions/settings/run.ts";
import { scratch } from "../support/files.ts";
import { buildPte, ethosUDelegate } from "../support/pte.ts";
import { npy } from "./support.ts";

const fileOf = (name: string, content: string | Uint8Array) => path.join(scratch({ [name]: content }), name);

describe("tensors", () => {
  const tensor = (dtype: Dtype, shape: number[], dimOrder = [...shape.keys()]) =>
    ({
      kind: "tensor",
      dtype,
      shape,
      dimOrder,
      bytes: shape.reduce((a, b) => a * b, DTYPES[dtype].bytes as number),
    }) as Tensor;
  const load = (name: string, content: string | Uint8Array, to: Tensor) =>
    valuesOf(to.dtype, loadTensor({ file: fileOf(name, content) }, to, "input 0"));

  test("text is read as people write it", () => {
    expect(
      load("a.txt", '\ufeff# scores\r\n[1, "-2.5e1";\t.5,\r\n -inf, NaN,]', tensor("float32", [5])),
    ).toEqual([1, -25, 0.5, -Infinity, NaN]);
    expect(load("a.JSON", "7", tensor("int8", [2]))).toEqual([7, 7]);
  });

  test("arrays are put in the tensor's order in memory, and raw bytes are taken as they are", () => {
    const channelsLast = tensor("int8", [1, 2, 1, 3], [0, 2, 3, 1]);
    expect(load("a.npy", npy("<f8", "1, 2, 1, 3", Float64Array.of(1, 2, 3, 4, 5, 6)), channelsLast)).toEqual([
      1, 4, 2, 5, 3, 6,
    ]);
    expect(load("a.bin", Uint8Array.of(1, 2, 3, 4, 5, 6), channelsLast)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  test.each<[string, string | Uint8Array, RegExp]>([
    ["a.txt", "1 2 3 4 5 300", /holds 300, which int8 cannot/],
    ["a.txt", "0.5", /holds 0.5/],
    ["a.csv", "1,#DIV/0!", /is not a number/],
    ["a.txt", "", /has 0 values/],
    ["a.txt", "1 ".repeat(2000), /has more than 1012 values/],
    ["a.json", '{"values": [1]}', /is not a number/],
    ["a.bin", "12345", /has 5 bytes/],
    ["a.npy", npy("|i1", "3, 2", new Int8Array(6)), /has the shape \[3,2\]/],
    ["a.npy", npy("|i1", "2, 3", new Int8Array(5)), /cut short/],
    ["a.npy", npy("|i1", "2, 3", new Int8Array(6), "True"), /C order/],
    ["a.npy", npy(">i2", "2, 3", new Int16Array(6)), /little-endian/],
  ])("a bad %s is refused (%#)", (name, content, message) => {
    expect(() => load(name, content, tensor("int8", [2, 3]))).toThrow(message);
  });

  test.each([
    ["a.npy", npy("<f4", "15000000,", new Int8Array()), /has 15000000 values.*which has 6/],
    ["a.bin", Buffer.alloc(128), /has 60000128 bytes/],
  ])("a large %s of the wrong length is refused unread", (name, head, message) => {
    const file = fileOf(name, head);
    fs.truncateSync(file, 60_000_128);
    const reading = vi.spyOn(fs, "readFileSync");
    expect(() => loadTensor({ file }, tensor("int8", [2, 3]), "input 0")).toThrow(message);
    expect(reading).not.toHaveBeenCalled();
    reading.mockRestore();
  });

  test("a damaged .npy file is read or refused, and never crashes the reader", () => {
    const good = npy("<f4", "2,", Float32Array.of(1, 2));
    fc.assert(
      fc.property(
        fc.nat(good.length),
        fc.array(fc.tuple(fc.nat(80), fc.nat(255)), { maxLength: 3 }),
        (cut, changes) => {
          const file = Buffer.from(good.subarray(0, cut % 2 ? cut : undefined));
          for (const [at, byte] of changes) file[at] = byte;
          try {
            parseNpyHeader(file, file.length, "it");
          } catch (error) {
            expect(error).toBeInstanceOf(UserError);
          }
        },
      ),
      { seed: 7, numRuns: 2000 },
    );
  });

  test.each<[Dtype, number, number]>([
    ["float16", 0x7bff, 65504],
    ["bfloat16", 0xc049, -3.140625],
  ])("every %s value is written as it was read", (dtype, bits, value) => {
    const codec = codecOf(dtype);
    const data = Buffer.alloc(2);
    const wrong = Array.from({ length: 0x10000 }, (_, pattern) => pattern).filter((pattern) => {
      data.writeUInt16LE(pattern);
      const read = Number(codec.read(data, 0));
      codec.write(data, 0, read);
      return data.readUInt16LE() !== pattern && read !== 0 && !Number.isNaN(read);
    });
    expect(wrong).toEqual([]);
    expect(valuesOf(dtype, Buffer.from(Uint16Array.of(bits).buffer))).toEqual([value]);
  });
});

describe("rigs", () => {
  const INVENTORY = `rigs:
  bench-1: { board: frdm-imx93, board-host: "root@[fd00::1]:2222", board-sudo: yes }
  bench-2: { board: rt700, via: linkserver, probe: AB12, baud: 9600 }`;
  const given = (settings: Partial<RigSettings> = {}) => ({ sshKnownHosts: [], ...settings }) as RigSettings;
  const [imx93, rt700, qemu] = ["imx93", "rt700", "qemu"].map(findBoard) as [any, any, any];
  beforeEach(() => void vi.stubEnv("XDG_CONFIG_HOME", scratch()));
  afterEach(() => void vi.unstubAllEnvs());

  test("come from the user's inventory, and an input beats it", () => {
    vi.stubEnv(
      "XDG_CONFIG_HOME",
      scratch({ "et-cm33/inventory.yml": `\ufeff${INVENTORY.replaceAll("\n", "\r\n")}` }),
    );
    expect(candidateRigs(imx93, given())).toMatchObject([
      {
        name: "bench-1",
        via: "remoteproc",
        boardSudo: true,
        boardHost: { user: "root", host: "fd00::1", port: 2222 },
      },
    ]);
    expect(candidateRigs(rt700, given({ rig: "Bench-2", baud: 115200 }))).toMatchObject([
      { via: "linkserver", probe: "AB12", baud: 115200 },
    ]);
    expect(() => candidateRigs(rt700, given({ rig: "bench-3" }))).toThrow("Did you mean");
    expect(() => candidateRigs(rt700, given({ rig: "bench-1" }))).toThrow("the firmware is for rt700");
  });

  test.each([
    ["bench: { board: imx93 }", 'only "rigs:"'],
    ["rigs: { a: { probe: 1 } }", 'Add "board"'],
    ["rigs: { a: { board: rt700, serial_port: x } }", 'Did you mean "serial-port"'],
    ["rigs: { a: { board: imx93, ssh-key: x } }", 'Unknown key "ssh-key"'],
    ["rigs: { a: { board: imx93 }, a: { board: imx93 } }", "not valid YAML"],
  ])("the inventory %s is refused", (source, message) => {
    expect(() => parseInventory(source, "inventory.yml")).toThrow(message);
  });

  test.each(["-oProxyCommand=x", "root@host;id", "a b", "$(id)@host", "host:99999"])(
    "%s is no address",
    (address) => {
      expect(() => parseInput(wiringSettings.boardHost, address, "", "")).toThrow("not an SSH address");
    },
  );

  test("a pipeline runs where it can, and says why not", async () => {
    const npu = { name: "net", program: readProgram(buildPte({ delegates: [ethosUDelegate({})] }), "net") };
    const inventory = fileOf("inventory.yml", INVENTORY);
    const venue = async (inputs: object, board: object, ...models: object[]) => {
      const found = await findVenue({ ...given(), run: true, ...inputs, board } as any, { models } as any);
      return "why" in found ? found.why : (found.settings.via ?? "a board");
    };
    expect(await venue({}, qemu)).toBe("a board");
    expect(await venue({}, { ...imx93, via: ["remoteproc"] }, npu)).toContain("has the NPU");
    expect(await venue({ run: false }, qemu)).toContain('"run" is false');
    expect(await venue({ rig: "bench-1", via: "remoteproc" }, imx93, npu)).toBe("emulator");
    expect(await venue({ inventory }, imx93, npu)).toBe("a board");
    expect(await venue({ probe: "1" }, rt700)).toBe("a board");
    expect(await venue({}, rt700)).toBe("renode");
  });
});
