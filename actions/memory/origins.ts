import type { LinkerMap } from "../formats/map/linker-map.ts";
import { openingBracket } from "../formats/map/references.ts";
import { baseName } from "./items.ts";
import { clip } from "./usage.ts";

/** Where an input section came from, in names that do not change with the build folder. */
export interface Origin {
  library: string;
  object: string;
  /** The whole path, with "/". For grouping only: it never enters a report. */
  path: string;
  /** Whether it is part of et-cm33's own runner. */
  isRunner?: boolean;
}

export const LTO_OBJECT = "(LTO)";
const RUNNER_PATH = /firmware\.dir\/(core|model|program|generated|et-cm33)\//;

/** Whether this is the temporary object that link-time optimisation made. */
export function isLtoFile(file: string): boolean {
  return /\.ltrans\d*\.(ltrans\.)?o$|^lto\.tmp$|\.lto\.|^lto-llvm-|^ld-temp\.o$/.test(baseName(file));
}

function stableObjectName(name: string): string {
  if (isLtoFile(name)) return LTO_OBJECT;
  // gcc names an object this way when one command compiles and links.
  if (/^cc[A-Za-z\d]{6}\.o$/.test(name) && /[A-Z\d]/.test(name)) return "(temporary object)";
  return name.endsWith(".rcgu.o") ? `${name.split(/[-.]/, 1).join("")}.o` : name;
}

function splitOrigin(file: string): Origin {
  const path = clip(file === "linker stubs" ? "" : file).replaceAll("\\", "/");
  const bracket = openingBracket(path);
  if (bracket <= 0) return { library: "", object: stableObjectName(baseName(path)), path };
  return {
    library: baseName(path.slice(0, bracket)).replace(/-[\da-f]{16}(?=\.rlib$)/, ""),
    object: stableObjectName(baseName(path.slice(bracket + 1, -1))),
    path,
  };
}

/** Gives objects that share a file name as much of their path as tells them apart. */
function tellApart(namesakes: Origin[]): void {
  for (let depth = 2; depth <= 8; depth++) {
    const tails = namesakes.map(({ path }) => path.split("/").slice(-depth).join("/"));
    if (new Set(tails).size < tails.length && depth < 8) continue;
    namesakes.forEach((origin, index) => (origin.object = tails[index] ?? origin.object));
    return;
  }
}

export type OriginOf = (file: string) => Origin;

export function findOrigins(map: LinkerMap): OriginOf {
  const origins = new Map<string, Origin>();
  const originOf: OriginOf = (file) => {
    let origin = origins.get(file);
    if (!origin) origins.set(file, (origin = splitOrigin(file)));
    return origin;
  };
  for (const { inputs } of map.sections) for (const { file, size } of inputs) if (size > 0) originOf(file);
  if (map.sections.some(({ inputs }) => inputs.some(({ name }) => name.includes("et_cm33"))))
    for (const origin of origins.values()) origin.isRunner = RUNNER_PATH.test(origin.path);

  const byName = new Map<string, Origin[]>();
  for (const origin of origins.values()) {
    if (origin.library || !origin.object || origin.object !== baseName(origin.path)) continue;
    if (!byName.get(origin.object)?.push(origin)) byName.set(origin.object, [origin]);
  }
  for (const namesakes of byName.values()) if (namesakes.length > 1) tellApart(namesakes);
  return originOf;
}
