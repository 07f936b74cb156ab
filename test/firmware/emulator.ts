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
  /** Each is sent when the firmware says that it is ready for more. */
  later?: Uint8Array[];
  writes?: { address: number; data: Uint8Array }[];
  /** The file behind the machine's RAM, to start again on what an earlier start left. */
  ram?: string;
  /** Each instruction takes 2^shift ns of the machine's time. */
  shift?: number;
}

/** Starts firmware on QEMU with exactly these bytes, sound or not, which run-firmware would not do. */
export async function start(
  elf: string,
  { model, request, later = [], writes = [], ram = path.join(scratch(), "ram"), shift = 0 }: Start = {},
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
  for (const { address, data } of writes) fs.writeSync(file, data, 0, data.length, address - RAM.address);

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
  const readMailbox = () => {
    const bytes = Buffer.alloc(64 * 1024);
    fs.readSync(file, bytes, 0, bytes.length, offsetOf(layout.mailbox) ?? 0);
    return bytes;
  };
  const earlier: Buffer[] = [];
  const send = (batch: Uint8Array) => {
    const offset = offsetOf(layout.mailbox);
    if (offset === undefined) return qemu.stdin.write(batch);
    earlier.push(readMailbox());
    fs.writeSync(file, batch, 4, batch.length - 4, offset + 4);
    return fs.writeSync(file, batch, 0, 4, offset);
  };
  const batches = layout.mailbox?.kind === "serial" && request ? [request, ...later] : later;
  let sent = 0;
  let text = "";
  qemu.stdout.setEncoding("latin1").on("data", (chunk: string) => {
    text += chunk;
    const asked = text.match(/^et-cm33 ready .*\n/gm)?.length ?? 0;
    if (sent < Math.min(asked, batches.length)) send(batches[sent++]);
    if (/^et-cm33 verdict .*\n/m.test(text)) qemu.kill("SIGKILL");
  });
  qemu.stdin.on("error", () => undefined);
  await new Promise((resolve, reject) => qemu.on("error", reject).on("close", resolve));

  const mailbox = readMailbox();
  fs.closeSync(file);
  const boot = parseBoots(text).at(-1);
  if (!boot?.intact) throw new Error(`No intact verdict in:\n${text}`);
  const record = (kind: string, name?: string) =>
    boot.records.find((each) => each.kind === kind && (name === undefined || each.fields.name === name));
  return { text, boot, verdict: boot.verdict!.fields, record, mailbox, earlier, ram };
}
