// What one build asks of its board's port, and the CMake variables that say so.
import path from "node:path";
import { type Board, boardPath } from "../boards/boards.ts";
import { MAX_MESSAGE_BYTES } from "../formats/console-messages.ts";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { forwardSlashes } from "../host/files.ts";
import { productPath } from "../host/product.ts";
import type { Sdk } from "../sdk/sdk.ts";
import { driverFiles, foreignHeaders } from "./includes.ts";
import type { Port } from "./port.ts";

const MESSAGES_HEADER = "et_cm33/messages.h";

export interface PortOptions {
  usesMessages: boolean;
  usesFreeRtos: boolean;
  /** What the app includes from outside its folder. */
  headers: string[];
  /** Undefined when the port offers no choice. */
  clock?: Port["clocks"][number];
  /** Undefined leaves the choice to the SDK. */
  silicon?: string;
}

function chooseSilicon(board: Board, { silicon }: Port, wanted: string | undefined): string | undefined {
  const revision = silicon.find((name) => name.toLowerCase() === wanted?.toLowerCase());
  if (revision !== undefined || wanted === undefined) return revision;
  throw new UserError(
    silicon.length > 0
      ? `${board.id}: ${unknownName("silicon", wanted, silicon)}`
      : `One firmware suits every revision of ${board.id}. Put "silicon" under the board that it is for.`,
  );
}

function chooseClock(board: Board, { clocks }: Port, wanted: string | undefined): PortOptions["clock"] {
  const clock = clocks.find(({ name }) => wanted === undefined || name === wanted.toLowerCase());
  if (clock || wanted === undefined) return clock;
  const names = clocks.map(({ name }) => name);
  throw new UserError(
    names.length > 0
      ? `${board.id}: ${unknownName("clock", wanted, names)}`
      : `The board ${board.id} has one clock. Put "clock" under the board that it is for.`,
  );
}

export function portOptions(
  board: Board,
  port: Port,
  { clock, silicon, app }: { clock?: string; silicon?: string; app?: Parameters<typeof foreignHeaders>[0] },
): PortOptions {
  const headers = app ? foreignHeaders(app) : [];
  const usesMessages = headers.includes(MESSAGES_HEADER);
  if (usesMessages && !port.rpmsg && !port.consoleInput)
    throw new UserError(
      `The app includes ${MESSAGES_HEADER}, and ${board.id} has neither RPMsg nor a console that can receive. Give its firmware.json "rpmsg" or "consoleInput".`,
    );
  return {
    usesMessages,
    usesFreeRtos: headers.includes("FreeRTOS.h"),
    headers,
    clock: chooseClock(board, port, clock),
    silicon: chooseSilicon(board, port, silicon),
  };
}

/** For settings.cmake. firmware/messages/messages.cmake and the ports read them. */
export function portVariables(
  { board, port, options }: { board: Board; port: Port; options: PortOptions },
  sdk: Sdk | undefined,
): Record<string, string | string[] | undefined> {
  const script = boardPath(board, "port.cmake");
  if (script === undefined)
    throw new UserError(
      `The board ${board.id} has a firmware.json and no port.cmake. See docs/guide/adding-a-board.md.`,
    );
  const folders = sdk ? port.drivers.map((folder) => path.join(sdk.root, folder)) : [];
  const drivers = driverFiles(options.headers, folders).map(forwardSlashes);
  const transport = port.rpmsg ? "rpmsg" : "console";
  return {
    ET_CM33_PORT: forwardSlashes(path.dirname(script)),
    ET_CM33_BASE_PORT: board.folders.slice(1).map(forwardSlashes),
    ET_CM33_PLAIN_STARTUP: forwardSlashes(productPath("firmware", "boards", "plain-startup.c")),
    ET_CM33_MESSAGES: options.usesMessages ? transport : undefined,
    ET_CM33_MESSAGE_BYTES: String(MAX_MESSAGE_BYTES),
    ET_CM33_CLOCK: options.clock?.name,
    ET_CM33_SILICON: options.silicon,
    ET_CM33_NPU_MHZ: options.clock?.npuMhz?.toString(),
    ET_CM33_DRIVER_SOURCES: drivers.filter((file) => file.endsWith(".c")),
    ET_CM33_DRIVER_FOLDERS: [...new Set(drivers.map((file) => path.posix.dirname(file)))],
  };
}
