import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { writeModelHeader } from "../formats/model-header.ts";
import { writeFileIfChanged } from "../host/files.ts";
import type { Model } from "./load.ts";
import { exportTarget } from "./target.ts";

export const HEADER_NAME = "model_pte.h";

/** The model as a C array, placed as the board's examples expect. */
export function headerOf(model: Model, board: Board): string {
  return writeModelHeader(model.bytes, exportTarget(board).header);
}

/** Writes the header into a folder of our own, and returns its path. */
export function writeHeader(model: Model, board: Board, folder: string): string {
  const file = path.join(folder, HEADER_NAME);
  writeFileIfChanged(file, headerOf(model, board));
  return file;
}
