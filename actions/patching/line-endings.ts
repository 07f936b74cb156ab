/** Patches work on LF text. Latin-1 carries every other byte through unchanged. */
export function withLf(content: Buffer): Buffer {
  if (content.includes(0)) return content;
  return Buffer.from(content.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
}

/** Gives the lines that `original` had their own endings back, and new lines its usual one. */
export function withEndingsOf(original: Buffer, edited: Buffer): Buffer {
  if (original.includes(0) || edited.includes(0) || !original.includes("\r\n")) return edited;
  const lines = [...original.toString("latin1").matchAll(/([^\n]*?)(\r?\n)/g)];
  const endings = new Map<string, string[]>();
  for (const [, line = "", ending = ""] of lines.toReversed()) {
    if (endings.has(line)) endings.get(line)?.push(ending);
    else endings.set(line, [ending]);
  }
  const usual = lines.filter(([, , ending]) => ending === "\r\n").length * 2 > lines.length ? "\r\n" : "\n";
  const restored = edited
    .toString("latin1")
    .split("\n")
    .map((line, index, all) =>
      index === all.length - 1 ? line : line + (endings.get(line)?.pop() ?? usual),
    );
  return Buffer.from(restored.join(""), "latin1");
}
