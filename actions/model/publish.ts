import fs from "node:fs";
import path from "node:path";
import { type Content, writeFileAtomically } from "../host/files.ts";
import { fileHolds } from "../host/hash.ts";
import type { Outputs } from "../host/outputs/outputs.ts";
import type { Model } from "./load.ts";

/** `<name>.pte`, its reference data and its sidecar, in the order in which to write them. */
function modelFiles({ bytes, sidecar, reference, testSet }: Model, name: string): Map<string, Content> {
  const files = new Map<string, Content>([[`${name}.pte`, bytes]]);
  if (!sidecar) return files;
  const put = (base: string, content: Content = ""): string => {
    const file = `${name}.reference/${base}`;
    files.set(file, content);
    return file;
  };
  const tensors = <Entry>(role: "input" | "output", entries: Entry[]): Entry[] =>
    entries.map((entry, index) => {
      const tolerances = role === "output" ? reference?.outputs[index]?.tolerances : undefined;
      return {
        ...entry,
        file: put(`${role}-${index}.bin`, reference?.[`${role}s`][index]?.data),
        tolerancesFile: tolerances && put(`tolerances-${index}.bin`, tolerances),
      };
    });
  const copied = {
    ...sidecar,
    reference: sidecar.reference && {
      ...sidecar.reference,
      inputs: tensors("input", sidecar.reference.inputs),
      outputs: tensors("output", sidecar.reference.outputs),
    },
    testSet: testSet && { ...sidecar.testSet, file: put("test-set.npz", { copyOf: testSet }) },
  };
  return files.set(`${name}.json`, `${JSON.stringify(copied, null, 2)}\n`);
}

/** Writes `<name>.pte` and what belongs to it into a folder of our own, and returns its path. */
export function copyModel(model: Model, folder: string, name = model.name): string {
  for (const [file, content] of modelFiles(model, name))
    writeFileAtomically(path.join(folder, file), content);
  return path.join(folder, `${name}.pte`);
}

/** Puts `models/<name>.pte` and what belongs to it into an output folder, and returns its path. */
export function publishModel(model: Model, outputs: Outputs, name = model.name): string {
  const target = path.join(outputs.folder, "models", `${name}.pte`);
  if (fs.existsSync(target) && fs.realpathSync(target) === fs.realpathSync(model.path)) return target;
  const files = new Map([...modelFiles(model, name)].map(([file, content]) => [`models/${file}`, content]));
  const sidecar = `models/${name}.json`;
  const differs = (file: string): boolean => {
    const content = files.get(file);
    return content === undefined || !fileHolds(path.join(outputs.folder, file), content);
  };
  const changed = [...new Set([...files.keys(), sidecar])].filter(differs);
  outputs.claim(...changed);
  // The old sidecar goes first and the new one comes last, so that none ever stands by the wrong model.
  outputs.withdraw(
    (file) =>
      (file === sidecar && changed.includes(file)) ||
      (file.startsWith(`models/${name}.reference/`) && !files.has(file)),
  );
  for (const [file, content] of files) if (changed.includes(file)) outputs.write(file, content);
  return target;
}
