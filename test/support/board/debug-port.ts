// A Cortex-M33's debug port, as much as pyOCD needs, behind pyOCD's own protocol for remote probes.
import { once } from "node:events";
import net from "node:net";
import { createInterface } from "node:readline";

const DHCSR = 0xe000edf0;
const AIRCR = 0xe000ed0c;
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
const ACCESS_PORT: Record<number, number> = { 0x00: 0x03000052, 0xf8: 0xe00ff003, 0xfc: 0x24770011 };
const PROPERTIES: Record<string, unknown> = {
  capabilities: [],
  supported_wire_protocols: ["DEFAULT", "SWD"],
  wire_protocol: "SWD",
};

export async function startDebugPort() {
  const chip = { memory: new Map<number, number>(), isPowered: true, isHalted: false, resets: 0 };
  const readBytes = (address: number, count: number) =>
    Array.from({ length: count }, (_, index) => chip.memory.get(address + index) ?? 0);
  const writeBytes = (address: number, bytes: number[]) =>
    bytes.forEach((byte, index) => chip.memory.set(address + index, byte));
  const read = (address: number) =>
    address === DHCSR
      ? 0x10001 | (chip.isHalted ? 0x20002 : 0)
      : (FIXED_WORDS.get(address) ?? Buffer.from(readBytes(address, 4)).readUInt32LE());
  const write = (address: number, value: number, bits = 32) => {
    if (address === DHCSR) chip.isHalted = (value & HALT) !== 0;
    if (address === AIRCR && value & 4) chip.resets++;
    writeBytes(
      address,
      [0, 8, 16, 24].slice(0, bits / 8).map((shift) => (value >>> shift) & 0xff),
    );
  };
  const requests: Record<string, (...args: any[]) => unknown> = {
    readprop: (name) => PROPERTIES[name] ?? "simulated",
    read_dp: (address) => (address === 0 ? 0x2ba01477 : 0xf0000000),
    read_ap: (address) => ACCESS_PORT[address] ?? 0,
    get_memory_interface_for_ap: () => 1,
    read_mem: (_, address) => read(address),
    write_mem: (_, address, value, bits) => write(address, value, bits),
    read_block8: (_, address, count) => readBytes(address, count),
    write_block8: (_, address, bytes) => writeBytes(address, bytes),
    read_block32: (_, address, count) =>
      Array.from({ length: count }, (_, index) => read(address + 4 * index)),
    write_block32: (_, address, words: number[]) =>
      words.forEach((word, index) => write(address + 4 * index, word)),
  };
  const server = net.createServer({ noDelay: true }, (socket) => {
    createInterface({ input: socket })
      .on("error", () => undefined)
      .on("line", (line) => {
        const { id, request, arguments: args = [] } = JSON.parse(line);
        const answer =
          request === "read_dp" && !chip.isPowered
            ? { status: TRANSFER_ERROR, error: "SWD/JTAG communication failure (No ACK)" }
            : { status: 0, result: requests[request]?.(...args) };
        socket.write(`${JSON.stringify({ id, ...answer })}\n`);
      });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as net.AddressInfo;
  return { chip, readBytes, probe: `remote:127.0.0.1:${port}`, stop: () => void server.close() };
}
