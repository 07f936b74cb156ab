import { ScriptTokens } from "./script-tokens.ts";

/** What a linker script says of an output section, and its map does not. */
export interface SectionRule {
  /** `> REGION` and `AT> REGION`. */
  region?: string;
  loadRegion?: string;
  /** NOLOAD takes memory and stores nothing. COPY, INFO and DSECT take none. */
  type?: "noload" | "unallocated";
}

const TYPES: Record<string, SectionRule["type"]> = {
  NOLOAD: "noload",
  COPY: "unallocated",
  INFO: "unallocated",
  DSECT: "unallocated",
};
const COMMAND = /^(ASSERT|ENTRY|PROVIDE|PROVIDE_HIDDEN|HIDDEN)$/;

function readTrailer(tokens: ScriptTokens): SectionRule {
  const region = tokens.take(">") ? tokens.name() : undefined;
  const loadRegion = tokens.take("AT") && tokens.take(">") ? tokens.name() : undefined;
  while (tokens.take(":")) tokens.next();
  if (tokens.take("=")) tokens.expression({ symbol: () => 0, property: () => 0 });
  return { region, loadRegion };
}

function overlayMembers(tokens: ScriptTokens): string[] {
  const names: string[] = [];
  while (!tokens.isDone() && !tokens.take("}")) {
    names.push(tokens.name());
    tokens.until("{");
    tokens.until("}");
    readTrailer(tokens);
    tokens.take(",");
  }
  return names;
}

/** One statement of a SECTIONS command, and the output sections that it describes. */
function readStatement(tokens: ScriptTokens): [string, SectionRule][] {
  if (tokens.take(";") || tokens.take(",")) return [];
  const isAssignment = [tokens.peek(1), tokens.peek(2)].includes("=");
  const name = isAssignment ? "" : tokens.name();
  if (isAssignment) tokens.until(";");
  else if (name === "INCLUDE")
    do tokens.name();
    while (tokens.take("/"));
  else if (COMMAND.test(name) && tokens.take("(")) tokens.until(")");
  else {
    const keyword = tokens.until("{").find((token) => Object.hasOwn(TYPES, token));
    const names = name === "OVERLAY" ? overlayMembers(tokens) : [name];
    if (name !== "OVERLAY") tokens.until("}");
    const rule = { ...readTrailer(tokens), type: TYPES[keyword ?? ""] };
    return names.map((each) => [each, rule]);
  }
  return [];
}

/** By section name. It refuses nothing: what it cannot read, or what is described twice, has no rule. */
export function readSectionRules(source: string): Map<string, SectionRule> {
  const tokens = new ScriptTokens(source);
  const aliases = new Map<string, string>();
  const rules = new Map<string, SectionRule>();
  while (!tokens.isDone()) {
    const token = tokens.next();
    if (token === "REGION_ALIAS" && tokens.take("(")) {
      const alias = tokens.name();
      if (tokens.take(",")) aliases.set(alias, tokens.name());
    } else if (token === "SECTIONS" && tokens.take("{")) {
      while (!tokens.isDone() && !tokens.take("}"))
        for (const [name, rule] of readStatement(tokens)) rules.set(name, rules.has(name) ? {} : rule);
    }
  }
  const resolve = (name: string | undefined): string | undefined => aliases.get(name ?? "") ?? name;
  return new Map(
    [...rules].map(([name, { region, loadRegion, type }]) => [
      name,
      { region: resolve(region), loadRegion: resolve(loadRegion), type },
    ]),
  );
}
