import fs from "node:fs";
import path from "node:path";
import { findBoard } from "../../actions/boards/boards.ts";
import { readElf } from "../../actions/host/elf-file.ts";
import { watch } from "../../actions/run/console/watch.ts";
import { loadStimuli } from "../../actions/run/stimuli/load.ts";
import { parseInput } from "../../actions/settings/parse.ts";
import { stimuliInput } from "../../actions/settings/stimuli/stimuli.ts";
import { BeyondEmulator } from "../../actions/targets/route.ts";
import { ROUTE_TABLE } from "../../actions/targets/table.ts";
import { link, python } from "../emulator/support.ts";
import { scratch } from "../support/files.ts";

export type Files = Record<string, string | Uint8Array>;

export function folderOf(files: Files) {
  const folder = scratch();
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), content);
  return folder;
}

export function stimuliOf(yaml: unknown, files: Files = {}, timeout = 3) {
  return loadStimuli({ stimuli: parseInput(stimuliInput, yaml, folderOf(files), "stimuli"), timeout } as any);
}

/** `name` is FILE.FUNCTION of programs/, and then any macros. */
export function program(name: string) {
  const [place = "", ...macros] = name.split(" ");
  const [file, entry] = place.split(".");
  const source = path.join(import.meta.dirname, "programs", `${file}.c`);
  return link(source, "imx93", `-DCASE=${entry}`, ...macros.map((macro) => `-D${macro}`));
}

const board = findBoard("imx93");
const route = ROUTE_TABLE.emulator.open({ board } as any, { python } as any);

/** Judges a program that must print "done", as run-firmware would. */
export async function play(name: string, yaml = "none", files: Files = {}) {
  const stimuli = stimuliOf(yaml, files);
  const trial: any = { board, elf: readElf(program(name)), areas: [], writes: [], turns: [], stimuli };
  const settings: any = { expect: [{ source: "done" }], reject: [], timeout: 3 };
  let printed = "";
  const journal = (title: string, text: string) => {
    if (title === "Console") printed = text.replace(/\ndone\n$/, "").trim();
  };
  try {
    const { verdict, message } = await (
      await route
    ).run(trial, journal, (target) => watch(target!, trial, settings, journal));
    return { verdict, message, printed };
  } catch (error) {
    if (error instanceof BeyondEmulator) return { verdict: "error", message: error.message, printed };
    throw error;
  }
}

export function chunk(name: string, body: Uint8Array, size = body.length) {
  const head = Buffer.from(`${name}....`);
  head.writeUInt32LE(size, 4);
  return Buffer.concat([head, body, Buffer.alloc(body.length % 2)]);
}

/** `data` is the samples, or whole chunks. */
export function wav(
  data: ArrayBufferView | Buffer[],
  { rate = 16_000, channels = 1, bits = 16, tag = 1 } = {},
) {
  const format = Buffer.alloc(tag === 0xfffe ? 40 : 16);
  format.writeUInt16LE(tag, 0);
  format.writeUInt16LE(channels, 2);
  format.writeUInt32LE(rate, 4);
  format.writeUInt32LE((rate * channels * bits) / 8, 8);
  format.writeUInt16LE((channels * bits) / 8, 12);
  format.writeUInt16LE(bits, 14);
  if (tag === 0xfffe) format.writeUInt16LE(1, 24);
  const rest = Array.isArray(data) ? data : [chunk("data", new Uint8Array(data.buffer))];
  return chunk("RIFF", Buffer.concat([Buffer.from("WAVE"), chunk("fmt ", format), ...rest]));
}
