// What J-Link Commander and LinkServer do and print, as public logs show it.
import fs from "node:fs";
import path from "node:path";

export type ProbeFault =
  | "no probe"
  | "busy"
  | "no target"
  | "write fails"
  | "loader fails"
  | "wrong image"
  | "unknown device"
  | "no download"
  | "reset fails"
  | "slow to connect"
  | "hang";

/** The board and the probe, as a tool sees them. */
export interface Chip {
  serial: string;
  fault?: ProbeFault;
  /** Exit with 0 whatever happens, as J-Link does without ExitOnError. */
  alwaysExitsZero: boolean;
  halt(): Promise<void>;
  write(elf: Buffer): void;
  run(): Promise<void>;
}

export interface ToolResult {
  output: string[];
  exitCode: number;
}

const JLINK_WRITE_FAILURES: Partial<Record<ProbeFault, string[]>> = {
  "write fails": [
    "J-Link: Flash download: Bank 0 @ 0x28000000: 1 range affected (65536 bytes)",
    "Error while programming flash: Programming failed.",
  ],
  "loader fails": ["****** Error: Failed to prepare RAMCode using RAM", "Unspecified error -1"],
  "wrong image": ["Writing target memory failed."],
};

export async function jlinkExe(args: string[], cwd: string, chip: Chip): Promise<ToolResult> {
  const option = (name: string) => (args.includes(name) ? args[args.indexOf(name) + 1] : undefined);
  const commands = fs
    .readFileSync(path.resolve(cwd, option("-CommandFile")!), "utf8")
    .trim()
    .split("\n");
  const output = ["SEGGER J-Link Commander V7.96k", "J-Link Commander will now exit on Error"];
  const exitsOnError = option("-ExitOnError") === "1" && !chip.alwaysExitsZero;
  const end = (...failure: string[]) => ({
    output: [...output, ...failure, "Script processing completed."],
    exitCode: failure.length > 0 && exitsOnError ? 1 : 0,
  });
  if (commands.at(-1) !== "q" || option("-NoGui") !== "1") throw new Error("J-Link would wait for a person.");
  if (commands.includes("ShowEmuList")) {
    if (chip.fault !== "no probe")
      output.push(`J-Link[0]: Connection: USB, Serial number: ${chip.serial}, ProductName: J-Link`);
    return end();
  }
  if (chip.fault === "busy") return end("Connecting to J-Link via USB...FAILED: J-Link is already open.");
  if (chip.fault === "no probe" || (option("-USB") ?? chip.serial) !== chip.serial)
    return end("Connecting to J-Link via USB...FAILED: Cannot connect to J-Link.");
  output.push("Connecting to J-Link via USB...O.K.");
  if (chip.fault === "unknown device" || option("-Device") !== "MIMXRT798S_M33_0")
    return end(
      `The selected device "${option("-Device")}" is unknown to this version of the J-Link software.`,
    );
  if (chip.fault === "slow to connect") output.push("Failed to power up DAP", "Cortex-M33 identified.");
  const isFlashing = commands.some((command) => command.startsWith("loadfile"));
  if (chip.fault === "no target" || (chip.fault === "reset fails" && !isFlashing))
    return end("Cannot connect to target.");

  for (const command of commands) {
    output.push(`J-Link>${command}`);
    if (command === "r") await chip.halt();
    if (command === "g") await chip.run();
    const file = /^loadfile "(.*)"$/.exec(command)?.[1];
    if (file === undefined) continue;
    await chip.halt();
    output.push(`Downloading file [${file}]...`);
    const failure = chip.fault && JLINK_WRITE_FAILURES[chip.fault];
    if (failure) return end(...failure);
    if (chip.fault !== "no download") {
      chip.write(fs.readFileSync(path.resolve(cwd, file)));
      output.push("J-Link: Flash download: Bank 0 @ 0x28000000: 1 range affected (65536 bytes)");
    }
    output.push("O.K.");
  }
  return end();
}

export async function linkServer(args: string[], cwd: string, chip: Chip): Promise<ToolResult> {
  const output = ["WARNING: Failed to boot probes"];
  const end = (...failure: string[]) => ({
    output: [...output, ...failure],
    exitCode: failure.length > 0 && !chip.alwaysExitsZero ? 1 : 0,
  });
  if (args[0] === "probes") {
    output.push(
      "  #  Description  Serial",
      ...(chip.fault === "no probe" ? [] : [`  1  MCU-LINK CMSIS-DAP V3.128  ${chip.serial}`]),
    );
    return end();
  }
  const [, flashProbe, file] =
    /^flash\0--probe\0(.*)\0MIMXRT798S:MIMXRT700-EVK\0load\0(.*)$/.exec(args.join("\0")) ?? [];
  const probe = flashProbe ?? /^probe (\S+) wiretimedreset \d+$/.exec(args.join(" "))?.[1];
  if (probe === undefined) return end("Error: unknown command");
  if (chip.fault === "no probe" || ![chip.serial, "#1"].includes(probe))
    return end("CRITICAL: No probes detected");
  if (chip.fault === "busy") return end("Ee(38). Probe is already in use.");
  if (chip.fault === "no target" || (chip.fault === "reset fails" && file === undefined))
    return end("Ee(42). Could not connect to core.");
  await chip.halt();
  if (file !== undefined && chip.fault !== "no download") {
    // It resets the chip before it writes, so the earlier firmware starts once more.
    await chip.run();
    await chip.halt();
    output.push("Nt: Writing 65536 bytes to address 0x28000000 in Flash");
    if (chip.fault === "write fails") return end("Pb: (100) Writing Flash ended with an error.");
    chip.write(fs.readFileSync(path.resolve(cwd, file)));
    output.push("Pb: (100) Finished writing Flash successfully.");
  }
  await chip.run();
  return end();
}
