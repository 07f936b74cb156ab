// Makes up a link that only just fits or only just does not, in one of the ways that scripts run out of room.
import { seeded } from "./random-link.ts";

export const WAYS = [
  "alignment",
  "fixed address",
  "next region",
  "stack",
  "load image",
  "assertion",
] as const;

export function planTightLink(seed: number, way: (typeof WAYS)[number]) {
  const below = seeded(seed * 31 + WAYS.indexOf(way));
  const oneOf = <Item>(...items: Item[]) => items[below(items.length)]!;
  const near = (size: number) => size + oneOf(-4096, -64, -4, 0, 0, 4, 64);
  const [flash, ram] = [0x10000, 0x8000];
  const regions = [
    { name: "FLASH", origin: 0x8000000, length: flash },
    { name: "RAM", origin: 0x20000000, length: ram },
    { name: "RAM2", origin: oneOf(0x20008000, 0x20008000, 0x30000000), length: ram },
    ...(below(3) === 0 ? [{ name: "FLASH2", origin: 0x8010000, length: flash }] : []),
  ];
  const size = { text: 1000, model: 100, data: 100, bss: 1000, far: 16 };
  let [alignment, inBss, last, outside] = [4, "", "", ""];
  let far = `.far (NOLOAD) : { *(.far) } > RAM2`;

  if (way === "alignment") {
    alignment = oneOf(256, 4096, 8192, 32768);
    size.text = flash - oneOf(4, alignment - 4, alignment, alignment + 4);
  } else if (way === "fixed address") {
    const address = 0x20000000 + [ram - 16, ram - 12, ram, ram + 4096, 0x100000, -4096][seed % 6]!;
    // At the very start of another region, a map shows the same as for a section of that region.
    if (address === regions[2]!.origin) regions[2]!.origin = 0x30000000;
    far = `.far ${address} (NOLOAD) : { *(.far) } > RAM`;
  } else if (way === "next region") {
    size[oneOf("data", "data", "text")] = near(ram);
    size.bss = oneOf(4, 4000);
    far = `.far (NOLOAD) : { *(.far) } > ${oneOf("RAM", "RAM2")}`;
    if (size.text > 1000) size.text += flash - ram - size.model;
  } else if (way === "stack") {
    const below = oneOf("bss", "heap");
    const heap = below === "heap" ? near(ram - 8192 - size.data - size.bss) : 0;
    if (below === "bss") size.bss = near(ram - 8192 - size.data);
    last = `${heap ? `.heap (NOLOAD) : { . += ${heap}; } > RAM` : ""}
      ${oneOf(".stack", ".retained")} ORIGIN(RAM) + LENGTH(RAM) - 8K (NOLOAD) : { . += 8K; } ${oneOf("", "> RAM")}`;
  } else if (way === "load image") {
    size.data = 5000;
    size.text = near(flash - 1024 - size.model - size.data);
    last = `.settings ORIGIN(FLASH) + LENGTH(FLASH) - 1K : { *(.settings) } > FLASH`;
  } else {
    size.bss = near(ram - 2048 - size.data);
    const room = "ORIGIN(RAM) + LENGTH(RAM)";
    const place = oneOf("inside", "after", "outside", "assigned");
    const assertion = `ASSERT(${oneOf("limit >= bss_end", "limit - bss_end < 1M", `ADDR(.bss) + SIZEOF(.bss) + stack_size <= ${room}`)}, "no room, for the stack")`;
    last = `limit = ${room} - stack_size; ${place === "after" ? `.debug_info 0 : { *(.debug_info) } ${assertion}` : ""}`;
    if (place === "inside") inBss = `ASSERT(ABSOLUTE(.) + stack_size <= ${room}, "no room, for the stack");`;
    if (place === "outside") outside = assertion;
    if (place === "assigned")
      outside = `checked = ASSERT(${room} - stack_size >= ADDR(.bss) + SIZEOF(.bss), "no room");`;
  }

  const section = (name: string, flags: string, bytes: number, align = 4) =>
    `.section ${name},${flags}\n.balign ${align}\n.space ${bytes}`;
  return {
    regions,
    script: `MEMORY { ${regions.map(({ name, origin, length }) => `${name} (${name.startsWith("RAM") ? "rw" : "rx"}) : ORIGIN = ${origin}, LENGTH = ${length}`).join("\n")} }
      stack_size = DEFINED(wanted_stack) ? wanted_stack : 2K;
      SECTIONS {
        .text : { *(.text) } > FLASH
        .model : { *(.model) } > FLASH
        .data : { *(.data) } > RAM AT> FLASH
        .bss : { *(.bss) bss_end = .; ${inBss} } > RAM ${oneOf("", "", "AT> FLASH")}
        ${far}
        ${last}
      }
      ${outside}`,
    source: [
      section(".text", '"ax"', size.text),
      section(".model", '"a"', size.model, alignment),
      section(".data", '"aw"', size.data),
      section(".bss", '"aw",%nobits', size.bss),
      section(".far", '"aw",%nobits', size.far),
      section(".debug_info", '""', 8),
      way === "load image" ? section(".settings", '"a"', 64) : "",
    ].join("\n"),
  };
}
