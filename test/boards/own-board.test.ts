import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { allBoards, boardReference, findBoard } from "../../actions/boards/boards.ts";
import { usualAreas } from "../../actions/firmware/layout.ts";
import { readPort } from "../../actions/firmware/port.ts";
import { parseInventory } from "../../actions/targets/rigs/inventory.ts";
import { routeData } from "../../actions/targets/board-data.ts";
import { sdkProfile } from "../../actions/sdk/profile.ts";
import { boardSchemas } from "../../scripts/lib/generated/board-schemas.ts";
import { cliJson } from "../support/cli.ts";
import { repoRoot, scratch, writeTree } from "../support/files.ts";
import { standInPackage, writeStandInModel } from "../support/firmware.ts";

const EXAMPLE = path.join(repoRoot, "firmware/examples/own-board/boards/musca-a");

let count = 0;
function folderWith(files: Record<string, string | object>, id = `module-${count++}`) {
  const texts = Object.entries({ "board.json": { extends: "imx93" }, ...files }).map(([name, content]) => [
    name,
    typeof content === "string" ? content : JSON.stringify(content),
  ]);
  return writeTree(path.join(scratch(), id), Object.fromEntries(texts));
}

describe("a board that extends another", () => {
  test("states only what differs", () => {
    const folder = folderWith({
      "board.json": '\ufeff{\r\n  "$schema": "x",\r\n  "extends": "MCIMX93EVK"\r\n}\r\n',
      "firmware.json": { layout: { model: "0xB0000000+8MiB" }, stock: null },
    });
    const board = findBoard(`${folder}/`);
    expect(board).toMatchObject({ id: path.basename(folder), npu: "ethos-u65", aliases: [] });
    expect(
      usualAreas(board)
        .slice(0, 2)
        .map(({ address }) => address),
    ).toEqual([0xb0000000, 0xa8000000]);
    expect(readPort(board).stock).toBeUndefined();
    expect([sdkProfile(board)?.board, routeData(board, "remoteproc").core]).toEqual([
      "mcimx93evk",
      "imx-rproc",
    ]);
    expect(findBoard("imx93").id).toBe("imx93");
  });

  test("is one board by any path, and by its id", () => {
    const board = findBoard(folderWith({}));
    const base = path.dirname(board.folder);
    for (const name of [boardReference(board, base), `.\\${board.id}`, board.id.toUpperCase()])
      expect(findBoard(name, base)).toBe(board);
  });
});

test.each<[Record<string, string | object>, string | RegExp]>([
  [
    { "board.json": { extends: "imx39" } },
    'board.json: extends: Unknown built-in board "imx39". Did you mean "imx93"?',
  ],
  [{ "board.json": '{ "extends": "imx93", }' }, "board.json is not valid JSON"],
  [{ "board.json": "[]" }, "board.json must hold one { ... } object"],
  [{ "board.json": {} }, /board.json: toolchain: This key is required.\n.*board.json: via: This key/],
  [
    { "board.json": { extends: "qemu", cpuflags: [] } },
    'board.json: cpuflags: Unknown key. Did you mean "cpuFlags"?',
  ],
  [{ "board.json": { extends: "qemu", banks: { RAM: ["m_dta"] } } }, 'banks.RAM: Unknown region "m_dta"'],
  [
    { "board.json": { extends: "qemu", regions: [{ name: "a", origin: 1, length: "1K" }] } },
    "regions[0].origin: Give an address",
  ],
  [{ "firmware.json": { layout: { model: "0xB0000000" } } }, /firmware.json: layout: .* does not suit model/],
  [
    { "firmware.json": { npu: { delgate: "x" } } },
    'firmware.json: npu.delgate: Unknown key. Did you mean "delegate"?',
  ],
  [
    { "firmware.json": { rpmsg: { buffers: "0xA4020000+3000" } } },
    "firmware.json: rpmsg.buffers: Give a power of two",
  ],
])("%j is refused by file and key", (files, message) => {
  expect(() => readPort(findBoard(folderWith(files)))).toThrow(message);
});

test.each([
  [() => folderWith({}, "qemu"), "is taken by a built-in board"],
  [() => folderWith({}, "my board"), "may hold only letters"],
  [() => scratch(), "has no board.json"],
  [() => "./nowhere", "does not exist"],
])("a folder that cannot be a board is refused: %#", (folder, message) => {
  expect(() => findBoard(folder())).toThrow(message);
});

test("an inventory may list the boards of any repository", () => {
  const board = findBoard(folderWith({}));
  const inventory = (...names: string[]) =>
    parseInventory(
      `rigs:\n${names.map((name, index) => `  r${index}: { board: ${name} }`).join("\n")}`,
      "i.yml",
    );
  const entries = inventory(board.id, `./boards/${board.id}`, "sensor-node", "./imx93-som");
  expect(entries.map((entry) => entry.board === board || entry.board.id)).toEqual([
    true,
    true,
    "sensor-node",
    "imx93-som",
  ]);
  expect(() => inventory("imx39")).toThrow('Did you mean "imx93"?');
});

test("the JSON Schemas take every board's files, and a patch, and refuse a misspelt key", () => {
  const checks = new Map(
    boardSchemas().map(([name, text]) => [
      path.basename(name),
      new Ajv({ strict: false }).compile(JSON.parse(text)),
    ]),
  );
  for (const folder of [EXAMPLE, ...allBoards().map((board) => board.folder)]) {
    for (const name of fs.readdirSync(folder).filter((each) => each.endsWith(".json"))) {
      const content = JSON.parse(fs.readFileSync(path.join(folder, name), "utf8"));
      const isValid = checks.get(name)!;
      expect(
        [isValid({ ...content, $schema: "x" }), isValid({ ...content, typo: 1 })],
        `${folder}/${name}`,
      ).toEqual([true, false]);
    }
  }
  expect(checks.get("firmware.json")!({ rpmsg: { rings: "0x87EE0000+64KiB" }, npu: null })).toBe(true);
});

test("the example board builds, passes and runs with no FPU, and its bundle runs anywhere", async () => {
  const cwd = scratch({
    "et-cm33.yml": "model: model.pte\nboards:\n  ./ports/musca-a:\n    budgets: { SRAM: 90% }\n",
  });
  fs.cpSync(EXAMPLE, path.join(cwd, "ports/musca-a"), { recursive: true });
  writeStandInModel(path.join(cwd, "model.pte"));
  const built = await cliJson(["pipeline", "--toolchain=system", "--executorch-package", standInPackage], {
    cwd,
  });
  expect(built.json, built.stderr).toMatchObject({ verdict: "pass", board: "musca-a", ran: true });
  const attributes = execFileSync("arm-none-eabi-readelf", ["-A", "build/musca-a/firmware.elf"], {
    cwd,
    encoding: "utf8",
  });
  expect(attributes).not.toMatch(/FP_arch|VFP_args|DSP_extension/);

  const { bundle } = (await cliJson(["package-firmware", "--board=musca-a"], { cwd })).json;
  const run = await cliJson(["run-firmware", "--bundle", bundle]);
  expect(run.json, run.stderr).toMatchObject({ verdict: "pass", board: "musca-a", outputsChecked: true });
});
