// Firmware for the simulated boards. They have the real memory maps and none of NXP's peripherals, so no SDK is needed.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import {
  BUILD_ID_PLACEHOLDER,
  configHeader,
  imageSource,
} from "../../../actions/firmware/generated-files.ts";
import type { Descriptor, Layout } from "../../../actions/formats/descriptor.ts";
import { sha256 } from "../../../actions/host/hash.ts";
import { CORTEX_M33_FLAGS } from "../../../actions/toolchain/toolchain.ts";
import { fixture, repoRoot, scratch } from "../files.ts";
import { standInPackage, writeStandInModel } from "../firmware.ts";

const MIB = 1024 * 1024;
const inFirmware = (...parts: string[]) => path.join(repoRoot, "firmware", ...parts);

function compile(cwd: string, args: string[]) {
  const common = [
    ...CORTEX_M33_FLAGS,
    "-Og",
    "-g",
    "-nostartfiles",
    "--specs=nano.specs",
    "-o",
    "firmware.elf",
  ];
  execFileSync("arm-none-eabi-gcc", [...common, ...args], { cwd, stdio: "pipe" });
  return path.join(cwd, "firmware.elf");
}

const FOREIGN_FLAGS = {
  imx93: [],
  rt700: ["-DUART_ADDRESS=0x51303000", "-Wl,--defsym=CODE=0x28004000"],
  qemu: ["-DUART_ADDRESS=0x50200000", "-Wl,--defsym=CODE=0x10000000,--defsym=DATA=0x38000000"],
};

/** Firmware that is not ours, and prints `output` once. */
export function buildForeignFirmware(
  board: keyof typeof FOREIGN_FLAGS,
  output: string,
  flags: string[] = [],
) {
  const folder = scratch({
    "output.h": `#define OUTPUT "${[...Buffer.from(output)].map((byte) => `\\${byte.toString(8).padStart(3, "0")}`).join("")}"\n`,
  });
  const project = fixture("run/foreign");
  return compile(folder, [
    ...FOREIGN_FLAGS[board],
    ...flags,
    "-include",
    "output.h",
    `${project}/main.c`,
    `-T${project}/link.ld`,
  ]);
}

const PORTS = {
  imx93: {
    layout: (): Layout => ({
      stack: { size: 4096 },
      model: { kind: "memory", address: 0xc0000000, size: 4 * MIB },
      method: { size: 24 * 1024 },
      scratch: { address: 0xa8000000, size: 2 * MIB },
      mailbox: { kind: "memory", address: 0xaa200000, size: 4 * MIB },
    }),
    npu: { name: "ethos-u65", target: "ethos-u65-256" },
    args: [
      "-DET_CM33_NPU=1",
      `-I${inFirmware("boards/imx93")}`,
      inFirmware("boards/imx93/resource_table.c"),
      inFirmware("boards/imx93/trace.c"),
      `-T${inFirmware("boards/imx93/memory.ld")}`,
    ],
  },
  rt700: {
    layout: (model: Buffer): Layout => ({
      stack: { size: 4096 },
      model: { kind: "embedded", size: model.length, sha256: sha256(model) },
      method: { size: 24 * 1024 },
      scratch: { size: 4096 },
      mailbox: { kind: "serial", size: 8192 },
    }),
    npu: undefined,
    args: ["-DET_CM33_NPU=0", "-DUART", `-T${fixture("run/rt700.ld")}`],
  },
};

/** The real runner around the stand-in engine. On imx93 it has the real trace and linker script too. */
export function buildBoardRunner(board: keyof typeof PORTS) {
  const folder = scratch();
  const model = writeStandInModel(path.join(folder, "model.pte"));
  const { layout, npu, args } = PORTS[board];
  const descriptor: Descriptor = {
    descriptorVersion: 1,
    buildId: BUILD_ID_PLACEHOLDER,
    board,
    program: "runner",
    operators: [{ name: "aten::add.out" }],
    delegates: [],
    layout: layout(fs.readFileSync(model)),
    npu,
    versions: { etCm33: "1.0.0", mailbox: 1, console: 1, compiler: "system" },
  };
  fs.writeFileSync(path.join(folder, "config.h"), configHeader(descriptor, 256));
  fs.writeFileSync(path.join(folder, "image.S"), imageSource(descriptor));
  const sources = ["core", "model"].flatMap((part) =>
    fs
      .readdirSync(inFirmware("runner", part))
      .filter((name) => name.endsWith(".cpp") && !name.startsWith("executorch_"))
      .map((name) => inFirmware("runner", part, name)),
  );
  const elf = compile(folder, [
    ...[
      "-fno-exceptions",
      "-fno-rtti",
      "-fno-threadsafe-statics",
      "-ffunction-sections",
      "-Wl,--gc-sections",
    ],
    ...[
      "-I.",
      `-I${inFirmware("runner")}`,
      `-I${inFirmware("runner/include")}`,
      `-L${inFirmware("runner/linker")}`,
    ],
    `-Wl,--defsym=__stack_size__=${descriptor.layout.stack.size}`,
    ...sources,
    ...[
      `${standInPackage}/engine.cpp`,
      inFirmware("boards/qemu/startup.c"),
      fixture("run/board.c"),
      "image.S",
    ],
    ...args,
  ]);
  const linked = fs.readFileSync(elf, "latin1");
  /** The same firmware, as if it came from another build. */
  const withBuildId = (buildId: string) => {
    const file = path.join(scratch(), "firmware.elf");
    fs.writeFileSync(file, linked.replaceAll(BUILD_ID_PLACEHOLDER, buildId), "latin1");
    return file;
  };
  return { elf: withBuildId(sha256(linked).slice(0, BUILD_ID_PLACEHOLDER.length)), model, withBuildId };
}
