// A .bin or .hex beside an ELF may be left from another build, and is what many people flash.
import { binImage, piecesOf } from "../firmware/bin-image.ts";
import type { Elf } from "../formats/elf.ts";
import { UserError } from "../formats/errors.ts";
import { type Chunk, readIntelHex } from "../formats/intel-hex.ts";
import { displayPath, readUserFile } from "../host/files.ts";
import { MAX_BUNDLE_BYTES } from "./bundle.ts";

const isFill = (byte: number): boolean => byte === 0x00 || byte === 0xff;

function overlap(chunk: Chunk, other: Chunk): Buffer {
  const [start, end] = [other.address - chunk.address, other.address + other.bytes.length - chunk.address];
  return chunk.bytes.subarray(Math.max(start, 0), Math.max(end, 0));
}

/** Whether `image` holds the ELF's bytes and else only fill. It may lack other memories than the code's. */
function isImageOf(elf: Elf, image: Chunk[]): boolean {
  const code = binImage(elf);
  const pieces = piecesOf(elf).map((piece) => ({ ...piece, found: 0 }));
  for (const chunk of image) {
    const rest = { address: chunk.address, bytes: Buffer.from(chunk.bytes) };
    for (const piece of pieces) {
      const shared = overlap(rest, piece);
      if (!shared.equals(overlap(piece, chunk))) return false;
      piece.found += shared.length;
      shared.fill(0);
    }
    if (!rest.bytes.every(isFill)) return false;
  }
  return pieces.every((piece) => piece.found >= overlap(piece, code).length);
}

function refusal(file: string, elfFile: string): UserError {
  return new UserError(
    `${displayPath(file)} does not hold the bytes of ${displayPath(elfFile)}. Build it again or remove it. To ship a signed or altered image, rename it and list it in "include".`,
  );
}

export function verifyBin(elf: Elf, elfFile: string, file: string): void {
  const bytes = readUserFile(file, "image", MAX_BUNDLE_BYTES);
  // objcopy starts at the lowest address, and build-firmware at the memory that holds the code.
  const starts = [...piecesOf(elf).slice(0, 1), binImage(elf)];
  if (!starts.some(({ address }) => isImageOf(elf, [{ address, bytes }]))) throw refusal(file, elfFile);
}

export function verifyHex(elf: Elf, elfFile: string, file: string): void {
  const chunks = readIntelHex(readUserFile(file, "image", MAX_BUNDLE_BYTES).toString());
  if (!chunks || !isImageOf(elf, chunks)) throw refusal(file, elfFile);
}
