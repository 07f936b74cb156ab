import fs from "node:fs";
import { describe, expect, it } from "vitest";
import { demangle } from "../../actions/formats/demangle/demangle.ts";
import { Elf } from "../../actions/formats/elf.ts";
import { readScriptRegions } from "../../actions/formats/map/linker-script.ts";
import { readMap } from "../../actions/formats/map/read.ts";
import { scratch } from "../support/files.ts";
import { CPU, linkAssembly, linkProgram, tool } from "./link.ts";

describe("the ELF reader", () => {
  const { elf: file, folder } = linkProgram({
    "main.c": "static volatile int seven = 7; volatile float f; int main(void) { return seven * f; }",
  });
  const bytes = fs.readFileSync(file);
  const elf = new Elf(bytes, "app.elf");

  it("agrees with nm on every sized symbol", () => {
    const listed = [...tool(folder, "arm-none-eabi-nm", "-S", file).matchAll(/^(\w{8}) (\w{8}) \w (\w+)$/gm)];
    expect(listed.length).toBe(3);
    for (const [, address, size, name] of listed)
      expect(elf.symbol(name!)).toMatchObject({ address: parseInt(address!, 16), size: parseInt(size!, 16) });
    expect(elf.entry).toBe(elf.symbol("main")!.address + 1);
  });

  it("finds initial bytes at both of their addresses, and none for .bss", () => {
    const seven = elf.symbol("seven")!;
    expect(seven).toMatchObject({ binding: "local", kind: "object", file: "main.c" });
    expect(elf.wordAt(seven.address)).toBe(7);
    expect(seven.section!.loadAddress).toBe(elf.symbol("__DATA_ROM")!.address);
    expect(elf.bytesAtLoadAddress(seven.section!.loadAddress, 1)).toEqual(Buffer.of(7));
    expect(elf.wordAt(elf.symbol("f")!.address)).toBeUndefined();
  });

  it("reads the build attributes", () => {
    expect(elf.floatAbi).toBe("hard");
    expect(elf.attributes).toMatchObject({
      architecture: "v8-M.mainline",
      profile: "M",
      floatingPoint: "single",
      hardFloatCalls: true,
      mve: false,
    });
  });

  const manySegments = Buffer.concat([bytes, Buffer.alloc(257 * 32)]);
  manySegments.writeUInt32LE(bytes.length, 28);
  manySegments.writeUInt16LE(257, 44);

  it.each([
    [manySegments, /257 segments, and at most 256/],
    [bytes.subarray(0, 30), /truncated/],
    [bytes.subarray(0, bytes.length - 1), /truncated/],
    [fs.readFileSync(`${folder}/main.c.obj`), /object file/],
    [Buffer.from("\x7fELF\x02\x01"), /64-bit/],
    [Buffer.from(":020000040800F2\n"), /hex file/],
    [Buffer.from("version https://git-lfs.github.com/spec/v1"), /git lfs pull/],
    [Buffer.alloc(100), /not an ELF file/],
  ])("refuses %#, naming the cause", (content, cause) => {
    expect(() => new Elf(content, "app.elf")).toThrow(cause);
  });
});

describe("the demangler", () => {
  it("agrees with c++filt on all of libstdc++", () => {
    const library = tool(".", "arm-none-eabi-g++", ...CPU, "-print-file-name=libstdc++.a").trim();
    const names = [...new Set(tool(".", "arm-none-eabi-nm", library).match(/\b_Z\w+$/gm))];
    const expected = tool(
      scratch({ names: names.join("\n") }),
      "sh",
      "-c",
      "arm-none-eabi-c++filt --no-verbose < names",
    ).split("\n");
    expect(names.length).toBeGreaterThan(5000);
    // For this generic lambda c++filt takes the enclosing function's template arguments. The next test has it right.
    const isMisread = (name: string) => name.includes("__make_comp_proj");
    expect(
      names.filter(
        (name, index) => !isMisread(name) && expected[index] !== name && demangle(name) !== expected[index],
      ),
    ).toEqual([]);
  });

  it.each([
    ["_ZTIDF32x", "typeinfo for _Float32x"],
    [
      "_ZZ1fIiEvT_ENKUlOS0_E_clIRcEEDaS1_",
      "auto f<int>(int)::{lambda(auto:1&&)#1}::operator()<char&>(char&) const",
    ],
    ["_ZZ3runIfEvT_ENKUlfE_clEf", "run<float>(float)::{lambda(float)#1}::operator()(float) const"],
    ["_Z4callIJidEEvDpOT_", "void call<int, double>(int&&, double&&)"],
    ["_Z1fM1AKFviERA3_i", "f(void (A::*)(int) const, int (&) [3])"],
    ["_Z1fv.isra.0", "f() [clone .isra.0]"],
    ["_ZN4core3ptr14drop$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop<u8>::h0123456789abcdef"],
  ])("reads %s", (name, expected) => {
    expect(demangle(name)).toBe(expected);
  });

  it("leaves alone what is broken, endless or would not fit in memory", () => {
    const doubling = Array.from(
      { length: 34 },
      (_, index) => `S_IS${index.toString(36).toUpperCase()}_S${index.toString(36).toUpperCase()}_E`,
    );
    for (const name of [
      "main",
      "_Z",
      "_Z9a",
      "_Z1fS5_",
      "_Z1fIT_EvT_",
      `_Z1f${"P".repeat(3000)}i`,
      `_Z1f1AIiE${doubling.join("")}`,
    ])
      expect(demangle(name)).toBe(name);
  });
});

describe("a linker script's regions", () => {
  it("come out as ld works them out", () => {
    const script = `/* sizes */ BASE = 0x08000000; BOOT = DEFINED(boot_size) ? boot_size : 16K; PROVIDE(TOTAL = 1M);
      MEMORY {
        BOOT (rx) : ORIGIN = BASE, LENGTH = BOOT
        APP (rx) : org = ORIGIN(BOOT) + LENGTH(BOOT), len = TOTAL - 2 * (BOOT + 0x100) /* the rest */
        RAM (rw!x) : o = 1 << 29, l = MAX(4k, 010) & ~0xFF
      }
      SECTIONS { .text : { end = .; *(.text) } > APP }`;
    const { regions } = readMap(fs.readFileSync(linkAssembly(script, ["nop"]).map), "");
    expect(regions.length).toBe(3);
    expect(regions).toMatchObject(readScriptRegions(script, "").regions);
    expect(readScriptRegions(script, "").assumedUnset).toEqual(["boot_size"]);
  });

  it.each([
    ["MEMORY { A : ORIGIN = 0, LENGTH = size }", /region A cannot be worked out: "size" has no value/],
    ["INCLUDE memory.x", /has no MEMORY command/],
    ["MEMORY { A : ORIGIN = 0,", /ends inside a statement/],
  ])("are refused in %j", (script, cause) => {
    expect(() => readScriptRegions(script, "app.ld")).toThrow(cause);
  });
});
