// Where Linux keeps the rings and buffers of each RPMsg device.
import type { Elf } from "../../formats/elf.ts";
import { FirmwareError } from "../../formats/errors.ts";
import type { NamedRange } from "../../formats/ranges.ts";
import { ANY_ADDRESS, parseResourceTable, type Ring } from "../../formats/resource-table.ts";
import type { Start } from "../start.ts";
import { resourceTableOf } from "./loader.ts";

export interface RpmsgPlaces {
  rings: number[];
  buffers: number;
}

const BUFFER_BYTES = 512;
const MOST_BUFFERS = 256;
/** The stock device tree has four of these just below its buffers. */
const STOCK_RINGS = { count: 4, bytes: 0x8000 };

/**
 * NXP's examples open the section with an empty table, and copy a second one to where Linux looks when it
 * attaches to a core that U-Boot has started.
 */
export function rpmsgDevicesOf(elf: Elf): { devices: Ring[][]; attaches: boolean } {
  const first = resourceTableOf(elf);
  if (!first || first.rpmsgDevices.length > 0) return { devices: first?.rpmsgDevices ?? [], attaches: false };
  const second = parseResourceTable(first.data.subarray(first.size));
  return { devices: "problem" in second ? [] : second.rpmsgDevices, attaches: true };
}

/** The devices take their buffers from one pool, in turn. */
export function placeRpmsg(
  { elf, areas: reserved }: Start,
  stockBuffers: number,
): { devices: RpmsgPlaces[]; areas: NamedRange[]; attaches: boolean } {
  let pool = reserved.find(({ name }) => name === "buffers")?.address ?? stockBuffers;
  const areas: NamedRange[] = [];
  const { devices: declared, attaches } = rpmsgDevicesOf(elf);
  const devices = declared.map((given, device) => {
    const rings = given.map(({ address, size }, index) => {
      const stock = stockBuffers + (2 * device + index - STOCK_RINGS.count) * STOCK_RINGS.bytes;
      return { name: "RPMsg ring", address: address === ANY_ADDRESS ? stock : address, size };
    });
    const [incoming, outgoing] = given;
    if (!incoming || !outgoing)
      throw new FirmwareError(
        "Linux would refuse an RPMsg device of the resource table: it needs two rings.",
      );
    const size = 2 * Math.min(incoming.buffers, MOST_BUFFERS) * BUFFER_BYTES;
    const buffers = { name: "RPMsg buffers", address: pool, size };
    areas.push(buffers, ...rings);
    pool += size;
    return { rings: rings.map(({ address }) => address), buffers: buffers.address };
  });
  return { devices, areas, attaches };
}
