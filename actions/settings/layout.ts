import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { parseSize } from "../formats/units.ts";
import { type Input, listItems, reporting, text } from "./input.ts";

export type Placement =
  | { kind: "area"; address: number; size: number }
  | { kind: "size"; size: number }
  | { kind: (typeof WORDS)[number] };

const WORDS = ["auto", "embedded", "serial", "none", "default", "stock"] as const;

const FORMS = {
  /** Which of the board's layouts the other parts change. */
  base: ["default", "stock"],
  model: ["area", "embedded"],
  mailbox: ["area", "serial", "none"],
  method: ["size", "area", "auto"],
  planned: ["size", "area", "none"],
  scratch: ["size", "area", "auto"],
  frames: ["size", "area"],
  stack: ["size"],
  heap: ["size"],
} satisfies Record<string, Placement["kind"][]>;

export type LayoutPart = keyof typeof FORMS;
export type LayoutRequest = Partial<Record<LayoutPart, Placement>>;

const EXAMPLES: Partial<Record<Placement["kind"], string>> = {
  size: "a size such as 24KiB",
  area: "an area such as 0xC0000000+4MiB",
};

function parsePlacement(raw: string): Placement {
  const word = WORDS.find((each) => each === raw.toLowerCase());
  if (word !== undefined) return { kind: word };
  const plus = raw.indexOf("+");
  if (plus < 0) return { kind: "size", size: parseSize(raw) };
  return { kind: "area", address: parseSize(raw.slice(0, plus)), size: parseSize(raw.slice(plus + 1)) };
}

function parsePart(name: string, value: string): [LayoutPart, Placement] {
  const part = name.trim().toLowerCase() as LayoutPart;
  if (!Object.hasOwn(FORMS, part)) throw new UserError(unknownName("part", name.trim(), Object.keys(FORMS)));
  const forms: Placement["kind"][] = FORMS[part];
  let placement: Placement | undefined;
  try {
    placement = parsePlacement(value.trim());
  } catch {
    placement = undefined;
  }
  if (placement === undefined || !forms.includes(placement.kind)) {
    const wanted = forms.map((form) => EXAMPLES[form] ?? `"${form}"`).join(", or ");
    throw new UserError(`"${value.trim()}" does not suit ${part}. Give ${wanted}.`);
  }
  if ("size" in placement && placement.size === 0) throw new UserError(`${part} needs a size above 0.`);
  return [part, placement];
}

function splitItem(item: string): [string, string] {
  const words = item.replace(/\s#.*/, "").trim();
  if (/^(default|stock)$/i.test(words)) return ["base", words];
  const [, name, value] = /^([^=:]*)[=:](.*)$/.exec(words) ?? [];
  if (name === undefined || value === undefined)
    throw new UserError(`"${item}" is not PART=VALUE, such as method=24KiB, or the word "stock".`);
  return [name, value];
}

function parseLayout(raw: string | string[] | Record<string, string>): LayoutRequest {
  const pairs =
    typeof raw === "string" || Array.isArray(raw)
      ? listItems(raw)
          .flatMap((line) => line.split(/,\s*(?=[a-z]+\s*(?:[=:,]|$))/i))
          .map(splitItem)
      : Object.entries(raw);
  const request: LayoutRequest = {};
  for (const [part, placement] of pairs.map(([name, value]) => parsePart(name, value))) {
    if (request[part]) throw new UserError(`${part} is given twice. Keep one.`);
    request[part] = placement;
  }
  return request;
}

export const layoutRequestSchema = z
  .union([z.string(), z.array(z.string()), z.record(z.string(), z.string())], {
    error: "Give PART=VALUE items, or a map such as { method: 24KiB }.",
  })
  .transform(reporting(parseLayout));

/** An area in a board's files. */
export const areaSchema = z.string().transform(
  reporting((raw) => {
    const placement = raw.includes("+") ? parsePlacement(raw) : undefined;
    if (placement?.kind === "area") return { address: placement.address, size: placement.size };
    throw new UserError(`"${raw}" is not an area such as 0xC0000000+4MiB.`);
  }),
);

export const clockInput = text(
  "The clock rate of our runner or an `app`. `imx93`: `safe` (the NPU at 500 MHz), `nominal` (800) or `overdrive` (1,000). `rt700`: `safe`, or `fast` (325 MHz; needs JP1 and JP3). Default: `safe`.",
);

export const layoutInput: Input<LayoutRequest> = {
  description:
    "Where our runner or an app keeps things, as `PART=VALUE`: `model`, `mailbox`, `method`, `planned`, `scratch`, `frames`, `stack` or `heap`, each a size or an area such as `0xC0000000+4MiB`. `stock` fits them into memory that a stock Linux image reserves. See docs/internals/runner.md. Default: the board's.",
  shape: "list",
  fallback: {},
  schema: () => layoutRequestSchema,
  merge: (higher, lower) => ({ ...lower, ...higher }),
};
