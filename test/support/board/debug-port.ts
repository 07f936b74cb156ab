// A Cortex-M33's debug port, as much as pyOCD needs, behind pyOCD's own protocol for remote probes.
import { once } from "node:events";
import net from "node:net";
import { createInterface } from "node:readline";

const DHCSR = 0xe000edf0;
const AIRCR = 0xe000ed0c;
const [CSW, TAR, DRW] = [0x00, 0x04, 0x0c];
const IDR = 0xfc;
const IDLE_CORE_ID = (3 << 24) | IDR;
const DEVICE_ENABLED = 0x40;
const HALT = 2;
const TRANSFER_ERROR = 10;

/** The id registers at the end of a CoreSight component by Arm. */
const component = (base: number, kind: number, part: number) =>
  [4, 0, 0, 0, part & 0xff, 0xb0 | (part >> 8), 0x0b, 0, 0x0d, kind << 4, 0x05, 0xb1].map(
    (value, index) => [base + 0xfd0 + 4 * index, value] as const,
  );
const FIXED_WORDS = new Map([
  // The ROM table, whose one entry is the system control space.
  ...component(0xe00ff000, 1, 0x4c9),
  [0xe00ff000, 0xfff0f003],
  ...component(0xe000e000, 9, 0xd21),
  [0xe000efbc, 0x47702a04],
  [0xe000ed00, 0x410fd213],
]);
const ACCESS_PORT: Record<number, number> = { [CSW]: 0x03000052, 0xf8: 0xe00ff003, [IDR]: 0x24770011 };
const PROPERTIES: Record<string, unknown> = {
  capabilities: [],
  supported_wire_protocols: ["DEFAULT", "SWD"],
  wire_protocol: "SWD",
};

export async function startDebugPort() {
  const chip = {
    memory: new Map<number, number>(),
    isPowered: true,
    isHalted: false,
    resets: 0,
    hasIdleCore: false,
  };
  let idleCoreReads = 0;
  const readBytes = (address: number, count: number) =>
    Array.from({ length: count }, (_, index) => chip.memory.get(address + index) ?? 0);
  const read = (address: number) =>
    address === DHCSR
      ? 0x10001 | (chip.isHalted ? 0x20002 : 0)
      : (FIXED_WORDS.get(address) ?? Buffer.from(readBytes(address, 4)).readUInt32LE());
  const registers: Record<number, number> = { ...ACCESS_PORT };
  /** One transfer of the size in CSW. A byte travels on the lane of its address. */
  const transfer = (value?: number) => {
    const [address, size] = [registers[TAR], 1 << (registers[CSW] & 7)];
    registers[TAR] += size;
    if (value === undefined) return read(address - (address % 4));
    if (address === DHCSR) chip.isHalted = (value & HALT) !== 0;
    if (address === AIRCR && value & 4) chip.resets++;
    for (let at = address; at < address + size; at++) chip.memory.set(at, (value >>> (8 * (at % 4))) & 0xff);
  };
  const requests: Record<string, (...args: any[]) => unknown> = {
    readprop: (name) => PROPERTIES[name] ?? "simulated",
    read_dp: (address) => (address === 0 ? 0x2ba01477 : 0xf0000000),
    read_ap: (address) =>
      address === DRW
        ? transfer()
        : ((registers[address] ?? 0) | (address === CSW ? DEVICE_ENABLED : 0)) >>> 0,
    write_ap: (address, value) => void (address === DRW ? transfer(value) : (registers[address] = value)),
    read_ap_multiple: (_, count) => Array.from({ length: count }, () => transfer()),
    write_ap_multiple: (_, values: number[]) => values.forEach((value) => transfer(value)),
  };
  const server = net.createServer({ noDelay: true }, (socket) => {
    createInterface({ input: socket })
      .on("error", () => undefined)
      .on("line", (line) => {
        const { id, request, arguments: args = [] } = JSON.parse(line);
        // As on the RT700, pyOCD learns of a fourth access port, which then does not answer.
        const isIdleCore = chip.hasIdleCore && request === "read_ap" && args[0] === IDLE_CORE_ID;
        if (isIdleCore && idleCoreReads++ % 2 === 0) args[0] = IDR;
        const answer =
          (request === "read_dp" && !chip.isPowered) || (isIdleCore && idleCoreReads % 2 === 0)
            ? { status: TRANSFER_ERROR, error: "SWD/JTAG communication failure (No ACK)" }
            : { status: 0, result: requests[request]?.(...args) };
        socket.write(`${JSON.stringify({ id, ...answer })}\n`);
      });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as net.AddressInfo;
  return { chip, readBytes, probe: `remote:127.0.0.1:${port}`, stop: () => void server.close() };
}
