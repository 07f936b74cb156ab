import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { repoRoot } from "../support/files.ts";
import { type BoardId, drive, link, readUntil } from "./support.ts";

async function casesOn(via: "qemu" | "emulator", board: BoardId, flags: string[]) {
  const elf = link("exceptions.c", board, ...flags);
  const { seen } = await drive(via, board, elf, (target) => readUntil(target, "\ndone\n"));
  return Object.fromEntries([...seen.matchAll(/^(.+?):(.*)/gm)].map(([, name, saw]) => [name!, saw!]));
}

const onBoth = (...flags: string[]) =>
  Promise.all([casesOn("qemu", "qemu", flags), casesOn("emulator", "imx93", flags)]);

test("every handler sees what it sees on QEMU", async () => {
  const [qemu, emulator] = await onBoth();
  expect(emulator).toEqual(qemu);
  expect(Object.keys(emulator)).toHaveLength(29);
  expect(emulator.SVC).toMatch(/exception=b return=fffffff9 .* r0=2a/);
  expect(emulator["bus read"]).toMatch(/exception=5 .* cfsr=8200 hfsr=0 bfar=f0000010/);
  expect(emulator["main stack limit"]).toMatch(/exception=6 .* cfsr=100000/);
  expect(emulator["interrupted work"]).toContain("interrupted=1");
});

test("the docs list where it differs from QEMU", async () => {
  const [qemu, emulator] = await onBoth("-DDIFFERENCES");
  const docs = fs.readFileSync(path.join(repoRoot, "docs/reference/emulation.md"), "utf8");
  expect(Object.keys(qemu)).toHaveLength(5);
  for (const [name, saw] of Object.entries(qemu)) {
    expect(saw, name).toContain("hfsr=40000000");
    expect(emulator[name], name).toMatch(name === "`bkpt`" ? "hfsr=80000000" : /^$/);
    expect(docs).toContain(name);
  }
});
