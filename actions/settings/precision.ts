import * as z from "zod";
import { UserError } from "../formats/errors.ts";
import { unknownName } from "../formats/suggest.ts";
import { type Input, listItems, reporting } from "./input.ts";

const PRECISIONS = ["auto", "int8", "int16", "float"];
const ALIASES: Partial<Record<string, string>> = { float32: "float", fp32: "float" };

/** By layer. The empty name is the whole model. */
export type Precision = Record<string, string>;

const rawPrecision = z.union([z.string(), z.array(z.string()), z.record(z.string(), z.string())], {
  error: 'Give one precision, or "LAYER: precision" lines.',
});

function parsePrecision(raw: z.output<typeof rawPrecision>): Precision {
  const pairs =
    typeof raw === "string" || Array.isArray(raw)
      ? listItems(raw).map((item) => /^(?:(.*?)\s*[=:]\s*)?([^=:]*)$/.exec(item)?.slice(1) ?? [])
      : Object.entries(raw);
  const chosen = new Map<string, string>();
  for (const [given = "", word = ""] of pairs) {
    const name = given.replace(/^(["'])(.*)\1$/, "$2").replace(/^\*$/, "");
    const precision = ALIASES[word.toLowerCase()] ?? word.toLowerCase();
    if (!PRECISIONS.includes(precision)) throw new UserError(unknownName("precision", word, PRECISIONS));
    if ((chosen.get(name) ?? precision) !== precision)
      throw new UserError(`${name || "The whole model"} has two precisions. Keep one.`);
    chosen.set(name, precision);
  }
  return Object.fromEntries(chosen);
}

export const precisionInput: Input<Precision> = {
  description:
    "`int8`, `int16` or `float` for the whole model, or for a layer, as in `head=float`. Default: `auto`, which is int8 and more where the model needs it.",
  shape: "list",
  fallback: {},
  schema: () => rawPrecision.transform(reporting(parsePrecision)),
};
