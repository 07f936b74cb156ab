import fs from "node:fs";
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import { isatty } from "node:tty";
import { codeOf, messageOf, UserError } from "../../formats/errors.ts";
import { lastLines } from "../../formats/text.ts";
import { stopwatch } from "../../host/progress.ts";
import { runTethered } from "../../host/tethered.ts";
import type { Rig, SerialPort } from "../rig.ts";
import { BoardAbsent, RigError } from "../route.ts";

const DEFAULT_BAUD = 115_200;
/** 8N1, with no flow control, echo or translation. */
const LINE_SETTINGS = "raw -echo -iexten cs8 -parenb -cstopb -crtscts clocal cread min 1 time 0".split(" ");
/** Longer than a boot, since a probe tool starts the firmware as it exits. */
const QUIET_SECONDS = 0.75;
const MAX_DRAIN_SECONDS = 3;
const STALLED_WRITE_SECONDS = 5;
const MAX_READS_AT_ONCE = 256;

function notAPort(device: string): UserError {
  return new UserError(`${device} is not a serial port. Look in /dev/serial/by-id/.`);
}

function openDevice(device: string): number {
  const { O_RDWR, O_NOCTTY, O_NONBLOCK } = fs.constants;
  try {
    // Opening a file or a folder could fail first, and suggest a wrong cure.
    if (fs.statSync(device).isCharacterDevice()) return fs.openSync(device, O_RDWR | O_NOCTTY | O_NONBLOCK);
  } catch (error) {
    const code = codeOf(error);
    if (code === "EACCES")
      throw new UserError(
        `This user may not open ${device}. Add it to the port's group: sudo usermod -aG dialout "$USER"`,
      );
    if (code === "EBUSY")
      throw new RigError(`Another program has ${device} open. Close the terminal that uses it.`);
    if (code === "ENOENT")
      throw new BoardAbsent(
        `The serial port ${device} does not exist. Check the USB cable, and look in /dev/serial/by-id/.`,
      );
    throw new RigError(`Cannot open the serial port: ${messageOf(error)}.`);
  }
  throw notAPort(device);
}

async function configure(device: string, descriptor: number, baud: number): Promise<void> {
  if (!isatty(descriptor)) throw notAPort(device);
  const flag = process.platform === "darwin" ? "-f" : "-F";
  const { exitCode, output } = await runTethered("stty", [flag, device, String(baud), ...LINE_SETTINGS], {
    timeoutSeconds: 15,
  });
  if (exitCode !== 0)
    throw new UserError(`Cannot set ${device} to ${baud} baud. Check "baud".\n${lastLines(output, 3)}`);
}

/** `name` is for messages, where the device only stands for the port. */
export async function openSerialPort(
  device: string,
  baud = DEFAULT_BAUD,
  name = device,
): Promise<SerialPort> {
  if (process.platform === "win32")
    throw new UserError(
      'A serial port is read on Linux or macOS. Use such a runner, or leave out "serial-port" to only flash.',
    );
  const descriptor = openDevice(device);
  const close = (): void => {
    fs.closeSync(descriptor);
  };
  await configure(device, descriptor, baud).catch((error: unknown) => {
    close();
    throw error;
  });

  const lost = (): RigError =>
    new RigError(`The serial port ${name} went away. Check the USB cable and the board's power.`);
  /** Undefined when the call would have to wait. */
  const attempt = (call: () => number): number | undefined => {
    try {
      return call();
    } catch (error) {
      if (codeOf(error) === "EAGAIN") return undefined;
      throw lost();
    }
  };
  const chunk = Buffer.alloc(4096);
  const decoder = new StringDecoder();
  let output = "";
  const read = (): string => {
    for (let reads = 0; reads < MAX_READS_AT_ONCE; reads++) {
      const length = attempt(() => fs.readSync(descriptor, chunk));
      if (length === undefined) break;
      if (length === 0) throw lost();
      output += decoder.write(chunk.subarray(0, length));
    }
    return output;
  };
  const send = async (bytes: Uint8Array): Promise<void> => {
    for (let sent = 0, stalled = stopwatch(); sent < bytes.length;) {
      const length = attempt(() => fs.writeSync(descriptor, bytes, sent)) ?? 0;
      sent += length;
      if (length > 0) stalled = stopwatch();
      else if (stalled() > STALLED_WRITE_SECONDS)
        throw new RigError(`The serial port ${name} takes no more data.`);
      else await sleep(5);
    }
  };
  const drain = async (): Promise<void> => {
    const total = stopwatch();
    let quiet = stopwatch();
    while (quiet() < QUIET_SECONDS && total() < MAX_DRAIN_SECONDS) {
      await sleep(10);
      if (read() !== "") quiet = stopwatch();
      output = "";
    }
  };
  const silenceHint = `If it has worked before, it died early. If not, check that ${name} is this board's console, and the boot switches.`;
  return { target: { read, send, silenceHint, isWire: true }, drain, close };
}

/** Undefined when the rig has none. */
export async function openConsole({ place, serialPort, baud }: Rig): Promise<SerialPort | undefined> {
  return place?.openConsole?.() ?? (serialPort === undefined ? undefined : openSerialPort(serialPort, baud));
}
