import fs from "node:fs";
import path from "node:path";
import { describe, expect, test, vi } from "vitest";
import { allBoards, findBoard } from "../../actions/boards/boards.ts";
import { fitsStockLayout, resolveLayout } from "../../actions/firmware/layout.ts";
import { poolNeeds } from "../../actions/firmware/pool-needs.ts";
import { readPort } from "../../actions/firmware/port.ts";
import { fixedAreas } from "../../actions/formats/descriptor.ts";
import { mainMethod } from "../../actions/formats/pte/program.ts";
import { log } from "../../actions/host/log.ts";
import { loadModel } from "../../actions/model/load.ts";
import { layoutInput } from "../../actions/settings/layout.ts";
import { combine, parseInput } from "../../actions/settings/parse.ts";
import { repoRoot, scratch } from "../support/files.ts";
import { ethosUDelegate, type ProgramSpec, writeModel } from "../support/pte.ts";

const parse = (raw: unknown) => parseInput(layoutInput, raw, "", "layout");
const model = (spec: ProgramSpec = {}) => loadModel(writeModel(path.join(scratch(), "m.pte"), spec));

function resolve(id: string, request: string[] = [], models = [model()], usesNpu = false) {
  const board = findBoard(id);
  return resolveLayout({
    board,
    port: readPort(board),
    requested: parse(request),
    models,
    isRunner: true,
    usesNpu,
  }).layout;
}

describe("the layout setting", () => {
  const clean = {
    model: { kind: "area", address: 0xc0000000, size: 4 << 20 },
    method: { kind: "size", size: 24576 },
  };
  test.each([
    ["model=0xC0000000+4MiB\nmethod=24KiB"],
    ["- Model = 0xc000_0000 + 4 MB,\r\n\r\n# pools\r\n- METHOD: 0x6000  # DTCM\r\n"],
    ["model=0xC0000000+4M, method=24,576"],
    [{ model: "0xC0000000+4MiB", Method: "24 kB" }],
  ])("reads %j", (raw) => expect(parse(raw)).toEqual(clean));

  test.each([
    ["metod=1K", "method"],
    ["24KiB", "is not PART=VALUE"],
    ["model=0xC0000000", 'Give an area such as 0xC0000000+4MiB, or "embedded"'],
    ["stack=big", "Give a size"],
    ["scratch=0", "above 0"],
    ["stack=1K\nStack=2K", "given twice"],
  ])("refuses %j", (raw, words) => expect(() => parse(raw)).toThrow(words));

  test("an input changes only the parts of the file's layout that it names", () => {
    expect(combine(layoutInput, [parse("method=24K"), parse("model=0xC0000000+4M\nmethod=1K")])).toEqual(
      clean,
    );
  });
});

