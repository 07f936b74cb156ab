import { demangle } from "../formats/demangle/demangle.ts";
import type { Elf, ElfSymbol } from "../formats/elf.ts";
import type { InputSection, MapSymbol, OutputSection } from "../formats/map/linker-map.ts";
import { clip } from "./usage.ts";

/** A run of bytes with one owner. The pieces of a section cover it exactly. */
export interface Piece {
  address: number;
  size: number;
  /** Absent for fill. */
  input: InputSection | undefined;
  /** A symbol, or in brackets what stands in for one. */
  symbol: string;
}

/** What compilers add to a name, and number differently in each build. */
const CLONE_SUFFIX = /(\.(lto_priv|constprop|isra|part|cold|localalias|llvm|__uniq|\d+)(?=\.|$))+$/;
const MERGED_INPUT = /\.(str\d+\.\d+|cst\d+)$/;
const VENEER_INPUT = /\.__stub$|^\.text\.thunk$/;
const NAMED_INPUT =
  /^\.(?:text(?:\.(?:startup|unlikely|hot|exit))?|s?rodata|[st]?data(?:\.rel)?(?:\.ro)?(?:\.local)?|[st]?bss|time_critical|gnu\.linkonce\.\w+)(?:\.(.+))?$/;

export function readableName(linkerName: string): string {
  const name = clip(linkerName);
  const plain = name.includes(" [clone ") ? name.slice(0, name.indexOf(" [clone ")) : name;
  const stable = plain.includes(".")
    ? plain.slice(0, -200) + plain.slice(-200).replace(CLONE_SUFFIX, "")
    : plain;
  // Rust ends each name with a hash.
  return clip(demangle(stable || name)).replace(/::h[\da-f]{16}$/, "");
}

/** The symbol in a name such as `.text.main`, which -ffunction-sections gives even to statics. */
function symbolInName({ name }: InputSection): string | undefined {
  const symbol = MERGED_INPUT.test(name) || VENEER_INPUT.test(name) ? undefined : NAMED_INPUT.exec(name)?.[1];
  return symbol && /^[a-z_]/i.test(symbol) ? symbol : undefined;
}

function standIn({ kind, name }: InputSection): string {
  if (kind === "data") return "(linker script data)";
  if (MERGED_INPUT.test(name)) return name.includes(".cst") ? "(constants)" : "(strings)";
  if (/^\.(ARM\.ex(idx|tab)|eh_frame|gcc_except_table)/.test(name)) return "(exception tables)";
  if (VENEER_INPUT.test(name)) return "(veneers)";
  return `(${clip(name, 200).replace(/\.\.L.*/, "")})`;
}

/** Of several names for one address: the section's own, then a sized one, a strong one, the shortest. */
function chooseAlias(aliases: (MapSymbol | ElfSymbol)[], ownName: string | undefined): MapSymbol | undefined {
  const rank = (symbol: MapSymbol | ElfSymbol): number =>
    symbol.name === ownName
      ? -1
      : symbol.name.length +
        ("binding" in symbol && symbol.binding === "weak" ? 1000 : 0) +
        (symbol.size ? 0 : 2000);
  return aliases.sort((a, b) => rank(a) - rank(b) || (a.name < b.name ? -1 : 1))[0];
}

/** ld has demangled the global names already, which saves doing it again for the ELF's. */
function printedName({ name, address }: MapSymbol, { symbols }: InputSection): string {
  const printed = symbols[0];
  // A constructor is listed twice.
  const isSole = printed?.address === address && printed.name === symbols.at(-1)?.name;
  return isSole && name.startsWith("_Z") ? printed.name : name;
}

/** Gaps this small between symbols are alignment, and stay with the symbol before them. */
const SLACK = 3;

