// Puts a linked firmware into the output folder. build.json comes last, and vouches for the rest.
import fs from "node:fs";
import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { fixedAreas, type Layout } from "../formats/descriptor.ts";
import { Elf } from "../formats/elf.ts";
import { remove, writeFileAtomically } from "../host/files.ts";
import { log } from "../host/log.ts";
import type { Outputs } from "../host/outputs/outputs.ts";
import { run } from "../host/process.ts";
import { productVersion } from "../host/product.ts";
import type { Model } from "../model/load.ts";
import { publishModel } from "../model/publish.ts";
import { type Toolchain, toolPath } from "../toolchain/toolchain.ts";
import { binImage } from "./bin-image.ts";
import { BUILD_RECORD, type BuildRecord } from "./build-record.ts";
import { publishComponents } from "./components.ts";
import type { Ingredients } from "./ingredients.ts";
import { deviceTreeChange } from "./stock-image.ts";

export interface LinkedFirmware extends Pick<BuildRecord, "program" | "preset" | "buildId" | "flags"> {
  /** Of its files, without an extension. */
  name: string;
  elf: Buffer;
  map?: string | Buffer;
  layout?: Layout;
}

/** Two folders may each hold a model.pte. */
function publishModels(models: readonly Model[], outputs: Outputs): BuildRecord["models"] {
  const taken = new Set<string>();
  return models.map((model) => {
    let name = model.name;
    for (let count = 2; taken.has(name.toLowerCase()); count++) name = `${model.name}-${count}`;
    taken.add(name.toLowerCase());
    const file = publishModel(model, outputs, name);
    return { file: `models/${path.basename(file)}`, sha256: model.sha256, size: model.bytes.length };
  });
}

async function intelHex(elf: Buffer, toolchain: Toolchain, workFolder: string): Promise<Buffer> {
  const [input, output] = ["published.elf", "published.hex"];
  writeFileAtomically(path.join(workFolder, input), elf);
  await run(toolPath(toolchain, "objcopy"), ["-O", "ihex", input, output], {
    cwd: workFolder,
    failure: "The .hex could not be written.",
  });
  const hex = fs.readFileSync(path.join(workFolder, output));
  for (const name of [input, output]) remove(path.join(workFolder, name));
  return hex;
}

export async function publish(
  { name, elf, map, layout, ...firmware }: LinkedFirmware,
  context: {
    board: Board;
    models: readonly Model[];
    ingredients: Ingredients;
    outputs: Outputs;
    workFolder: string;
  },
): Promise<BuildRecord> {
  const { board, models, ingredients, outputs, workFolder } = context;
  const { toolchain, sdk, executorch } = ingredients;
  const image = new Elf(elf, `${name}.elf`);
  const bin = binImage(image);
  const hex = await intelHex(elf, toolchain, workFolder);
  const files = Object.entries({ elf, bin: bin.bytes, hex, map }).flatMap(([extension, content]) =>
    content === undefined ? [] : [{ file: `${name}.${extension}`, content }],
  );
  const deviceTree = deviceTreeChange(board, image, models);
  files.push(...[...deviceTree.files].map(([file, content]) => ({ file, content })));
  outputs.claim(...files.map(({ file }) => file));

  const { release, gccVersion, banner, archiveSha256 } = toolchain;
  const record: BuildRecord = {
    schemaVersion: 1,
    etCm33: productVersion(),
    board: board.id,
    ...firmware,
    files: {
      elf: `${name}.elf`,
      bin: `${name}.bin`,
      hex: `${name}.hex`,
      map: map === undefined ? undefined : `${name}.map`,
    },
    models: publishModels(models, outputs),
    loadAddresses: {
      bin: bin.address,
      ...Object.fromEntries((layout ? fixedAreas(layout) : []).map((area) => [area.name, area.address])),
    },
    toolchain: { release, gccVersion, banner, archiveSha256 },
    executorchFlags: executorch?.manifest.flags,
    patches: [
      ...(sdk?.patches ?? []).map(({ name, sha256 }) => ({ name, sha256, target: "sdk" as const })),
      ...(executorch?.manifest.patches ?? []).map((patch) => ({ ...patch, target: "executorch" as const })),
    ],
    components: publishComponents(ingredients, outputs.folder),
  };
  // Only now, as a model or a licence may have been refused.
  for (const { file, content } of files) outputs.write(file, content);
  outputs.write(BUILD_RECORD, `${JSON.stringify(record, null, 2)}\n`);
  if (deviceTree.note) log.info(deviceTree.note);
  return record;
}
