import path from "node:path";
import { routeData } from "../board-data.ts";
import { BoardAbsent, RigError } from "../route.ts";
import { BUSY_PROBE, FIRMWARE_FILE, NO_TARGET, type ProbeTool } from "./tool.ts";

const FIRST_PROBE = "#1";
const RESET_MS = "100";

export const linkserver: ProbeTool = {
  name: "LinkServer",
  program: "LinkServer",
  folders: ["/usr/local/LinkServer"],
  installHint: "Install NXP's LinkServer",
  flash: (board, probe = FIRST_PROBE, folder) => ({
    args: [
      "flash",
      "--probe",
      probe,
      routeData(board, "linkserver").device,
      "load",
      path.join(folder, FIRMWARE_FILE),
    ],
  }),
  // "load" starts the firmware itself, but too early for the UART to have been drained.
  reset: (_, probe = FIRST_PROBE) => ({ args: ["probe", probe, "wiretimedreset", RESET_MS] }),
  list: { args: ["probes"] },
  listedProbe: /^\s*\d+\s+\S/,
  downloadStart: /Writing \d+ bytes/,
  showsDownload: (output) => output.includes("Finished writing Flash successfully"),
  // "Failed to boot probes" is not among them: good runs print it too.
  symptoms: [
    {
      sign: /already in use|in use by another|is busy|connected already/i,
      message: BUSY_PROBE,
      kind: RigError,
    },
    {
      sign: /No probes? (detected|found|matche[sd])/i,
      message: 'No probe was found. Check the USB cable and "probe"; "LinkServer probes" lists them.',
      kind: BoardAbsent,
    },
    { sign: /Could not connect to core/, message: NO_TARGET, kind: BoardAbsent },
    {
      sign: /Writing Flash ended with an error/,
      message:
        "The flash was not written. Power-cycle the board, check its boot switches, and update LinkServer.",
      kind: RigError,
    },
  ],
};
