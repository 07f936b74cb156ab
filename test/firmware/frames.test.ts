import path from "node:path";
import { describe, expect, test } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { resolveLayout } from "../../actions/firmware/layout.ts";
import { readPort } from "../../actions/firmware/port.ts";
import { loadModel } from "../../actions/model/load.ts";
import { layoutInput } from "../../actions/settings/layout.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { scratch } from "../support/files.ts";
import { writeModel } from "../support/pte.ts";

function framesOf(id: string, request: string[], modelBytes = 100) {
  const board = findBoard(id);
  const models = [loadModel(writeModel(path.join(scratch(), "m.pte"), { constants: [modelBytes] }))];
  const requested = parseInput(layoutInput, request, "", "layout");
  const app = { isRunner: false, usesModelApi: true, usesNpu: false };
  return resolveLayout({ board, port: readPort(board), requested, models, ...app }).layout.frames;
}

describe("frames", () => {
  test.each([
    ["imx93", [], 0xaa200000],
    ["qemu", [], 0x80400000],
    ["imx93", ["stock"], 0xa4020000],
  ])("on %s %j keep one address whatever the model's size", (id, base, address) => {
    for (const bytes of [100, 600_000]) {
      const frames = framesOf(id, [...base, "frames=150528"], bytes);
      expect(frames?.address).toBe(address);
      expect(frames?.size).toBeGreaterThanOrEqual(150_528);
    }
  });

  test("that are given an area have just that", () => {
    expect(framesOf("imx93", ["frames=0xB0000000+1MiB"])).toEqual({
      address: 0xb0000000,
      size: 1 << 20,
    });
  });
});
