// The world outside the chip, by the names of the places where it is connected.
import path from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { messageOf, UserError } from "../../formats/errors.ts";
import { didYouMean } from "../../formats/suggest.ts";
import { decodeText } from "../../formats/text.ts";
import { displayPath, readUserFile } from "../../host/files.ts";
import { productPath } from "../../host/product.ts";
import { type Input, parsePath, reporting } from "../input.ts";
import { type BusDevice, parseBus } from "./devices.ts";
import { parsePinSteps, parseTerminalStep, type PinScript, type TerminalStep } from "./steps.ts";
import {
  gpioPin,
  keyed,
  lostSamples,
  oneOrMore,
  parsed,
  parseTime,
  read,
  registerMap,
  under,
} from "./values.ts";

export type Stimulus =
  | { kind: "recording"; files: string[]; delay: number; allowsLoss: boolean }
  | { kind: "bus"; devices: BusDevice[] }
  | ({ kind: "pin" } & PinScript)
  | { kind: "terminal"; steps: TerminalStep[] }
  | { kind: "stand-in"; registers: [number, number][] };

export type StimuliRequest = Record<string, Stimulus>;

const MAX_BYTES = 1024 * 1024;
const PLACES =
  "PDM, SAI1 to SAI3, LPI2C1 to LPI2C8, LPSPI1 to LPSPI8, LPUART1 to LPUART8, and pins such as GPIO2_IO04 and TPM2_CH0";
const EXAMPLES = ["PDM", "SAI1", "LPI2C1", "LPSPI1", "LPUART2", "GPIO2_IO04", "TPM2_CH0"];

const recording = keyed({
  file: oneOrMore,
  delay: parsed(parseTime).default(0),
  "lost-samples": lostSamples,
});
const standIn = keyed({ registers: registerMap(0xffff, 0xffffffff) });

function parseRecording(raw: unknown, base: string): Stimulus {
  const given = read(recording, typeof raw === "string" || Array.isArray(raw) ? { file: raw } : raw);
  if (given.file.length === 0) throw new UserError("Name a WAV file.");
  const files = given.file.map((file) => parsePath(file.trim(), base));
  return { kind: "recording", files, delay: given.delay, allowsLoss: given["lost-samples"] };
}

/** The chip's blocks that the emulator has no model of, or only a part of one. */
function unmodelledBlocks(): string[] {
  const file = productPath("python", "et_cm33_emulator", "imx93", "blocks.json");
  const { partly, others } = JSON.parse(decodeText(readUserFile(file, "table", MAX_BYTES))) as Record<
    "partly" | "others",
    { at: object }[]
  >;
  return [...partly, ...others].flatMap(({ at }) => Object.keys(at));
}

function parseStimulus(name: string, raw: unknown, base: string): Stimulus {
  if (/^(PDM|SAI[1-3])$/.test(name)) return parseRecording(raw, base);
  if (/^LP(I2C|SPI)[1-8]$/.test(name))
    return { kind: "bus", devices: parseBus(raw, name.includes("SPI"), base) };
  if (gpioPin(name) ?? /^TPM[1-6]_CH[0-3]$/.test(name))
    return { kind: "pin", ...parsePinSteps(read(oneOrMore, raw)) };
  if (/^LPUART[1-8]$/.test(name)) {
    const lines = typeof raw === "string" ? raw.split("\n") : raw;
    return { kind: "terminal", steps: read(oneOrMore, lines).map((step) => parseTerminalStep(step, base)) };
  }
  const blocks = unmodelledBlocks();
  if (blocks.includes(name)) return { kind: "stand-in", ...read(standIn, raw === "" ? {} : raw) };
  throw new UserError(
    `The chip has no such place.${didYouMean(name, [...EXAMPLES, ...blocks])} It has ${PLACES}.`,
  );
}

function parseYaml(text: string): unknown {
  try {
    return parse(text.replaceAll("\u00a0", " "), { schema: "failsafe", merge: true, logLevel: "error" });
  } catch (error) {
    throw new UserError(`This is not valid YAML. ${messageOf(error).replace(/:\n[^]*/, ".")}`);
  }
}

function entriesOf(map: unknown, base: string): [string, Stimulus][] {
  if (typeof map !== "object" || map === null || Array.isArray(map))
    throw new UserError(
      'Give "PLACE: what" lines such as "PDM: speech.wav", a .yml file of them, or "none".',
    );
  // As copied from et-cm33.yml.
  if ("stimuli" in map && Object.keys(map).length === 1) return entriesOf(map.stimuli, base);
  return Object.entries(map).map(([key, raw]) => {
    const name = gpioPin(key) ?? key.toUpperCase();
    return [name, under(key, () => parseStimulus(name, raw, base))];
  });
}

function entriesOfText(text: string, base: string): [string, Stimulus][] {
  if (text.trim() === "none") return [];
  if (!/^[^\n]*\.(ya?ml|json)$/i.test(text.trim()) || text.includes(": "))
    return entriesOf(parseYaml(text), base);
  const file = parsePath(text.trim(), base);
  const content = decodeText(readUserFile(file, "file of stimuli", MAX_BYTES));
  return under(displayPath(file), () => entriesOf(parseYaml(content), path.dirname(file)));
}

function parseStimuli(raw: unknown, base: string): StimuliRequest {
  const request: StimuliRequest = {};
  for (const item of [raw].flat()) {
    for (const [name, stimulus] of typeof item === "string"
      ? entriesOfText(item, base)
      : entriesOf(item, base)) {
      if (name in request) throw new UserError(`${name} is given twice. Keep one.`);
      request[name] = stimulus;
    }
  }
  return request;
}

const places = z.record(z.string(), z.unknown());

export const stimuliInput: Input<StimuliRequest> = {
  description:
    "The world outside the emulated i.MX 93, as YAML such as `PDM: speech.wav`, or a `.yml` file of it: recordings, I2C and SPI devices, pins and typed text. `none` drops those of et-cm33.yml. See docs/guide/stimuli.md.",
  shape: "list",
  fallback: {},
  schema: (base) =>
    z
      .union([z.string(), places, z.array(z.union([z.string(), places]))])
      .transform(reporting((raw) => parseStimuli(raw, base))),
  merge: (higher, lower) => (Object.keys(higher).length === 0 ? higher : { ...lower, ...higher }),
};
