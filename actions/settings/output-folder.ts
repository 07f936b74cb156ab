import path from "node:path";
import type { Board } from "../boards/boards.ts";

/** Where a step writes its results. Steps share the folder, so each touches only its own names. */
export function outputFolder({ outputDir, board }: { outputDir?: string; board?: Board }): string {
  return outputDir ?? path.resolve("build", board?.id ?? "");
}
