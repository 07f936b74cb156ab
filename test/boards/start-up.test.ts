// What the ports ask of NXP's SDK as they start, seen through a stand-in for its headers.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { findBoard } from "../../actions/boards/boards.ts";
import { portOptions } from "../../actions/firmware/port-options.ts";
import { readPort } from "../../actions/firmware/port.ts";
import { fixture, repoRoot, scratch } from "../support/files.ts";

const HEADERS = "board config ethosu_driver fsl_cache fsl_clock fsl_power pmic_support flash_config".split(
  " ",
);
const REST_OF_FIRMWARE = `#include "et_cm33/wait.h"
void __libc_init_array(void) {}
void trace_init(void) {}
void publish_resource_table(void) {}
void uart_init(void) { SAY("console"); }
void et_cm33_log(const char* text) { SAY("log: %s", text); }
void et_cm33_fail(const char* stage, const char* why) { abort(); }
uint64_t et_cm33_deadline(uint32_t timeout_ms) { return timeout_ms; }
bool et_cm33_wait(et_cm33_event_t* event, bool (*holds)(void*), void* argument, uint64_t deadline) {
  while (!holds(argument)) SAY("sleep until %d, for %d ms", event->interrupt, (int)deadline), npu_is_done = true;
  return true;
}`;

function callsOf(sources: string[], body: string, macros: string[] = []) {
  const includes = sources.map((name) => `#include "${path.join(repoRoot, "firmware/boards", name)}"`);
  const cwd = scratch({
    ...Object.fromEntries(HEADERS.map((name) => [`${name}.h`, ""])),
    "main.c": [...includes, REST_OF_FIRMWARE, `int main(void) { ${body} }`].join("\n"),
  });
  const folders = ["-I.", `-I${repoRoot}/firmware/runner/include`, "-include", fixture("ports/sdk.h")];
  execFileSync("gcc", ["-D_start=start", ...macros.map((macro) => `-D${macro}`), ...folders, "main.c"], {
    cwd,
    stdio: "pipe",
  });
  return execFileSync("./a.out", { cwd, encoding: "utf8" }).trimEnd().split("\n");
}

const clockOf = (id: string, clock?: string) =>
  portOptions(findBoard(id), readPort(findBoard(id)), { clock }).clock;

