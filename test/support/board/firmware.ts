// Firmware for the simulated boards. They have the real memory maps and none of NXP's peripherals, so no SDK is needed.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { CORTEX_M33_FLAGS } from "../../../actions/toolchain/toolchain.ts";
import { descriptorOf } from "../../firmware/emulator.ts";
import { cliJson } from "../cli.ts";
import { fixture, scratch } from "../files.ts";
import { standInPackage, writeStandInModel } from "../firmware.ts";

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

/** Each extends the real board, with a port that needs no SDK. Its id is as long as the real one. */
const PORTS = {
  imx93: {
    id: "imx9x",
    layout: { mailbox: "0xAA200000+64KiB" },
    cmake: `target_sources(firmware PRIVATE "\${base}/resource_table.c" "\${base}/trace.c")
target_include_directories(firmware PRIVATE "\${base}")
set(ET_CM33_LINKER_SCRIPT "\${base}/memory.ld")
if(ET_CM33_APP)
  target_compile_definitions(firmware PRIVATE TRACE_SCROLLS)
endif()
# The core has no messaging unit. An app's resource table has the device, and linux.py answers for it.
target_include_directories(firmware PRIVATE ../messages/include ../messages/rpmsg-headers)
unset(ET_CM33_MESSAGES)`,
  },
  rt700: {
    id: "rt70x",
    layout: { stack: "4KiB", scratch: "4KiB", heap: "256" },
    cmake: `target_compile_definitions(firmware PRIVATE UART)
set(ET_CM33_LINKER_SCRIPT "${fixture("run/rt700.ld")}")`,
  },
};

async function buildFor(board: keyof typeof PORTS, args: string[]) {
  const { id, layout, cmake } = PORTS[board];
  const cwd = scratch({
    [`${id}/board.json`]: JSON.stringify({ extends: board }),
    [`${id}/sdk.json`]: '{ "folder": ".", "requires": null }',
    [`${id}/firmware.json`]: JSON.stringify({ layout }),
    [`${id}/port.cmake`]: `set(base "\${ET_CM33_BASE_PORT}")
target_sources(firmware PRIVATE "${fixture("run/board.c")}" "\${ET_CM33_PLAIN_STARTUP}")
${cmake}`,
  });
  const built = await cliJson(
    ["build-firmware", `--board=./${id}`, "--toolchain=system", "--no-ccache", ...args],
    { cwd },
  );
  if (built.code !== 0) throw new Error(built.stderr);
  const linked = fs.readFileSync(built.json.elf, "latin1").replaceAll(id, board);
  const { buildId } = descriptorOf(built.json.elf);
  /** The same firmware, as if it came from another build. */
  const withBuildId = (other: string) => {
    const file = path.join(scratch(), "firmware.elf");
    fs.writeFileSync(file, linked.replaceAll(buildId, other), "latin1");
    return file;
  };
  return { elf: withBuildId(buildId), withBuildId };
}

/** The real runner around the stand-in engine. On imx93 it has the real trace and linker script, and asks for the NPU. */
export async function buildBoardRunner(board: keyof typeof PORTS) {
  const model = writeStandInModel(path.join(scratch(), "model.pte"));
  const engine = scratch();
  fs.cpSync(standInPackage, engine, { recursive: true });
  const manifest = path.join(engine, "executorch.json");
  const delegates = board === "imx93" ? ["EthosUBackend"] : [];
  fs.writeFileSync(manifest, JSON.stringify({ ...JSON.parse(fs.readFileSync(manifest, "utf8")), delegates }));
  return { model, ...(await buildFor(board, ["--model", model, "--executorch-package", engine])) };
}

export function buildBoardApp(board: keyof typeof PORTS, app: string, ...args: string[]) {
  return buildFor(board, ["--app", app, ...args]);
}
