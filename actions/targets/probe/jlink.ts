import type { Board } from "../../boards/boards.ts";
import { UserError } from "../../formats/errors.ts";
import { routeData } from "../board-data.ts";
import { BoardAbsent, RigError } from "../route.ts";
import { BUSY_PROBE, FIRMWARE_FILE, type Invocation, NO_TARGET, type ProbeTool } from "./tool.ts";

const UNATTENDED = ["-ExitOnError", "1", "-NoGui", "1"];

/** No text of the user's goes into a script: the firmware has a fixed name. */
function script(options: string[], commands: string[]): Invocation {
  return {
    args: [...options, ...UNATTENDED, "-CommandFile", "commands.jlink"],
    files: { "commands.jlink": ["ExitOnError 1", ...commands, "q", ""].join("\n") },
  };
}

function connection(board: Board, probe: string | undefined): string[] {
  const { device, speedKhz } = routeData(board, "jlink");
  return [
    ...(probe === undefined ? [] : ["-USB", probe]),
    ...["-AutoConnect", "1", "-Device", device, "-If", "SWD", "-Speed", String(speedKhz)],
  ];
}

export const jlink: ProbeTool = {
  name: "J-Link Commander",
  program: process.platform === "win32" ? "JLink" : "JLinkExe",
  folders: ["/opt/SEGGER/JLink", "/Applications/SEGGER/JLink", "C:\\Program Files\\SEGGER\\JLink"],
  installHint: "Install SEGGER's J-Link Software and Documentation Pack",
  flash: (board, probe) => script(connection(board, probe), ["r", `loadfile "${FIRMWARE_FILE}"`]),
  // "r" leaves the core halted. Powering the debug port down lets the chip run as it does with no probe.
  reset: (board, probe) => script(connection(board, probe), ["r", "g", "writeDP 1 0", "readDP 1"]),
  list: script([], ["ShowEmuList"]),
  listedProbe: /Serial number: \d+/,
  downloadStart: /Downloading file \[/,
  resetStart: /^J-Link>r\s*$|^Reset (delay|type)/m,
  // The line about the USB connection ends in "O.K." too, so the order counts, and the line must be whole.
  showsDownload: (output) =>
    /Downloading file \[[^]*J-Link: Flash download: Bank \d+ @ 0x[\da-f]+: (\d+ ranges? affected|Skipped\. Contents already match)[^]*^O\.K\.\s*$/im.test(
      output,
    ),
  symptoms: [
    {
      sign: /already (open|in use)|in use by another|Failed to open device/i,
      message: BUSY_PROBE,
      kind: RigError,
    },
    {
      sign: /USB\.\.\.FAILED/,
      message:
        'No J-Link was found. Check the USB cable and "probe". The EVK\'s own probe ships with CMSIS-DAP firmware: use "via: linkserver" for that.',
      kind: BoardAbsent,
    },
    {
      sign: /is unknown to this version of the J-Link software/,
      message: "This J-Link software does not know the chip. Install a newer one.",
      kind: UserError,
    },
    {
      sign: /Can ?not connect to target|Could not connect to the target device|Failed to power up DAP/,
      message: NO_TARGET,
      kind: BoardAbsent,
    },
    {
      sign: /Writing target memory failed/,
      message:
        "The flash was not written: the image has addresses that this chip does not. Check that the ELF is linked for it.",
      kind: RigError,
    },
    {
      // The banner for ExitOnError contains "Error" as well.
      sign: /Error while programming flash|\*{4,} Error:|Failed to prepare RAMCode|Unspecified error -1|Timeout while preparing target|^ERROR:/m,
      message:
        "The flash was not written. Power-cycle the board, check its boot switches, and update the J-Link software.",
      kind: RigError,
    },
  ],
};
