// Reads the arrays of an .npz file row by row, so that memory does not grow with the file.
import { crc32 } from "node:zlib";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import yauzl from "yauzl";
import { messageOf, UserError } from "../formats/errors.ts";
import { elementCount, NPY_HEAD_BYTES, type NpyHeader, parseNpyHeader } from "../formats/npy.ts";
import { DTYPES } from "../formats/pte/dtypes.ts";
import { valuesOf } from "./tensor-values.ts";

export interface NpzArray extends NpyHeader {
  /** Such as `The array "labels" of test.npz`. */
  label: string;
  /** Starts at the first row. Each call of the result gives the values of the next. */
  rows(): () => Promise<number[]>;
}

export interface Npz {
  names: string[];
  array(name: string): Promise<NpzArray>;
  close(): void;
}

/** Gives a stream's next bytes, and checks them all against the entry's checksum at the end. */
function readerOf(open: () => Promise<Readable>, entry: yauzl.Entry): (bytes: number) => Promise<Buffer> {
  let chunks: AsyncIterator<Buffer, undefined> | undefined;
  let rest: Buffer = Buffer.alloc(0);
  let [given, sum] = [0, 0];
  return async (bytes) => {
    chunks ??= (await open())[Symbol.asyncIterator]() as AsyncIterator<Buffer, undefined>;
    const parts = [rest];
    for (let held = rest.length; held < bytes;) {
      const { value } = await chunks.next();
      if (!value) throw new Error("it ends early");
      parts.push(value);
      held += value.length;
    }
    const all = parts.length > 1 ? Buffer.concat(parts) : rest;
    const wanted = all.subarray(0, bytes);
    rest = all.subarray(bytes);
    sum = crc32(wanted, sum);
    given += bytes;
    if (given === entry.uncompressedSize && sum !== entry.crc32) throw new Error("its checksum is wrong");
    return wanted;
  };
}

/** `name` is the file as messages show it. */
export async function openNpz(file: string, name: string): Promise<Npz> {
  const unreadable = (error: unknown): never => {
    throw new UserError(
      `The test set ${name} is not a whole .npz file (${messageOf(error)}). Save it with numpy.savez(file, inputs=..., labels=...).`,
    );
  };
  const open = promisify<string, yauzl.Options, yauzl.ZipFile>(yauzl.open);
  const zip = await open(file, { autoClose: false }).catch(unreadable);
  const entries = new Map<string, yauzl.Entry>();
  await new Promise((resolve, reject) => {
    zip.on("entry", (entry: yauzl.Entry) => entries.set(entry.fileName.replace(/\.npy$/, ""), entry));
    zip.on("end", resolve).on("error", reject);
  }).catch(unreadable);

  const streams: Readable[] = [];
  const reader = (entry: yauzl.Entry): ((bytes: number) => Promise<Buffer>) => {
    const read = readerOf(async () => {
      const stream = await promisify<yauzl.Entry, Readable>(zip.openReadStream.bind(zip))(entry);
      streams.push(stream);
      return stream;
    }, entry);
    return (bytes) => read(bytes).catch(unreadable);
  };
  return {
    names: [...entries.keys()],
    async array(key) {
      const entry = entries.get(key);
      if (!entry) {
        const held = [...entries.keys()].slice(0, 10).map((other) => `"${other}"`);
        throw new UserError(
          `The test set ${name} has no array "${key}". It has ${held.join(", ") || "none"}. Save it with numpy.savez(file, ${key}=...).`,
        );
      }
      const label = `The array "${key}" of ${name}`;
      const head = await reader(entry)(Math.min(NPY_HEAD_BYTES, entry.uncompressedSize));
      const header = parseNpyHeader(head, entry.uncompressedSize, label);
      const rowBytes = elementCount(header.shape.slice(1)) * DTYPES[header.dtype].bytes;
      const rows = (): (() => Promise<number[]>) => {
        const read = reader(entry);
        let pastHeader: Promise<Buffer> | undefined;
        return async () => {
          await (pastHeader ??= read(header.offset));
          return valuesOf(header.dtype, await read(rowBytes)).map(Number);
        };
      };
      return { ...header, label, rows };
    },
    close() {
      for (const stream of streams) stream.destroy();
      zip.close();
    },
  };
}
