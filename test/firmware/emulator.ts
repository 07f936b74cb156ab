import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { parseBoots } from "../../actions/formats/console-records.ts";
import { DESCRIPTOR_SECTION, parseDescriptor } from "../../actions/formats/descriptor.ts";
import { Elf } from "../../actions/formats/elf.ts";
import { scratch } from "../support/files.ts";

const RAM = { address: 0x80000000, size: 16 * 1024 * 1024 };

export function descriptorOf(file: string) {
  const elf = new Elf(fs.readFileSync(file), file);
  return parseDescriptor(elf.sectionBytes(elf.section(DESCRIPTOR_SECTION)!));
}

export interface Start {
  model?: Uint8Array;
  request?: Uint8Array;
  /** The file behind the machine's RAM, to start again on what an earlier start left. */
  ram?: string;
  /** Each instruction takes 2^shift ns of the machine's time. */
  shift?: number;
}

/** Starts firmware on QEMU with exactly these bytes, sound or not, which run-firmware would not do. */
export async function start(
  elf: string,
  { model, request, ram = path.join(scratch(), "ram"), shift = 0 }: Start = {},
) {
  const { layout } = descriptorOf(elf);
  const offsetOf = (part: typeof layout.model | typeof layout.mailbox) =>
    part?.kind === "memory" ? part.address - RAM.address : undefined;
  const file = fs.openSync(ram, fs.existsSync(ram) ? "r+" : "w+");
  fs.ftruncateSync(file, RAM.size);
  for (const [bytes, offset] of [
    [model, offsetOf(layout.model)],
    [request, offsetOf(layout.mailbox)],
  ] as const) {
    if (bytes && offset !== undefined) fs.writeSync(file, bytes, 0, bytes.length, offset);
  }

  const qemu = spawn(
    "qemu-system-arm",
    [
      ...["-M", "mps2-an505,memory-backend=ram", "-display", "none", "-monitor", "none", "-serial", "stdio"],
      ...["-object", `memory-backend-file,id=ram,size=${RAM.size},share=on,mem-path=${ram}`],
      // The host must get its request in before the firmware's clock runs out.
      ...(layout.mailbox?.kind === "serial" && request ? [] : ["-icount", `shift=${shift}`]),
      ...["-kernel", elf],
    ],
    { timeout: 30_000, killSignal: "SIGKILL" },
  );
  let text = "";
  qemu.stdout.setEncoding("latin1").on("data", (chunk: string) => {
    const wasReady = text.includes("et-cm33 ready served=0\n");
    text += chunk;
    if (request && !wasReady && text.includes("et-cm33 ready served=0\n")) qemu.stdin.write(request);
    if (/^et-cm33 verdict .*\n/m.test(text)) qemu.kill("SIGKILL");
  });
  qemu.stdin.on("error", () => undefined);
  await new Promise((resolve, reject) => qemu.on("error", reject).on("close", resolve));

  const mailbox = Buffer.alloc(64 * 1024);
  fs.readSync(file, mailbox, 0, mailbox.length, offsetOf(layout.mailbox) ?? 0);
  fs.closeSync(file);
  const boot = parseBoots(text).at(-1);
  if (!boot?.intact) throw new Error(`No intact verdict in:\n${text}`);
  const record = (kind: string, name?: string) =>
    boot.records.find((each) => each.kind === kind && (name === undefined || each.fields.name === name));
  return { text, boot, verdict: boot.verdict!.fields, record, mailbox, ram };
}
