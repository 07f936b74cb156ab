// A device on an I2C or SPI bus: its registers, and the samples that it measures.
import * as z from "zod";
import { UserError } from "../../formats/errors.ts";
import { parsePath } from "../input.ts";
import {
  gpioPin,
  keyed,
  lostSamples,
  oneOrMore,
  parsed,
  parseWhole,
  read,
  registerMap,
  under,
  whole,
} from "./values.ts";

const MOST_HERTZ = 100_000;
const FASTEST = `Write it as 104Hz or 1.6kHz, up to ${MOST_HERTZ / 1000}kHz.`;

export interface SampleFormat {
  name: string;
  kind: "int" | "uint" | "float";
  bytes: number;
  isBigEndian: boolean;
}

function parseFormat(name: string): SampleFormat {
  const [, kind, bits] = /^(u?int(?=8$|(?:16|24|32)[lb]e$)|float(?=32[lb]e$))(\d+)/.exec(name) ?? [];
  if (kind === undefined)
    throw new UserError(
      `"${name}" is no format. Give int8, uint8, float32le, or the like of int16le, uint24be and int32le.`,
    );
  return {
    name,
    kind: kind as SampleFormat["kind"],
    bytes: Number(bits) / 8,
    isBigEndian: name.endsWith("be"),
  };
}

function parseRate(text: string): number {
  const [, digits, kilo] = /^(\d+(?:\.\d+)?)\s*(?:(k?)Hz)?$/i.exec(text) ?? [];
  const rate = Number(digits) * (kilo ? 1000 : 1);
  if (rate > 0 && rate <= MOST_HERTZ) return rate;
  throw new UserError(`"${text}" is not a rate. ${FASTEST}`);
}

function parseScale(text: string): number {
  if (Number.isFinite(Number(text)) && Number(text) !== 0) return Number(text);
  throw new UserError(`"${text}" is not a factor, such as 16384 or 0.5.`);
}

function parsePin(name: string): string {
  const pin = gpioPin(name);
  if (pin === undefined) throw new UserError(`"${name}" is not a pin such as GPIO2_IO05.`);
  return pin;
}

const sizes = z.looseObject(
  { "address-bytes": whole(0, 2).default(1), "register-bytes": whole(1, 4).default(1) },
  { error: 'Give "key: value" lines, such as "registers: { 0x0F: 0x6C }".' },
);

function parseDevice(given: unknown, isSpi: boolean, base: string) {
  const raw = given === "" ? {} : given;
  const { "address-bytes": addressBytes, "register-bytes": registerBytes, samples } = read(sizes, raw);
  const lastAddress = 256 ** (addressBytes || 2) - 1;
  const [address, bits] = [whole(0, lastAddress), registerMap(lastAddress, 256 ** registerBytes - 1)];
  const readBit = isSpi && addressBytes > 0 ? (lastAddress + 1) / 2 : 0;
  const plain = {
    ...sizes.shape,
    registers: bits,
    "self-clearing": bits,
    "address-mask": address.default(lastAddress - readBit),
    samples: z.undefined().optional(),
  };
  const sampling = {
    ...plain,
    samples: parsed((file) => parsePath(file, base)),
    rate: parsed(parseRate),
    data: address,
    columns: oneOrMore.default([]),
    format: parsed(parseFormat).prefault("int16le"),
    scale: parsed(parseScale).optional(),
    fifo: whole(1, 0xffff).optional(),
    watermark: whole(1, 0xffff).default(1),
    enable: bits,
    ready: bits,
    overrun: bits,
    wrap: address.optional(),
    count: address.optional(),
    interrupt: parsed(parsePin).optional(),
    active: z.enum(["high", "low"], { error: 'Give "high" or "low".' }).default("high"),
    "lost-samples": lostSamples,
  };
  const needy = Object.keys(raw as object).find((key) => key in sampling && !(key in plain));
  if (samples === undefined && needy !== undefined)
    throw new UserError(`"${needy}" needs "samples", a .csv or .npy file.`);
  const sensor = samples === undefined ? undefined : read(keyed(sampling), raw);
  const device = sensor ?? read(keyed(plain), raw);
  if (sensor && sensor.watermark > (sensor.fifo ?? 1))
    throw new UserError('"watermark" needs a "fifo" at least as deep.');
  const { registers, "self-clearing": selfClearing, "address-mask": addressMask } = device;
  return { registers, selfClearing, addressBytes, registerBytes, addressMask, readBit, sensor };
}

/** `address` is that on I2C, the number of a chip select, or the pin that the firmware selects it with. */
export type BusDevice = ReturnType<typeof parseDevice> & { key: string; address: number | string };

function parseSelect(key: string): number | string {
  const select = /^PCS[0-3]$/i.test(key) ? Number(key.slice(3)) : gpioPin(key);
  if (select === undefined)
    throw new UserError("Name the chip select: PCS0 to PCS3, or a pin such as GPIO2_IO08.");
  return select;
}

function parseAddress(key: string): number {
  if (/^0x[89a-f][\da-f]$/i.test(key))
    throw new UserError(
      `Give the address of 7 bits, without the bit for reading: 0x${(Number(key) >> 1).toString(16).toUpperCase()}.`,
    );
  return parseWhole(key, 0, 0x7f);
}

export function parseBus(raw: unknown, isSpi: boolean, base: string): BusDevice[] {
  const error = `Give each device under its ${isSpi ? "chip select, such as PCS0" : "address, such as 0x6A"}.`;
  const devices = Object.entries(read(z.record(z.string(), z.unknown(), { error }), raw)).map(
    ([key, device]) =>
      under(key, () => ({
        key,
        address: (isSpi ? parseSelect : parseAddress)(key),
        ...parseDevice(device, isSpi, base),
      })),
  );
  const twin = devices.find((device) => devices.find(({ address }) => address === device.address) !== device);
  if (twin) throw new UserError(`${twin.key} is given twice. Keep one.`);
  return devices;
}
