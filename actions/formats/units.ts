import { UserError } from "./errors.ts";

const SIZE =
  /^(0x[\da-f_]+?|\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)?)\s*(?:([kmg])(?:i?b)?|(?<!0x[\da-f_]*)b|\sb|bytes?)?$/i;

/** Bytes from `4096`, `0x1E000`, `120 kB` or `1.5MiB`. K, KB and KiB all mean 1,024, as in ld. */
export function parseSize(text: string): number {
  const [, digits, prefix] = (text.length < 64 ? SIZE.exec(text.trim()) : null) ?? [];
  const scale = prefix === undefined ? 1 : 1024 ** ("kmg".indexOf(prefix.toLowerCase()) + 1);
  const bytes = Number(digits?.replace(/[_,]/g, "")) * scale;
  // "1,500K" and "64.000" mean different things in different countries.
  const ambiguous = digits?.includes(prefix === undefined ? "." : ",");
  if (ambiguous || !Number.isSafeInteger(Math.floor(bytes))) {
    throw new UserError(`"${text}" is not a size. Write it as 4096, 0x1000, 4KiB or 1.5MiB.`);
  }
  return Math.floor(bytes);
}

/** Seconds from `90`, `90s`, `500ms`, `2 min` or `1h`. */
export function parseSeconds(text: string): number {
  const [, digits, unit = "s"] =
    /^(\d+(?:\.\d+)?)\s*(ms|s|m|h|d)?(?:ec|in|econds?|inutes?|ours?|ays?)?$/i.exec(text.trim()) ?? [];
  const scale = { ms: 0.001, s: 1, m: 60, h: 3600, d: 86_400 }[unit.toLowerCase()];
  if (digits === undefined || scale === undefined) {
    throw new UserError(`"${text}" is not a duration. Write seconds (90), or add a unit (500ms, 2m).`);
  }
  return Number(digits) * scale;
}

export function roundUp(bytes: number, unit: number): number {
  return Math.ceil(bytes / unit) * unit;
}

/** `12,345`. Intl would do the same, but takes tens of milliseconds to load. */
export function groupDigits(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** The exact figure: `12,345 B`. */
export function formatBytes(bytes: number): string {
  return `${groupDigits(bytes)} B`;
}

export function formatGrowth(bytes: number): string {
  return `${bytes > 0 ? "+" : bytes < 0 ? "-" : ""}${formatBytes(Math.abs(bytes))}`;
}

/** A rounded figure for progress lines: `12.1 KiB`. */
export function formatRoundedBytes(bytes: number): string {
  if (bytes < 1024) return formatBytes(bytes);
  return bytes < 1024 ** 2 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
}

export function formatAddress(address: number): string {
  return `0x${address.toString(16).toUpperCase().padStart(8, "0")}`;
}

/** Orders dotted versions by their numbers: negative when `a` is older. */
export function compareVersions(a: string, b: string): number {
  const [left = [], right = []] = [a, b].map((version) => version.match(/\d+/g)?.map(Number) ?? []);
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const difference = (left[index] ?? 0) - (right[index] ?? 0);
    if (difference !== 0) return difference;
  }
  return 0;
}

export function formatMilliseconds(seconds: number): string {
  return `${Number((seconds * 1000).toPrecision(6))} ms`;
}

/** Such as "97.5% (351 of 360)". It is rounded down, so that a miss never reads as the limit. */
export function describeShare(part: number, samples: number): string {
  return `${Math.floor((1000 * part) / samples) / 10}% (${groupDigits(part)} of ${groupDigits(samples)})`;
}
