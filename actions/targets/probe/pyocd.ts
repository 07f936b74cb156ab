import path from "node:path";
import { type Board, boardPath } from "../../boards/boards.ts";
import { UserError } from "../../formats/errors.ts";
import { routeData } from "../board-data.ts";
import { BoardAbsent, RigError } from "../route.ts";
import { BUSY_PROBE, FIRMWARE_FILE, type Invocation, NO_TARGET, type ProbeTool } from "./tool.ts";

/** Without --no-wait it waits for a probe for ever. */
function invocation(command: string[], board: Board, probe: string | undefined): Invocation {
  const { target, pack } = routeData(board, "pyocd");
  const reads = pack === undefined ? undefined : (boardPath(board, pack) ?? path.resolve(board.folder, pack));
  const args = [
    ...command,
    ...["--no-wait", "--no-config", "--color=never", `--target=${target}`],
    ...(probe === undefined ? [] : [`--uid=${probe}`]),
    ...(reads === undefined ? [] : [`--pack=${reads}`]),
  ];
  return { args, reads };
}

export const pyocd: ProbeTool = {
  name: "pyOCD",
  program: "pyocd",
  folders: [],
  installHint: 'Install it with "pipx install pyocd"',
  flash: (board, probe) => invocation(["load", "--no-reset", FIRMWARE_FILE], board, probe),
  reset: (board, probe) => invocation(["reset", "--verbose"], board, probe),
  list: { args: ["list", "--no-config"] },
  listedProbe: /^\s*\d+\s+\S/,
  downloadStart: /Loading /,
  // An interrupted pyOCD exits with 0, before it prints these totals.
  showsDownload: (output) =>
    /programmed [1-9]\d* bytes|programmed 0 bytes .*, \w+ [1-9]\d* bytes/.test(output),
  resetEnd: /Performing \S+ reset[^]* Done\./,
  symptoms: [
    {
      sign: /More than one debug probe|Enter the number of the debug probe/,
      message: 'Several probes are plugged in. Choose one with "probe"; "pyocd list" shows their ids.',
      kind: UserError,
    },
    {
      sign: /No connected debug probe|No target device available/,
      message:
        'No probe was found. Check the USB cable, "probe" and the udev rules; "pyocd list" shows the probes.',
      kind: BoardAbsent,
    },
    { sign: /Resource busy|Unable to (open device|claim interface)/i, message: BUSY_PROBE, kind: RigError },
    {
      sign: /Target type \S+ not recognized/,
      message:
        "pyOCD does not know the chip. Run \"pyocd pack install\" with the target's name, which is in the board's run.json.",
      kind: UserError,
    },
    {
      // It is only a warning to pyOCD, which writes the rest and exits with 0.
      sign: /Failed to add data chunk/,
      message:
        "Part of the image was not written: it has addresses that this chip does not. Check that the ELF is linked for it.",
      kind: UserError,
    },
    {
      // Only a critical line ends pyOCD. It logs an error for each of the RT700's cores that is off, and goes on.
      sign: /^\d+ C .*(No ACK|Target not detected|No cores were discovered|SWD\/JTAG communication failure)/m,
      message: NO_TARGET,
      kind: BoardAbsent,
    },
  ],
};
