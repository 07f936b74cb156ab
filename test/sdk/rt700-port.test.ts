import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { globSync } from "tinyglobby";
import { expect, it } from "vitest";
import { readElf } from "../../actions/host/elf-file.ts";
import { repoRoot, scratch } from "../support/files.ts";

it("no attribute follows an array's bound, where GCC 15 ignores it and the array loses its section", () => {
  const sources = globSync("firmware/**/*.{c,cpp,h}", {
    cwd: repoRoot,
    absolute: true,
    ignore: "**/build/**",
  });
  expect(sources.length).toBeGreaterThan(50);
  expect(sources.filter((file) => /[^\]]\][\s\\]*\[\[/.test(fs.readFileSync(file, "utf8")))).toEqual([]);
});

// The rest of the port needs NXP's SDK.
it("the RT700's linker script stores everything in flash, where start-up code finds the model", () => {
  const cwd = scratch({
    "image.c": `#define IN(name) __attribute__((section(name)))
      IN(".flash_conf") const char config[] = "FCFB";
      IN(".isr_vector") const int vectors[4] = {1};
      IN(".rodata.et_cm33_model") const char model[] = "model";
      IN(".bss.et_cm33_scratch_pool") char pool[4096];
      IN("CodeQuickAccess") void in_ram(void) {}
      __attribute__((constructor)) void construct(void) {}
      char odd[5] = {1};
      void Reset_Handler(void) {}`,
  });
  const scripts = [`-L${repoRoot}/firmware/runner/linker`, `-T${repoRoot}/firmware/boards/rt700/flash.ld`];
  const flags = [
    "-mcpu=cortex-m33",
    "-nostdlib",
    "-Wl,--warn-rwx-segments,--fatal-warnings",
    "-Wl,--defsym=__stack_size__=1024",
  ];
  execFileSync("arm-none-eabi-gcc", [...flags, ...scripts, "image.c", "-o", "image.elf"], {
    cwd,
    stdio: "pipe",
  });
  const elf = readElf(path.join(cwd, "image.elf"));
  const at = (name: string) => elf.symbol(name)!.address;

  const stored = elf.segments.filter(({ loadable, fileSize }) => loadable && fileSize > 0);
  expect(new Set(stored.map(({ loadAddress }) => loadAddress >>> 24))).toEqual(new Set([0x28]));
  expect([at("config"), at("vectors"), at("pool"), at("model")]).toEqual([
    0x28000000, 0x28004000, 0x20000000, 0x20430000,
  ]);
  expect([at("__noncachedata_start__"), at("__noncachedata_init_end__")]).toEqual([
    at("model"),
    at("model") + 8,
  ]);
  expect(elf.bytesAtLoadAddress(at("__NDATA_ROM"), 5)?.toString()).toBe("model");
  expect(at("vectors") + at("_image_size")).toBe(
    Math.max(...stored.map((part) => part.loadAddress + part.fileSize)),
  );
});
