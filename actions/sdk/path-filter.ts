import picomatch from "picomatch";

/** The licences travel with whatever is fetched. */
const LICENCE = /^(LICEN[CS]E|COPYING|LA_OPT_|SCR\.txt$)[^/]*$/i;

export function isLicenceFile(nameInProject: string): boolean {
  return LICENCE.test(nameInProject);
}

/** Whether a path is one of the patterns, or lies below one. */
export function matcherOf(patterns: readonly string[]): (name: string) => boolean {
  if (patterns.length === 0) return () => false;
  // One expression for all: a repository has 100,000 paths. A fast path would anchor its end twice.
  const sources = patterns.map((pattern) =>
    picomatch.makeRe(pattern, { dot: true, fastpaths: false }).source.replace(/\$$/, ""),
  );
  const expression = new RegExp(`(?:${sources.join("|")})(?:/|$)`);
  return (name) => expression.test(name);
}

/** Whether a path is left out: it matches a pattern, and none that starts with "!". */
export function exclusionOf(patterns: readonly string[]): (name: string) => boolean {
  const isListed = matcherOf(patterns.filter((pattern) => !pattern.startsWith("!")));
  const isSpared = matcherOf(patterns.filter((pattern) => pattern.startsWith("!")).map((p) => p.slice(1)));
  return (name) => isListed(name) && !isSpared(name);
}

/** The folders of a glob that come before its first wildcard. */
export function fixedPartOf(pattern: string): string {
  return picomatch.scan(pattern).base;
}
