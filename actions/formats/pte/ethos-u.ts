import { roundUp } from "../units.ts";
import { Flatbuffer, MalformedError } from "./flatbuffer.ts";
import type { Delegate } from "./program.ts";

const BLOCK_HEADER = 32;

/** Vela's output is a series of blocks: a 16-byte name, a length, and data padded to 16 bytes. */
function readBlocks(data: Uint8Array, owner: Flatbuffer): Map<string, Uint8Array> {
  const stream = new Flatbuffer(data);
  const blocks = new Map<string, Uint8Array>();
  for (let at = 0; !blocks.has("vela_end_stream");) {
    const length = at + BLOCK_HEADER <= data.length ? stream.read("u32", at + 16) : Infinity;
    const [name = ""] = owner.text(data.subarray(at, at + 16)).split("\0");
    if (at + BLOCK_HEADER + length > data.length || (at === 0 && name !== "vela_bin_stream"))
      throw new MalformedError("its Ethos-U data is not a whole Vela stream");
    blocks.set(name, stream.slice(at + BLOCK_HEADER, length));
    at += BLOCK_HEADER + roundUp(length, 16);
  }
  return blocks;
}

export function readEthosU(
  { data, compileSpecs }: Delegate,
  owner: Flatbuffer,
): Pick<Delegate, "scratchBytes" | "ethosU"> {
  const blocks = readBlocks(data, owner);
  const size = blocks.get("scratch_size");
  const flags = (compileSpecs.compile_flags ?? "").split(/[\s=]+/);
  // As on Vela's command line, the last of a repeated flag wins.
  const flag = (name: string): string | undefined =>
    flags.includes(name) ? flags[flags.lastIndexOf(name) + 1] : undefined;
  const memoryMode = flag("--memory-mode");
  const named = 1024 * Number(/_(\d+)KB$/i.exec(memoryMode ?? "")?.[1]);
  const fastMemoryBytes = Number(flag("--arena-cache-size") ?? named);
  return {
    // Before ExecuTorch 0.7 the scratch was part of the model, as `scratch_data`.
    scratchBytes: size?.length === 4 ? new Flatbuffer(size).read("u32", 0) : undefined,
    ethosU: {
      target: (flag("--accelerator-config") ?? compileSpecs.target)?.toLowerCase(),
      systemConfig: flag("--system-config"),
      memoryMode,
      fastMemoryBytes: Number.isInteger(fastMemoryBytes) ? fastMemoryBytes : undefined,
    },
  };
}
