import { loadedSegments } from "../boards/linux-loader.ts";
import { delegatesOf, kernelCalls, operatorsOf } from "../formats/pte/program.ts";
import type { Model } from "../model/load.ts";
import { error, notChecked, type CheckResult, passed } from "./result.ts";
import { contains } from "../formats/ranges.ts";
import { occurrences, type Subject } from "./subject.ts";

const FOREIGN = "The ELF holds the names that the model needs, which does not prove that it registers them.";

/** To register under a name, firmware must hold it. An embedded model's own mention does not count. */
function holdsName({ elf, embedded }: Subject, name: string): boolean {
  return loadedSegments(elf).some((segment) => {
    for (const at of occurrences(elf.segmentBytes(segment), `${name}\0`)) {
      if (!embedded.some((program) => contains(program, { address: segment.address + at, size: 1 })))
        return true;
    }
    return false;
  });
}

function missingDtypes({ runner }: Subject, model: Model): CheckResult[] {
  const calls = kernelCalls(model.program);
  return (runner?.operators ?? []).flatMap(({ name, dtypes: built }) => {
    const used = calls
      .filter(({ operator }) => operator === name)
      .flatMap(({ tensors }) => tensors.map(({ dtype }) => dtype));
    const missing = [...new Set(used)].filter((dtype) => built && !built.includes(dtype));
    if (!built || missing.length === 0) return [];
    return error(
      "operator-missing",
      `${model.name} calls ${name} with ${missing.join(", ")}, and the firmware's kernel is built only for ${built.join(", ")}.`,
      'Build the firmware again with this model, or with "dtypes: all".',
    );
  });
}

export function checkOperators(subject: Subject): CheckResult[] {
  const id = "operator-missing";
  const { runner, models } = subject;
  const cure = runner
    ? 'Build the firmware again with this model, or list the operator in "operators".'
    : "Build its kernel with build-executorch and link executorch::executorch. A library that registers kernels needs --whole-archive.";
  return models.flatMap((model) => [
    passed(id),
    ...missingDtypes(subject, model),
    ...operatorsOf(model.program).map((name) => {
      const isListed = runner?.operators.some((operator) => operator.name === name) ?? true;
      if (!isListed || !holdsName(subject, name))
        return error(id, `${model.name} needs ${name}, which the firmware does not register.`, cure);
      return runner ? passed(id) : notChecked(id, FOREIGN);
    }),
  ]);
}

export function checkDelegates(subject: Subject): CheckResult[] {
  const id = "delegate-missing";
  const { runner, models } = subject;
  const cure = runner
    ? "Build the firmware again with this model, or export the model for this board."
    : "Link the delegate's library with --whole-archive, as executorch::executorch does.";
  return models.flatMap((model) =>
    delegatesOf(model.program).map(({ id: name }) => {
      if (runner?.delegates.includes(name) === false || !holdsName(subject, name))
        return error(
          id,
          `${model.name} needs the delegate ${name}, which the firmware does not register.`,
          cure,
        );
      return runner ? passed(id) : notChecked(id, FOREIGN);
    }),
  );
}