describe("resolving a layout", () => {
  test.each(allBoards().map(({ id }) => id))("the defaults of %s work", (id) => {
    expect(resolve(id, [], [model()], true).mailbox).toBeDefined();
    expect(fs.existsSync(path.join(findBoard(id).folder, "port.cmake"))).toBe(true);
  });

  test("the i.MX 93 keeps MobileNet-sized buffers in DDR, and its method pool at 6 KiB", () => {
    const large = model({
      plannedBuffers: [752_640],
      delegates: [ethosUDelegate({ scratchBytes: 1_509_792 })],
    });
    expect(resolve("imx93", [], [large], true)).toMatchObject({
      model: { address: 0xc0000000, size: 1 << 20 },
      scratch: { address: 0xa8000000, size: 2 << 20 },
      planned: { address: 0xa8200000 },
      method: { size: 6144 },
    });
  });

  test("a model raises the board's size, but the user's stands, with a warning", () => {
    const warning = vi.spyOn(log, "warning").mockImplementation(() => undefined);
    const hungry = [model({ plannedBuffers: [40_000] })];
    expect(resolve("imx93", ["planned=none"], hungry).method?.size).toBeGreaterThan(40_000 + 2048);
    expect(warning).not.toHaveBeenCalled();
    expect(resolve("imx93", ["planned=none", "method=24K"], hungry).method?.size).toBe(24576);
    expect(warning).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("gives method 24,576 B"));
    resolve("imx93", ["planned=0xA8200000+32M"], [model({ plannedBuffers: [33 << 20] })]);
    expect(warning).toHaveBeenLastCalledWith(expect.stringContaining("{ planned: 0xA8200000+33MiB }"));
    warning.mockRestore();
  });

  const inMebibytes = (...args: Parameters<typeof resolve>) =>
    Object.fromEntries(
      fixedAreas(resolve(...args)).map(({ name, address, size }) => [
        name,
        `${address.toString(16)}+${size / 2 ** 20}`,
      ]),
    );

  test("areas follow the model, and one that it does not use is not asked for", () => {
    expect(inMebibytes("imx93")).toEqual({
      model: "c0000000+1",
      scratch: "a8000000+1",
      mailbox: "aa200000+1",
    });
    const large = model({
      constants: [10 << 20],
      plannedBuffers: [700_000],
      delegates: [ethosUDelegate({ scratchBytes: 3 << 20 })],
    });
    expect(inMebibytes("imx93", [], [large], true)).toEqual({
      model: "c0000000+12",
      scratch: "a8000000+4",
      planned: "a8400000+1",
      mailbox: "aa200000+1",
    });
    expect(inMebibytes("qemu", [], [model({ constants: [10 << 20] })])).toEqual({
      model: "80000000+12",
      mailbox: "80c00000+1",
    });
  });

  test("a model that the board's sizes hold needs no more than a board reserved for those", () => {
    expect(inMebibytes("imx93", [], [model({ constants: [4_100_000] })]).model).toBe("c0000000+4");
    expect(inMebibytes("qemu")).toEqual({
      model: "80000000+4",
      mailbox: "80400000+4",
      planned: "80800000+8",
    });
  });

  test("the user's areas stand, may touch, and move the board's aside", () => {
    expect(inMebibytes("imx93", ["model=0xA8000000+3M", "mailbox=0xA8300000+1M"])).toEqual({
      model: "a8000000+3",
      mailbox: "a8300000+1",
      scratch: "a8400000+1",
    });
  });

  test.each([
    ["model=0xC0000000+4M, mailbox=0xC03FFFE0+1M", "overlaps mailbox"],
    ["scratch=0xA8000000+3M, planned=0xA8200000+1M", "overlaps scratch"],
    ["model=0xA4020000+2MiB", /ele-reserved@a4120000 .*belongs to the security enclave/],
    ["scratch=0x20010000+4K", "overlaps m_data"],
    ["mailbox=0x90000000+1M", "is not inside low DDR"],
    ["model=0xC0000010+1M", "multiple of 32"],
    ["model=0xFFFFFF00+1M", "past the end of the address space"],
    ["mailbox=0xC0400000+32", "mailbox needs at least 48 B"],
    ["stack=512", "stack needs at least"],
    ["mailbox=serial", "cannot receive"],
    ["scratch=64K", "scratch needs an area"],
    ["model=embedded", "model needs an area"],
  ])("refuses %s for the Ethos-U65", (part, words) => {
    expect(() => resolve("imx93", [part], [model()], true)).toThrow(words);
  });

  test("refuses to embed two models", () => {
    expect(() => resolve("qemu", ["model=embedded"], [model(), model()])).toThrow(
      "exactly one, and 2 were given",
    );
  });

  test("the estimate for the add example covers what ExecuTorch v1.4.1 takes, and not much more", () => {
    const add = loadModel(path.join(repoRoot, "firmware/examples/add/add.pte"));
    const { method, scratch } = poolNeeds(mainMethod(add.program), resolve("qemu"));
    expect(method).toSatisfy((bytes) => bytes >= 776 && bytes < 2 * 776);
    expect(scratch).toSatisfy((bytes) => bytes >= 76 && bytes < 512);
  });
});

describe("the stock layout", () => {
  const board = findBoard("imx93");
  const POOL = { start: 0xa4020000, end: 0xa4120000 };
  const weighing = (bytes: number) => model({ constants: [bytes] });
  const areasOf = (request: unknown, bytes: number, usesMessages = false) => {
    const app = { isRunner: !usesMessages, usesModelApi: usesMessages, usesMessages, usesNpu: true };
    const inputs = {
      board,
      port: readPort(board),
      requested: parse(request),
      models: [weighing(bytes)],
      ...app,
    };
    return Object.fromEntries(fixedAreas(resolveLayout(inputs).layout).map((area) => [area.name, area]));
  };

  test.each([1000, 990_000])(
    "holds every area for a model of %i bytes in the pool that both trees reserve",
    (bytes) => {
      const areas = areasOf("stock", bytes);
      expect(Object.keys(areas).sort()).toEqual(["mailbox", "model", "planned", "scratch"]);
      expect(
        Object.values(areas).every(
          ({ address, size }) => address >= POOL.start && address + size <= POOL.end,
        ),
      ).toBe(true);
      expect(areas.model.size).toBeGreaterThan(bytes);
      expect(fitsStockLayout(board, [weighing(bytes)])).toBe(true);
    },
  );

  test("leaves RPMsg the start of the pool, where Linux puts its buffers", () => {
    const { buffers, model, rings } = areasOf("stock", 1000, true);
    expect([rings.address, buffers.address, buffers.size, model.address]).toEqual([
      0xa4000000,
      POOL.start,
      0x8000,
      0xa4028000,
    ]);
  });

  test.each([["Stock, scratch=0xA8000000+2MiB"], [{ base: "stock", scratch: "0xA8000000+2MiB" }]])(
    "takes changes: %j",
    (request) => {
      expect(areasOf(request, 1000)).toMatchObject({
        model: { address: POOL.start },
        scratch: { address: 0xa8000000 },
      });
    },
  );

  test("says what a larger model needs, and is not offered for it or on other boards", () => {
    expect(() => areasOf("stock", 1_040_000)).toThrow(
      /has 1,048,576 B, and this firmware needs 1,05\d,\d+ B/,
    );
    expect(fitsStockLayout(board, [weighing(1_020_000)])).toBe(false);
    expect(fitsStockLayout(findBoard("rt700"), [model()])).toBe(false);
    expect(() => resolve("qemu", ["stock"])).toThrow('has no "stock" layout');
  });
});
