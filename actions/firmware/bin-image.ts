// Not objcopy, which fills the gap between two memories with zeros, however long it is.
import type { Elf, ElfSegment } from "../formats/elf.ts";
import { FirmwareError } from "../formats/errors.ts";
import { formatAddress } from "../formats/units.ts";
import { log } from "../host/log.ts";

/** A larger gap lies between two memories. */
const LARGEST_GAP = 16 * 1024 * 1024;

export interface Piece {
  address: number;
  bytes: Buffer;
}

/** Sections, not segments: a segment may also hold the ELF's own header. */
export function piecesOf(elf: Elf): Piece[] {
  return elf.sections
    .filter(({ allocated, hasContents, size }) => allocated && hasContents && size > 0)
    .map((section) => ({ address: section.loadAddress, bytes: elf.sectionBytes(section) }))
    .sort((a, b) => a.address - b.address);
}

function endOf({ address, bytes }: Piece): number {
  return address + bytes.length;
}

/** The bytes of the memory that holds the entry point, and where they go. */
export function binImage(elf: Elf): Piece {
  const pieces = piecesOf(elf);
  const groups: Piece[][] = [];
  pieces.forEach((piece, index) => {
    const previous = pieces[index - 1];
    if (previous && piece.address - endOf(previous) <= LARGEST_GAP) groups.at(-1)?.push(piece);
    else groups.push([piece]);
  });
  const runsEntry = ({ address, fileSize }: ElfSegment): boolean =>
    address <= elf.entry && elf.entry < address + fileSize;
  const code = elf.segments.find(runsEntry);
  const entry = code ? code.loadAddress + elf.entry - code.address : elf.entry;
  const kept =
    groups.find((group) => group.some((piece) => piece.address <= entry && entry < endOf(piece))) ??
    groups[0];
  const address = kept?.[0]?.address;
  if (!kept || address === undefined)
    throw new FirmwareError("The ELF has nothing to load. Check the linker script and the entry point.");
  for (const group of groups.filter((each) => each !== kept)) {
    log.warning(
      `The .bin leaves out what the image loads at ${formatAddress(group[0]?.address ?? 0)}, in another memory. Load the ELF or the .hex.`,
    );
  }
  const bytes = Buffer.alloc(Math.max(...kept.map(endOf)) - address);
  for (const piece of kept) bytes.set(piece.bytes, piece.address - address);
  return { address, bytes };
}