function splitBySymbols(whole: Piece, input: InputSection, symbols: MapSymbol[], pieces: Piece[]): void {
  const end = whole.address + whole.size;
  const ownName = symbolInName(input);
  let at = whole.address;
  const add = (until: number, symbol: string | undefined): void => {
    if (until > at)
      pieces.push({
        address: at,
        size: until - at,
        input,
        symbol: symbol === undefined ? standIn(input) : readableName(symbol),
      });
    at = Math.max(at, until);
  };
  for (let first = 0, next = 0; first < symbols.length; first = next) {
    const address = symbols[first]?.address ?? at;
    while (symbols[next]?.address === address) next++;
    const symbol = next === first + 1 ? symbols[first] : chooseAlias(symbols.slice(first, next), ownName);
    // A label inside a symbol of known size is part of it.
    if (!symbol || address < at) continue;
    add(address, ownName);
    const following = symbols[next]?.address ?? end;
    const stated = Math.min(address + symbol.size, end);
    add(
      symbol.size === 0 || (following >= stated && following - stated <= SLACK) ? following : stated,
      printedName(symbol, input),
    );
  }
  add(end, ownName);
}

/**
 * From binutils 2.41 the first section of merged strings is printed with the size of them all, and the
 * others with no bytes of their own. This hands each its share, as far as the whole goes.
 */
function shareMerged(spans: Piece[]): void {
  const pools = new Map<string, Piece>();
  for (const span of spans) {
    const kind = span.input && MERGED_INPUT.exec(span.input.name)?.[1];
    if (!kind || !span.input) continue;
    const own = span.input.originalSize ?? span.input.size;
    const pool = pools.get(kind);
    if (span.size > own) {
      pools.set(kind, span);
    } else if (span.size === 0 && pool?.input) {
      span.size = Math.min(own, pool.size - (pool.input.originalSize ?? 0));
      pool.size -= span.size;
      span.address = pool.address + pool.size;
    }
  }
}

/** Each input's real extent. Where printed sizes overlap, the next input's address is the truth. */
function findSpans(section: OutputSection): Piece[] {
  const end = section.address + section.size;
  const inputs = section.inputs
    .filter(
      ({ address, size, originalSize }) =>
        (size > 0 || originalSize) && address >= section.address && address <= end,
    )
    .sort((a, b) => a.address - b.address);
  const spans: Piece[] = [];
  let limit = end;
  for (const input of inputs.reverse()) {
    const size = Math.min(input.size, limit - input.address);
    if (input.kind !== "fill") spans.push({ address: input.address, size, input, symbol: "" });
    if (input.size > 0) limit = input.address;
  }
  shareMerged(spans.reverse());
  return spans.filter(({ size }) => size > 0).sort((a, b) => a.address - b.address);
}

/** Returns a function that cuts a section into pieces, by the ELF's symbols where it has them. */
export function pieceCutter(elf: Elf | undefined): (section: OutputSection) => Piece[] {
  const bySection = new Map<string, ElfSymbol[]>();
  for (const symbol of elf?.symbols ?? []) {
    if (
      !symbol.section?.allocated ||
      symbol.section.threadLocal ||
      (symbol.size === 0 && symbol.kind !== "function")
    )
      continue;
    if (!bySection.get(symbol.section.name)?.push(symbol)) bySection.set(symbol.section.name, [symbol]);
  }
  return (section) => {
    const fromElf = bySection.get(section.name)?.sort((a, b) => a.address - b.address) ?? [];
    const pieces: Piece[] = [];
    let at = section.address;
    let next = 0;
    const fillTo = (address: number): void => {
      if (address > at) pieces.push({ address: at, size: address - at, input: undefined, symbol: "" });
    };
    for (const span of findSpans(section)) {
      if (!span.input) continue;
      fillTo(span.address);
      at = span.address + span.size;
      while ((fromElf[next]?.address ?? Infinity) < span.address) next++;
      const first = next;
      while ((fromElf[next]?.address ?? Infinity) < at) next++;
      const symbols =
        next > first
          ? fromElf.slice(first, next)
          : span.input.symbols
              .filter(({ address }) => address >= span.address && address < at)
              .sort((a, b) => a.address - b.address);
      splitBySymbols(span, span.input, symbols, pieces);
    }
    fillTo(section.address + section.size);
    return pieces;
  };
}