describe("the i.MX 93", () => {
  const withNpu = (body: string, clock?: string) =>
    callsOf(["imx93/board.c", "imx93/ethos_u.c"], body, [`NPU_MHZ=${clockOf("imx93", clock)?.npuMhz}`]);

  test.each([
    [undefined, 500, 250],
    ["nominal", 800, 400],
    ["Overdrive", 1000, 500],
  ])("with the clock %s sets the NPU's roots before it touches the NPU", (clock, core, bus) => {
    expect(withNpu("board_npu_init();", clock).filter((call) => !call.startsWith("log"))).toEqual([
      `kCLOCK_Root_Ml ${core} MHz`,
      `kCLOCK_Root_MlApb ${bus} MHz`,
      "ethosu_init",
    ]);
  });

  test("leaves the power mode that an earlier firmware chose", () => {
    expect(withNpu('board_init(); SAY("%d", GPC_CTRL_CM33->CM_MODE_CTRL);').at(-1)).toBe("0");
  });

  test("reads the rates that Linux has set, in each of its drive modes", () => {
    const modes = ["{1, 2}, {1, 1}", "{2, 2}, {2, 1}", "{2, 3}, {1, 2}"].map(
      (mode) => `{ clock_root_config_t set[] = {${mode}}; roots[0] = set[0], roots[1] = set[1]; }
        SAY("%u %u", board_cpu_hz(), board_npu_hz());`,
    );
    expect(callsOf(["imx93/board.c"], modes.join(""), ["ET_CM33_NPU=1"])).toEqual([
      "250000000 1000000000",
      "200000000 800000000",
      "133333333 500000000",
    ]);
  });

  test("sleeps until the NPU's interrupt, and only then tells the driver", () => {
    expect(withNpu("ethosu_semaphore_take(NULL);").join()).toBe(
      "sleep until 178, for 10000 ms,ethosu_irq_handler",
    );
  });

  test("has no write-back memory, and cleans whatever it invalidates once it runs", () => {
    expect(callsOf(["imx93/board.c"], "board_init(); board_cache_invalidate(NULL, 0);")).toEqual([
      "region 0: 20480000-3fffffff write-through",
      "region 1: 80000000-dfffffff write-through",
      "invalidate",
      "clean and invalidate",
    ]);
  });

  test.each([
    ["0xA4000000u", "0xA4020000u", ["a4000000-a400ffff", "a4020000-a4027fff"]],
    ["0xA4020000u", "0x80000000u", ["80000000-80007fff", "a4020000-a402ffff"]],
  ])("does not cache rings at %s and buffers at %s", (rings, buffers, uncached) => {
    const areas = [
      `RINGS_ADDRESS=${rings}`,
      "RINGS_BYTES=0x10000",
      `BUFFERS_ADDRESS=${buffers}`,
      "BUFFERS_BYTES=0x8000",
    ];
    const calls = callsOf(
      ["imx93/board.c"],
      "board_init();",
      areas.map((macro) => `ET_CM33_${macro}`),
    );
    const regions = calls.slice(1, -1).map((call) => call.split(" ").slice(2));
    expect(regions.filter(([, policy]) => policy === "uncached").map(([range]) => range)).toEqual(uncached);
    // An address in two regions faults, and one in none is Device memory.
    const edges = regions.flatMap(([range]) =>
      range.split("-").map((edge, isLast) => parseInt(edge, 16) + isLast),
    );
    expect([0x80000000, ...edges, 0xe0000000].every((edge, index, all) => edge === all[index ^ 1])).toBe(
      true,
    );
  });
});

describe("the RT700", () => {
  const start = (isFast: boolean) =>
    callsOf(["rt700/board.c"], "board_init();", [`FAST_CLOCK=${Number(isFast)}`]);

  test("needs nothing of the PMIC by default", () => {
    expect(clockOf("rt700")?.name).toBe("safe");
    expect(start(false)).toEqual(["usual clock", "console"]);
  });

  test("names the jumpers before it moves to the PMIC and the fast clock", () => {
    expect(start(true)).toEqual([
      ...["usual clock", "console", expect.stringContaining("JP1 and JP3"), "PMIC", "VDD2 at 1100000"],
      ...["VDDN", "VDD1", "VDD2"].map((supply) => `${supply} from kVddSrc_PMIC`),
      "high-speed clock",
    ]);
  });
});

test("the RT700's revision is one that the chip has, and that the SDK has a flash block for", () => {
  const choose = (id: string, silicon?: string) =>
    portOptions(findBoard(id), readPort(findBoard(id)), { silicon }).silicon;
  expect([choose("rt700"), choose("rt700", "a0")]).toEqual([undefined, "A0"]);
  expect(() => choose("rt700", "C0")).toThrow("Valid values: A0, B0");
  expect(() => choose("imx93", "A0")).toThrow("suits every revision");
  const build = (isA0: number, words: number) =>
    callsOf(["rt700/silicon.c"], "", [
      `SILICON_IS_A0=${isA0}`,
      `fc_xspi_mem_config_t=struct { uint32_t lookupTable[${words}]; }`,
    ]);
  build(1, 80);
  build(0, 90);
  expect(() => build(0, 80)).toThrow("no flash block for that silicon");
});

test("a clock that the board lacks is refused", () => {
  expect(() => clockOf("imx93", "fast")).toThrow("Valid values: safe, nominal, overdrive");
  expect(() => clockOf("qemu", "fast")).toThrow("has one clock");
});
