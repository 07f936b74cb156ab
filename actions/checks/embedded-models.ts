import { loadedSegments } from "../boards/linux-loader.ts";
import type { Elf } from "../formats/elf.ts";
import { UserError } from "../formats/errors.ts";
import { readProgram } from "../formats/pte/read.ts";
import { formatAddress, formatBytes } from "../formats/units.ts";
import type { Model } from "../model/load.ts";
import { error, notChecked, type CheckResult, passed } from "./result.ts";
import { type EmbeddedProgram, occurrences, type Subject } from "./subject.ts";

const ID = "model-mismatch";
const IDENTIFIER_OFFSET = 4;
const SMALLEST_PROGRAM_BYTES = 64;
/** Each candidate is parsed, so a file full of them must not take for ever. */
const MOST_CANDIDATES = 64;

/** The length that a program's own header gives, 0 if it has none, or undefined if this is no program. */
function declaredLength(bytes: Buffer): number | undefined {
  try {
    const header = readProgram(bytes, "in the ELF").extendedHeader;
    return header ? Math.max(header.programBytes, header.segmentOffset + (header.segmentBytes ?? 0)) : 0;
  } catch (failure) {
    if (failure instanceof UserError) return undefined;
    throw failure;
  }
}

/** The runtime holds the identifier too, as the text to compare with: that is neither a variable nor a program. */
export function findEmbeddedPrograms(elf: Elf, models: readonly Model[]): EmbeddedProgram[] {
  const found: EmbeddedProgram[] = [];
  let candidates = 0;
  for (const segment of loadedSegments(elf)) {
    const contents = elf.segmentBytes(segment);
    for (const at of occurrences(contents.subarray(IDENTIFIER_OFFSET), "ET12")) {
      if (++candidates > MOST_CANDIDATES) return found;
      const [address, bytes] = [segment.address + at, contents.subarray(at)];
      const model = models.find((given) => bytes.subarray(0, given.bytes.length).equals(given.bytes));
      const array = elf.symbols.find(
        (symbol) =>
          symbol.address === address && symbol.kind === "object" && symbol.size >= SMALLEST_PROGRAM_BYTES,
      );
      const size = model?.bytes.length ?? array?.size ?? declaredLength(bytes);
      if (size !== undefined) found.push({ address, size, model });
    }
  }
  return found;
}

function describeDifference(elf: Elf, { address, size }: EmbeddedProgram, model: Model): string {
  const place = `the one at ${formatAddress(address)}`;
  if (size > 0 && size !== model.bytes.length)
    return `${place} has ${formatBytes(size)}, not ${formatBytes(model.bytes.length)}`;
  const offset = elf.bytesAt(address, size)?.findIndex((byte, index) => byte !== model.bytes[index]) ?? -1;
  return offset < 0 ? `${place} is another` : `${place} differs from byte ${offset} on`;
}

/** Whether a firmware that carries a model carries the given one. */
export function checkEmbeddedModels({ elf, runner, target, models, embedded }: Subject): CheckResult[] {
  if (runner && runner.layout.model?.kind !== "embedded") return [];
  const cure =
    "Build the firmware again with this model. If it includes a model_pte.h, check which one the include path finds first.";
  const others = embedded.filter(({ model }) => !model);
  return models.map((model) => {
    if (embedded.some((program) => program.model?.sha256 === model.sha256)) return passed(ID);
    const [other = embedded[0]] = others;
    if (other)
      return error(
        ID,
        `The firmware embeds a model, but not ${model.name}: ${describeDifference(elf, other, model)}.`,
        cure,
      );
    return runner || target?.rules.embedsModel
      ? error(ID, `The bytes of ${model.name} are not in the ELF, nor are any other model's.`, cure)
      : notChecked(ID, "The ELF embeds no model, so it must get one at run time.");
  });
}
