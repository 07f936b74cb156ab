// The files that firmware/runner/CMakeLists.txt expects from the host.
import fs from "node:fs";
import path from "node:path";
import { CONSOLE_VERSION } from "../formats/console-records.ts";
import {
  type Descriptor,
  DESCRIPTOR_SECTION,
  DESCRIPTOR_VERSION,
  fixedAreas,
} from "../formats/descriptor.ts";
import { MAILBOX_VERSION } from "../formats/mailbox.ts";
import { formatAddress } from "../formats/units.ts";
import { forwardSlashes, remove, writeFileIfChanged } from "../host/files.ts";
import { productVersion } from "../host/product.ts";
import type { Ingredients } from "./ingredients.ts";
import { embeddedSymbol, MODEL_API, modelApiFiles } from "./model-api.ts";
import type { FirmwarePlan } from "./plan.ts";

type GeneratedFiles = Record<string, string | Buffer>;

/** As long as a build id. It stands in the ELF until the ELF's digest is known. */
export const BUILD_ID_PLACEHOLDER = "@ET_CM33_BUILD@_";

export function describeFirmware(
  plan: FirmwarePlan,
  { toolchain, sdk, executorch, neutron }: Ingredients,
): Descriptor {
  const { board, port, layout } = plan;
  const { target, fastMemoryBytes } = port.npu ?? {};
  return {
    descriptorVersion: DESCRIPTOR_VERSION,
    buildId: BUILD_ID_PLACEHOLDER,
    board: board.id,
    program: plan.program,
    models: plan.apiModels.length > 0 ? plan.apiModels.map(({ place }) => place) : undefined,
    operators: executorch?.manifest.operators ?? [],
    delegates: executorch?.manifest.delegates ?? [],
    constantBuffer: executorch?.manifest.constantBuffer,
    layout,
    coreMegahertz: plan.options.clock?.coreMhz,
    npu:
      plan.usesNpu && board.npu !== undefined
        ? {
            name: board.npu,
            target,
            fastMemoryBytes,
            megahertz: plan.options.clock?.npuMhz,
            driverVersion: neutron?.version,
            pinnedVersion: neutron?.pin,
          }
        : undefined,
    versions: {
      etCm33: productVersion(),
      mailbox: MAILBOX_VERSION,
      console: CONSOLE_VERSION,
      compiler: toolchain.gccVersion,
      executorch: executorch?.manifest.version,
      executorchCommit: executorch?.manifest.commit,
      sdk: sdk?.version,
    },
  };
}

function configHeader({ board, program, layout }: Descriptor, heapBytes: number): string {
  const macros = {
    BOARD: JSON.stringify(board),
    RUNNER: Number(program === "runner"),
    MODEL_BYTES: layout.model?.size ?? 0,
    METHOD_BYTES: layout.method?.size ?? 0,
    PLANNED_BYTES: layout.planned?.size ?? 0,
    PLANNED_ABOVE: layout.planned?.above ?? 0,
    SCRATCH_BYTES: layout.scratch?.size ?? 0,
    MAILBOX_BYTES: layout.mailbox?.size ?? 0,
    FRAMES_BYTES: layout.frames?.size ?? 0,
    RINGS_BYTES: layout.rings?.size ?? 0,
    BUFFERS_BYTES: layout.buffers?.size ?? 0,
    HEAP_BYTES: heapBytes,
    ...Object.fromEntries(
      fixedAreas(layout).map(({ name, address }) => [
        `${name.toUpperCase()}_ADDRESS`,
        formatAddress(address),
      ]),
    ),
  };
  const lines = Object.entries(macros).map(([name, value]) => `#define ET_CM33_${name} ${value}`);
  return ["#pragma once", ...lines, ""].join("\n");
}

function object(name: string, section: string, alignment: number, content: string): string[] {
  return [
    `.section .rodata.${section}, "a"`,
    `.balign ${alignment}`,
    `.global ${name}`,
    `.type ${name}, %object`,
    `${name}: ${content}`,
    `.size ${name}, . - ${name}`,
  ];
}

/** The models that the image holds, by their symbols. */
function embeddedModels({ layout, models, apiModels }: FirmwarePlan): [string, Buffer][] {
  if (layout.model?.kind !== "embedded") return [];
  if (apiModels.length === 0) return models.map(({ bytes }) => ["et_cm33_model", bytes]);
  return apiModels.map(({ place, model }) => [embeddedSymbol(place), model.bytes]);
}

/** Holds the models' digests too, so it changes whenever one of them does. */
function imageSource(descriptor: Descriptor, embedded: readonly string[]): string {
  const json = Buffer.from(JSON.stringify(descriptor));
  const { models } = descriptor;
  const called = models ? [...Object.values(MODEL_API), ...models.map(({ name }) => `${name}_model`)] : [];
  return [
    '.file "image.S"',
    ...object("et_cm33_build_id", "et_cm33_build_id", 1, `.asciz "${BUILD_ID_PLACEHOLDER}"`),
    ...embedded.flatMap((symbol) => object(symbol, "et_cm33_model", 16, `.incbin "${symbol}.pte"`)),
    // "R" keeps it in a project that uses nothing else of this file.
    `.section ${DESCRIPTOR_SECTION}, "R"`,
    // The linker keeps these for the host, whether or not the user's code calls them.
    ...called.map((symbol) => `.reloc ., BFD_RELOC_NONE, ${symbol}`),
    `.byte ${json.join(",")}`,
    "",
  ].join("\n");
}

export function imageFiles(plan: FirmwarePlan, descriptor: Descriptor): GeneratedFiles {
  const embedded = embeddedModels(plan);
  return {
    ...Object.fromEntries(embedded.map(([symbol, bytes]) => [`${symbol}.pte`, bytes])),
    "config.h": configHeader(descriptor, plan.heapBytes),
    "image.S": imageSource(
      descriptor,
      embedded.map(([symbol]) => symbol),
    ),
    ...modelApiFiles(plan.apiModels),
  };
}

/** Leaves nothing else there: the header of a model that has gone must not be found. */
export function writeGenerated(folder: string, files: GeneratedFiles): void {
  for (const [name, content] of Object.entries(files)) writeFileIfChanged(path.join(folder, name), content);
  for (const entry of fs.readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const file = path.join(entry.parentPath, entry.name);
    if (entry.isFile() && !Object.hasOwn(files, forwardSlashes(path.relative(folder, file)))) remove(file);
  }
}

/** Bracket arguments keep every character of a path as it is. */
export function cmakeVariables(variables: Record<string, string | readonly string[] | undefined>): string {
  return Object.entries(variables)
    .map(
      ([name, value = []]) =>
        `set(${[name, ...[value].flat().map((item) => `[==[${item}]==]`)].join(" ")})\n`,
    )
    .join("");
}
