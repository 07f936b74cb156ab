// Makes up a linker script and a program for it, from the things that real scripts do.

export interface Plan {
  script: string;
  sources: string[];
  regions: { name: string; origin: number; length: number }[];
  /** The region that the script gives each output section, and its load image. */
  homes: Map<string, { region: string; loadRegion?: string }>;
  /** Whether load images are placed with AT(address), which ld's table leaves out. */
  placesByAddress: boolean;
}

export function seeded(seed: number) {
  let state = seed * 2654435761 + 1;
  return (below: number) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * below);
  };
}

/** `shrunk` gives some regions another length, to make a link overflow. */
export function planLink(seed: number, linker: "ld" | "lld", shrunk: Record<string, number> = {}): Plan {
  const below = seeded(seed);
  const maybe = (percent = 50) => below(100) < percent;
  const oneOf = <Item>(...items: Item[]) => items[below(items.length)]!;

  const flash = {
    name: oneOf("FLASH", "m_text", "a_region_with_a_very_long_name"),
    origin: oneOf(0, 0x8000000, 0x0ffe0478),
    length: 0x40000,
  };
  const ram = { name: "RAM", origin: 0x20000000, length: 0x20000 };
  const fast = { name: "ITCM", origin: flash.origin === 0 ? 0x30000000 : 0, length: 0x8000 };
  const spare = { name: "SPARE", origin: 0x60000000, length: oneOf(0, 0x1000) };
  const regions = [flash, ram, fast, spare].map((region) => ({
    ...region,
    length: shrunk[region.name] ?? region.length,
  }));
  const placesByAddress = maybe();

  const sources = Array.from({ length: 1 + below(2) }, () => [".syntax unified"]);
  let symbols = 0;
  const emit = (input: string, flags: string, type = "progbits") => {
    for (let count = 1 + below(3); count > 0; count--) {
      const [symbol, size] = [
        `${oneOf("s", "a_rather_long_symbol_name_")}${symbols++}`,
        1 + below(oneOf(8, 300, 3000)),
      ];
      oneOf(...sources).push(
        `.section ${input.startsWith(".") && maybe() ? `${input}.${symbol}` : input},"${flags}",%${type}`,
        `.balign ${oneOf(1, 2, 4, 4, 8, 32)}`,
        maybe() ? `.global ${symbol}` : "",
        `.type ${symbol},%object\n${symbol}: .space ${size},${type === "nobits" ? 0 : 7}\n.size ${symbol},${size}`,
      );
    }
    return `*(${input} ${input}.*)`;
  };

  const lines: string[] = [];
  const homes: Plan["homes"] = new Map();
  const place = (name: string, body: string, region: string, type = "") => {
    homes.set(name, { region });
    lines.push(`${name} ${type} : { ${body} } > ${region}`);
  };
  let imageEnd = "image_start";
  const placeCopied = (name: string, body: string, region: string) => {
    homes.set(name, { region, loadRegion: flash.name });
    if (placesByAddress) lines.push(`${name} : AT(${imageEnd}) { ${body} } > ${region}`);
    else lines.push(`${name} : { ${body} } > ${region} AT> ${flash.name}`);
    imageEnd = `LOADADDR(${name}) + SIZEOF(${name})`;
  };
  const tail = () => oneOf("", ". = ALIGN(4);", ". = ALIGN(64);");

  place(oneOf(".isr_vector", "rom_start"), `LONG(1) SHORT(2) . += ${4 * (2 + below(60))};`, flash.name);
  place(oneOf(".text", "text", ".a_section_with_a_long_name"), emit(".text", "ax") + tail(), flash.name);
  if (maybe()) {
    for (const source of sources) {
      for (const word of ["one", "two", "three"].filter(() => maybe(70)))
        source.push(
          `.section .rodata.${word}.str1.1,"aMS",%progbits,1`,
          `.asciz "${oneOf("shared", "also shared", word)}"`,
        );
    }
    place(".rodata", emit(".rodata", "a") + tail(), flash.name);
  }
  if (maybe(30)) place(".empty", "KEEP(*(.nothing))", oneOf(flash.name, ram.name));
  place(".image", ". = ALIGN(32); LONG(0) image_start = .;", flash.name);

  if (maybe())
    placeCopied(oneOf(".itcm", ".fast_code"), emit(oneOf(".ramfunc", "fast_code"), "ax"), fast.name);
  placeCopied(oneOf(".data", "datas"), emit(".data", "aw") + tail(), ram.name);
  if (maybe(30)) placeCopied(".custom", emit("custom_data", "aw"), ram.name);
  if (maybe(25)) {
    placeCopied(".tdata", emit(".tdata", "awT"), ram.name);
    place(".tbss", emit(".tbss", "awT", "nobits"), ram.name);
  }
  if (maybe(30)) oneOf(...sources).push(`.comm common_${symbols++},${1 + below(500)},4`);
  place(
    oneOf(".bss", "bss"),
    `${emit(".bss", "aw", "nobits")} *(COMMON) ${tail()}`,
    ram.name,
    oneOf("", "(NOLOAD)"),
  );
  if (maybe(40))
    place(
      oneOf(".noinit", ".dma"),
      emit(oneOf(".noinit", "dma_buffers"), "aw", "nobits"),
      ram.name,
      "(NOLOAD)",
    );
  if (maybe()) {
    const type = oneOf(
      "(NOLOAD)",
      linker === "ld" ? "" : "(NOLOAD)",
      linker === "ld" ? "(COPY)" : "(NOLOAD)",
    );
    place(".heap", `. += ${8 * (1 + below(300))};`, ram.name, type);
    place(oneOf(".stack", ".stack_dummy"), `. += ${8 * (1 + below(300))};`, ram.name, type);
  }
  if (maybe(30)) place(".top", "top = .;", ram.name, "0x2001F000 (NOLOAD)");
  if (maybe(25) && linker === "ld") {
    const [first, second] = [emit(".text_a", "ax"), emit(".text_b", "ax")];
    const at = placesByAddress ? `AT(${imageEnd})` : "";
    lines.push(
      `OVERLAY : ${at} { .overlay_a { ${first} } .overlay_b { ${second} } } > ITCM ${at ? "" : `AT> ${flash.name}`}`,
    );
    for (const name of [".overlay_a", ".overlay_b"])
      homes.set(name, { region: fast.name, loadRegion: flash.name });
  }
  if (maybe(30)) lines.push(`.formats 0 (INFO) : { ${emit("formats", "")} }`);
  if (maybe()) emit(".debug_info", "");
  if (maybe()) lines.unshift(`/DISCARD/ : { ${emit(".unwanted", "a")} }`);

  const memory = regions.map(
    ({ name, origin, length }) => `${name} : ORIGIN = 0x${origin.toString(16)}, LENGTH = ${length}`,
  );
  return {
    script: `MEMORY {\n${memory.join("\n")}\n}\nSECTIONS {\n${lines.join("\n")}\n}\n`,
    sources: sources.map((source) => source.join("\n")),
    regions,
    homes,
    placesByAddress,
  };
}
