import { expect, it } from "vitest";
import { budgetInput } from "../../actions/settings/budgets.ts";
import { memorySettings } from "../../actions/settings/memory.ts";
import { parseInput } from "../../actions/settings/parse.ts";

function read(raw: unknown) {
  return parseInput(budgetInput, raw, "", "budget")
    .map(
      ({ name, rule, severity, limit }) =>
        `${name} ${severity} ${rule} ${"bytes" in limit ? limit.bytes : `${limit.percent}%`}`,
    )
    .join("; ");
}

it.each([
  "ITCM=120KiB",
  "ITCM = 120 kB",
  "ITCM=120k",
  "ITCM: 0x1E000",
  "ITCM 122880",
  "ITCM=122,880 B",
  "ITCM=122_880 bytes",
  "ITCM <= 120K",
  '"ITCM=120K",',
  "\ufeff- ITCM=120K # tight\r\n\r\n",
  "ITCM.max=120K",
  "ITCM\t=\u00a0120\u00a0KB;",
  "ITCM=120K\nITCM=0x1e000",
])("reads %j", (text) => {
  expect(read(text)).toBe("ITCM error max 122880");
});

it.each([
  "ITCM=90%\nITCM.max-growth=2KiB\nB.warn-min-free=0.5K",
  "ITCM=90 %, max_growth=2K, B warnMinFree 512",
  "ITCM=90% ITCM.max-growth=2048 B.warn-min-free=512",
  "ITCM: { max: 90%, max-growth: 2KiB }\nB: { warn-min-free: 512 }",
  "ITCM:\n  max: 90%\n  max-growth: 2KiB\nB:\n  warn-min-free: 512",
  { ITCM: { Max: "90%", "max-growth": "2 KiB" }, B: { "warn-min-free": "512" } },
  { ITCM: "90%", "ITCM.max-growth": "2K", B: "warn-min-free=512" },
])("reads the rules in %j", (raw) => {
  expect(read(raw)).toBe("ITCM error max 90%; ITCM error max-growth 2048; B warning min-free 512");
});

it.each([
  ["120K", /is not a budget/],
  ["ITCM", /needs both a name and a limit/],
  ["ITCM=\nDTCM=1K", /"ITCM=" is not a budget, which needs both a name and a limit/],
  ["max-growth=2K", /needs both a name and a limit/],
  ["ITCM=-5", /is not a budget/],
  ["ITCM=.5M", /is not a budget/],
  ["ITCM=120 000", /is not a budget/],
  ["ITCM=120 kilobytes", /needs both a name and a limit/],
  ["ITCM=1,5K", /"1,5K" is not a size/],
  ["ITCM=0.9", /"0.9" is not a size/],
  ["ITCM=92,5%", /not a percentage/],
  ["ITCM=900%", /not a percentage/],
  ["ITCM.max-grow=2K", /Unknown rule "max-grow". Did you mean "max-growth"/],
  [{ ITCM: { maximum: "1K" } }, /Unknown rule "maximum"/],
  [{ ITCM: "" }, /needs both a name and a limit/],
  [{ ITCM: { max: ["1K"] } }, /NAME: limit/],
  ["ITCM=1K\nitcm=2K", /two different "max" limits/],
])("refuses %j", (raw, cause) => {
  expect(() => read(raw)).toThrow(cause);
});

it("reads regions and banks", () => {
  const { region, bank } = memorySettings;
  expect(parseInput(region, "FLASH = 0x08000000 + 64 K,\r\nram: 0x2000_0000+0x3000", "", "")).toEqual([
    { name: "FLASH", origin: 0x8000000, length: 65_536 },
    { name: "ram", origin: 0x20000000, length: 0x3000 },
  ]);
  expect(() => parseInput(region, "FLASH=64K", "", "")).toThrow("Write it as FLASH=0x08000000+64K");
  expect(parseInput(bank, "RAM = SRAM1 + SRAM2", "", "")).toEqual([
    { name: "RAM", regions: ["SRAM1", "SRAM2"] },
  ]);
});
