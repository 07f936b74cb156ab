import { describe, expect, it } from "vitest";
import { ldTable, linkAssembly, partsOf, reportOf, tool, usedOf } from "./link.ts";
import { type Plan, planLink } from "./random-link.ts";
import { planTightLink, WAYS } from "./tight-link.ts";

const COUNT = Number(process.env.TEST_LINKS ?? 40);
const seeds = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

/** Each region's use by objdump's reading of the ELF and the script's own word on who owns what. */
function truthOf(plan: Plan, folder: string) {
  const used = Object.fromEntries(plan.regions.map(({ name }) => [name, 0]));
  const reach = (name: string, end: number) => {
    used[name] = Math.max(used[name]!, end - plan.regions.find((region) => region.name === name)!.origin);
  };
  const headers = tool(folder, "arm-none-eabi-objdump", "-hw", "app.elf");
  for (const [, name, ...fields] of headers.matchAll(
    /^ *\d+ (\S+) +(\w+) +(\w+) +(\w+) +\w+ +\S+ +(.*)$/gm,
  )) {
    const [size, address, loadAddress] = fields.map((field) => parseInt(field, 16)) as [
      number,
      number,
      number,
    ];
    const flags = fields[3]!;
    const isStored = flags.includes("CONTENTS");
    if (size === 0 || !flags.includes("ALLOC") || (flags.includes("THREAD_LOCAL") && !isStored)) continue;
    const { region, loadRegion } = plan.homes.get(name!)!;
    reach(region, address + size);
    if (isStored && loadRegion) reach(loadRegion, loadAddress + size);
  }
  return used;
}

describe.each([
  ["ld", "arm-none-eabi-ld", ["--print-memory-usage"]],
  ["lld", "ld.lld", []],
] as const)("random scripts linked by %s", (linker, command, flags) => {
  it.each(seeds(linker === "ld" ? COUNT : COUNT / 2))("seed %i agrees with the ELF", async (seed) => {
    const plan = planLink(seed, linker);
    const { map, elf, script, folder, stdout, stderr, linked } = linkAssembly(
      plan.script,
      plan.sources,
      command,
      [...flags],
    );
    expect(linked, stderr).toBe(true);
    const truth = truthOf(plan, folder);

    const exact = await reportOf({ map, elf }, { linkerScript: script });
    expect(usedOf(exact)).toEqual(truth);
    expect(partsOf(exact)).toEqual(truth);
    expect(exact.warnings).toEqual([]);

    expect(exact.verdict).toBe("pass");

    for (const settings of [{ linkerScript: script }, { region: plan.regions }]) {
      const guessed = await reportOf({ map }, settings);
      expect([guessed.verdict, guessed.linkErrors]).toEqual(["pass", undefined]);
      expect(partsOf(guessed)).toEqual(usedOf(guessed));
      for (const { name, used } of guessed.regions) {
        if (used !== truth[name])
          expect(guessed.warnings.join()).toContain(`The figure for ${name} is uncertain`);
      }
    }

    if (linker === "lld") return;
    const table = ldTable(stdout);
    for (const { name, used, loadImage } of exact.regions) {
      // ld's table also follows an empty section to its address.
      if (name === "RAM" && plan.homes.has(".top")) continue;
      expect(plan.placesByAddress ? used - loadImage : used, name).toBe(table[name]);
    }
  });
});

describe("random scripts that overflow", () => {
  it.each(seeds(COUNT / 2))("seed %i overflows by what ld says", async (seed) => {
    const roomy = planLink(seed, "ld");
    const table = ldTable(
      linkAssembly(roomy.script, roomy.sources, undefined, ["--print-memory-usage"]).stdout,
    );
    const { name } = roomy.regions[0]!;
    const plan = planLink(seed, "ld", { [name]: Math.ceil((table[name]! * (1 + (seed % 7))) / 8) });
    const { map, elf, stderr } = linkAssembly(plan.script, plan.sources);
    const excess = Number(/overflowed by (\d+) byte/.exec(stderr)![1]);

    const report = await reportOf({ map, elf });
    const { used, length, loadImage } = report.regions[0]!;
    expect(report.verdict).toBe("fail");
    expect(used - length - (plan.placesByAddress ? loadImage : 0)).toBe(excess);
    expect(partsOf(report)).toEqual(usedOf(report));
  });
});

describe.each(["arm-none-eabi-ld", "ld.lld"])("tight links by %s", (command) => {
  it.each(WAYS)("fail when the linker does, by %s", async (way) => {
    const outcomes = new Set<boolean>();
    for (const seed of seeds(COUNT / 4)) {
      const plan = planTightLink(seed, way);
      const { map, elf, script, linked, stderr } = linkAssembly(plan.script, [plan.source], command);
      const context = `seed ${seed}: ${stderr}\n${plan.script}`;
      outcomes.add(linked);
      const settled = await reportOf({ map }, { linkerScript: script });
      expect(settled.verdict, `${settled.linkErrors} ${context}`).toBe(linked ? "pass" : "fail");

      const alone = await reportOf({ map, elf: linked ? elf : undefined }, { region: plan.regions });
      if (linked) expect(alone.verdict, context).toBe("pass");
      else if (alone.verdict === "pass")
        expect(alone.warnings.join(), context).toMatch(/link.*"linker-script"|failed the link/);
    }
    expect(outcomes.size).toBe(2);
  });
});
