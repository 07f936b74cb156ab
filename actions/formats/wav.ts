// Uncompressed WAV files: integers of 8 to 32 bits, or floats.
import { UserError } from "./errors.ts";

export interface Sound {
  rate: number;
  channels: number;
  /** Frame by frame. Full scale is that of 32 bits. */
  samples: Int32Array;
}

const [INTEGER, FLOAT, EXTENSIBLE] = [1, 3, 0xfffe];
const FULL_SCALE = 2 ** 31;
/** What a program writes when it cannot go back to fill in the length, as when it writes to a pipe. */
const OPEN_ENDED = 0x7fff0000;
const RATES = { least: 1000, most: 384_000 };
const CONVERT = 'Convert it with "ffmpeg -i FILE out.wav".';
const OTHER_FORMATS: [RegExp, string][] = [
  [/^(ID3|\xff[\xe2-\xfb])/, "an MP3"],
  [/^fLaC/, "a FLAC"],
  [/^OggS/, "an Ogg"],
  [/^FORM/, "an AIFF"],
  [/^....ftyp/s, "an MP4"],
  [/^RIFX/, "a big-endian WAV"],
  [/^version https:..git-lfs/, "a Git LFS pointer"],
];

function chunksOf(file: Buffer, label: string): Map<string, Buffer> {
  const chunks = new Map<string, Buffer>();
  for (let at = 12; at + 8 <= file.length && !(chunks.has("data") && chunks.has("fmt "));) {
    const [name, size] = [file.toString("latin1", at, at + 4), file.readUInt32LE(at + 4)];
    const isOpenEnded = name === "data" && size >= OPEN_ENDED;
    const body = file.subarray(at + 8, at + 8 + size);
    if (body.length < size && !isOpenEnded) throw new UserError(`${label} is cut short. Save it again.`);
    chunks.set(name, body);
    at += 8 + size + (size % 2);
  }
  return chunks;
}

function sampleReader(data: Buffer, encoding: number, bytes: number): ((at: number) => number) | undefined {
  if (encoding === INTEGER && bytes === 1) return (at) => (data.readUInt8(at) - 128) << 24;
  if (encoding === INTEGER && [2, 3, 4].includes(bytes))
    return (at) => data.readIntLE(at, bytes) << (32 - 8 * bytes);
  if (encoding === FLOAT && bytes === 4) return (at) => data.readFloatLE(at) * FULL_SCALE;
  if (encoding === FLOAT && bytes === 8) return (at) => data.readDoubleLE(at) * FULL_SCALE;
  return undefined;
}

/** `label` opens messages. */
export function parseWav(file: Buffer, label: string): Sound {
  const head = file.toString("latin1", 0, 32);
  if (!/^(RIFF|RF64)....WAVE/s.test(head)) {
    const other = OTHER_FORMATS.find(([mark]) => mark.test(head))?.[1];
    const cure = other?.includes("LFS") ? 'Check out with "lfs: true".' : CONVERT;
    throw new UserError(`${label} is ${other ? `${other} file, ` : ""}not a WAV file. ${cure}`);
  }
  const chunks = chunksOf(file, label);
  const [format, data] = [chunks.get("fmt "), chunks.get("data")];
  if (!format || format.length < 16 || !data) throw new UserError(`${label} is damaged. Save it again.`);
  const [tag, channels, rate] = [format.readUInt16LE(0), format.readUInt16LE(2), format.readUInt32LE(4)];
  const encoding = tag === EXTENSIBLE && format.length >= 26 ? format.readUInt16LE(24) : tag;
  const bytes = format.readUInt16LE(12) / channels;
  const read = sampleReader(data, encoding, bytes);
  if (!read) throw new UserError(`${label} is compressed (its format is ${encoding}). ${CONVERT}`);
  if (rate < RATES.least || rate > RATES.most)
    throw new UserError(
      `${label} has ${rate} samples a second. Save it with ${RATES.least} to ${RATES.most}.`,
    );
  const samples = new Int32Array(Math.floor(data.length / bytes / channels) * channels);
  if (samples.length === 0) throw new UserError(`${label} holds no sound. Save it again.`);
  for (let index = 0; index < samples.length; index++) {
    const value = read(index * bytes);
    // Decoders overshoot a little. Far more means integers that were saved as floats.
    if (!(Math.abs(value) <= 2 * FULL_SCALE))
      throw new UserError(
        `${label} holds the value ${value / FULL_SCALE}. Scale floats to between -1 and 1.`,
      );
    samples[index] = Math.max(-FULL_SCALE, Math.min(FULL_SCALE - 1, Math.round(value)));
  }
  return { rate, channels, samples };
}
