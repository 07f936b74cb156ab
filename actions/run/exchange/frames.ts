// The "fill" step of a conversation: a file, put into the layout's `frames`.
import { UserError } from "../../formats/errors.ts";
import { isNpy, parseNpyHeader } from "../../formats/npy.ts";
import type { Range } from "../../formats/ranges.ts";
import { formatBytes } from "../../formats/units.ts";
import { displayPath, readUserFile } from "../../host/files.ts";
import type { Fill } from "../../settings/messages.ts";

const MAX_FILE_BYTES = 64 * 1024 * 1024;
const ENCODED_IMAGE = /\.(png|jpe?g|bmp|gif|webp|tiff?|p[gpn]m)$/i;

export interface Frame {
  address: number;
  data: Uint8Array;
}

function contentOf(file: string): Buffer {
  const name = displayPath(file);
  if (ENCODED_IMAGE.test(file))
    throw new UserError(
      `${name} is an image file, and "fill" takes the bytes that the app reads. Save its pixels raw or as .npy. If the app decodes it, rename it to .bin.`,
    );
  const content = readUserFile(file, "frame", MAX_FILE_BYTES);
  const data = isNpy(content)
    ? content.subarray(parseNpyHeader(content, content.length, name).offset)
    : content;
  if (data.length === 0)
    throw new UserError(`${name} is empty, so there is nothing to fill the frames with.`);
  return data;
}

/** `area` is undefined when the firmware has none. */
export function frameOf({ frame: file, offset }: Fill, area: Range | undefined): Frame {
  if (!area)
    throw new UserError(
      '"fill" needs an area, and the firmware has none. Build it with "layout: { frames: 147KiB }".',
    );
  const data = contentOf(file);
  if (offset + data.length > area.size)
    throw new UserError(
      `${displayPath(file)} needs ${formatBytes(offset + data.length)} of frames, and the firmware has ${formatBytes(area.size)}. Raise frames in "layout".`,
    );
  if (offset % 4 !== 0)
    throw new UserError(`The host writes whole words, so "at ${offset}" must be a multiple of 4.`);
  return { address: area.address + offset, data };
}
