// The files that firmware/runner/CMakeLists.txt expects from the host.
import { type Descriptor, DESCRIPTOR_SECTION, fixedAreas } from "../formats/descriptor.ts";
import { formatAddress } from "../formats/units.ts";

/** As long as a build id. It stands in the ELF until the ELF's digest is known. */
export const BUILD_ID_PLACEHOLDER = "@ET_CM33_BUILD@_";

export function configHeader({ board, layout }: Descriptor, heapBytes: number): string {
  const macros = {
    BOARD: JSON.stringify(board),
    MODEL_BYTES: layout.model?.size ?? 0,
    METHOD_BYTES: layout.method?.size ?? 0,
    PLANNED_BYTES: layout.planned?.size ?? 0,
    PLANNED_ABOVE: layout.planned?.above ?? 0,
    SCRATCH_BYTES: layout.scratch?.size ?? 0,
    MAILBOX_BYTES: layout.mailbox?.size ?? 0,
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

function object(name: string, alignment: number, content: string): string[] {
  return [
    `.section .rodata.${name}, "a"`,
    `.balign ${alignment}`,
    `.global ${name}`,
    `.type ${name}, %object`,
    `${name}: ${content}`,
    `.size ${name}, . - ${name}`,
  ];
}

/** Holds the model's digest too, so it changes whenever model.pte does. */
export function imageSource(descriptor: Descriptor): string {
  const json = Buffer.from(JSON.stringify(descriptor));
  return [
    '.file "image.S"',
    ...object("et_cm33_build_id", 1, `.asciz "${BUILD_ID_PLACEHOLDER}"`),
    ...(descriptor.layout.model?.kind === "embedded"
      ? object("et_cm33_model", 16, '.incbin "model.pte"')
      : []),
    `.section ${DESCRIPTOR_SECTION}, ""`,
    `.byte ${json.join(",")}`,
    "",
  ].join("\n");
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
