// The fragments that doctor prints, compiled by dtc onto trees shaped like NXP's.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { usualAreas } from "../../actions/firmware/layout.ts";
import { readPort } from "../../actions/firmware/port.ts";
import { deviceTreeChange } from "../../actions/firmware/stock-image.ts";
import type { NamedRange } from "../../actions/formats/ranges.ts";
import type { Survey } from "../../actions/targets/remoteproc/agent.ts";
import { routeData } from "../../actions/targets/board-data.ts";
import { preflight } from "../../actions/targets/remoteproc/preflight.ts";
import { layoutInput } from "../../actions/settings/layout.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { RPMSG_NODES } from "../support/board/imx93.ts";
import { scratch } from "../support/files.ts";

const board = findBoard("imx93");
const areasOf = (layout: string) => usualAreas(board, parseInput(layoutInput, layout, "", "layout"));

const RPMSG = RPMSG_NODES.map(
  ({ name, address, size }) => `${name} { reg = <0 ${address} 0 ${size}>; no-map; };`,
);
const pool = (name: string, reg: string, more = "") =>
  `${name} { compatible = "shared-dma-pool"; reusable; reg = <${reg}>; ${more} };`;
const tree = (nodes: string[], cells = 2) => `/dts-v1/;
/ { #address-cells = <${cells}>; #size-cells = <${cells}>;
  reserved-memory { #address-cells = <${cells}>; #size-cells = <${cells}>; ranges; ${nodes.join("\n")} }; };`;
const CMA =
  'linux,cma { compatible = "shared-dma-pool"; reusable; size = <0 0x10000000>; linux,cma-default; };';
const TREES = {
  EVK: tree([CMA, ...RPMSG, pool("ethosu_region@C0000000", "0 0xC0000000 0 0x10000000")]),
  FRDM: tree([CMA, ...RPMSG, pool("ethosu_region@A8000000", "0 0xA8000000 0 0x8000000")]),
  "one with single cells": tree(['model@c0000000 { reg = <0xc0000000 0x1000>; status = "disabled"; };'], 1),
  "one with nothing reserved": "/dts-v1/; / { #address-cells = <2>; #size-cells = <2>; };",
};

const dtc = (input: string | Buffer, from: string, to: string) =>
  execFileSync("dtc", ["-q", "-I", from, "-O", to], { input });

/** What the agent would find on a board that booted with this tree. */
function surveyOf(blob: Buffer, iomem = ""): Survey {
  const file = path.join(scratch({ "board.dtb": blob }), "board.dtb");
  const get = (...args: string[]) =>
    execFileSync("fdtget", [file, ...args], { encoding: "utf8" })
      .trim()
      .split(/\s+/)
      .filter(Boolean);
  const base = "/reserved-memory";
  const width = get("-l", "/").includes("reserved-memory") ? Number(get(base, "#size-cells")) : undefined;
  const reserved = (width ? get("-l", base) : []).flatMap((name) => {
    const [node, has] = [`${base}/${name}`, get("-p", `${base}/${name}`)];
    if (!has.includes("reg") || (has.includes("status") && get(node, "status")[0] !== "okay")) return [];
    expect(has.includes("no-map") && has.includes("reusable")).toBe(false);
    const reg = get("-tu", node, "reg").map(Number);
    const [noMap, isDefaultPool] = [has.includes("no-map"), has.includes("linux,cma-default")];
    return { name, address: reg[width! - 1], size: reg[2 * width! - 1], noMap, isDefaultPool };
  });
  const rest = { cores: [], state: "offline", stateRefusal: null, memoryRefusal: null, commandLine: "" };
  return {
    ...rest,
    hasDebugfs: true,
    hasNpuDevice: true,
    iomem,
    reserved,
    cells: width ? [width, width] : null,
  };
}

function problemOn(blob: Buffer, areas: NamedRange[], iomem?: string) {
  const data = { ...routeData(board, "remoteproc"), stock: readPort(board).stock };
  return preflight(surveyOf(blob, iomem), data, { areas, usesNpu: true }).find(({ ok }) => !ok)?.detail;
}

/** As docs/guide/hardware.md has it: the board's own blob, decompiled, with the fragment at its end. */
const patched = (blob: Buffer, fragment: string) =>
  dtc(`${dtc(blob, "dtb", "dts")}\n${fragment}`, "dts", "dtb");

describe.each(Object.entries(TREES))("the tree of %s", (_, source) => {
  test.each(["", "model=0xC0000000+300MiB\nscratch=0xB0001020+5000"])(
    "takes the fragment for %j",
    (layout) => {
      const blob = dtc(source, "dts", "dtb");
      const fragment = /\n\n([^]*\};)\n/.exec(problemOn(blob, areasOf(layout))!)![1];
      expect(problemOn(patched(blob, fragment), areasOf(layout))).toBeUndefined();
    },
  );
});

function changeFor(layout: string) {
  const parts = Object.fromEntries(
    areasOf(layout).map(({ name, ...area }) => [name, { ...area, kind: "memory", above: 0 }]),
  );
  const descriptor = {
    descriptorVersion: 1,
    buildId: "",
    board: "imx93",
    program: "runner",
    operators: [],
    delegates: [],
    layout: { stack: { size: 4096 }, ...parts },
    versions: { etCm33: "", mailbox: 2, console: 1, compiler: "" },
  };
  const elf = { section: () => ({}), sectionBytes: () => Buffer.from(JSON.stringify(descriptor)) };
  return deviceTreeChange(board, elf as any, []);
}

test("the stock layout needs no change, and another says how much it asks of Linux", () => {
  expect(changeFor("stock")).toEqual({ files: new Map() });
  expect(changeFor("stock, scratch=0xA8000000+2MiB").note).toContain("(scratch: 2");
});

describe.each(["EVK", "FRDM"] as const)("the stock %s", (name) => {
  const blob = () => dtc(TREES[name], "dts", "dtb");

  test("is offered the stock layout, and runs it and RPMsg as it is", () => {
    expect(problemOn(blob(), areasOf(""))).toContain('"layout: stock"');
    const rpmsg = Object.entries(readPort(board).rpmsg!).map(([part, area]) => ({ name: part, ...area }));
    expect(problemOn(blob(), [...areasOf("stock"), ...rpmsg])).toBeUndefined();
  });

  test.each(["", "model=0xC0000000+300MiB\nscratch=0xB0001020+5000"])(
    "takes the change that a build writes for %j",
    (layout) => {
      const { files, note } = changeFor(layout);
      const file = `device-tree/${name.toLowerCase()}.dtsi`;
      expect(note).toContain(file);
      expect(problemOn(patched(blob(), files.get(file)!), areasOf(layout))).toBeUndefined();
    },
  );
});

test.each<[string, string, NamedRange[], string?]>([
  ["memory ends at 0xBFFFFFFF, before model", TREES.FRDM, areasOf(""), "80000000-bfffffff : System RAM\n"],
  [
    "Linux's own pool linux,cma",
    tree([pool("linux,cma", "0 0xc0000000 0 0x10000000", "linux,cma-default;")]),
    areasOf(""),
  ],
  [
    "the device tree has vdev0vring0@a4000000",
    TREES.EVK,
    [{ name: "rings", address: 0x87ee0000, size: 0x10000 }],
  ],
])("no fragment is printed when %s", (words, source, areas, iomem) => {
  const problem = problemOn(dtc(source, "dts", "dtb"), areas, iomem);
  expect(problem).toContain(words);
  expect(problem).not.toContain("no-map;");
});
