import path from "node:path";
import type { Board } from "../boards/boards.ts";
import { writeModelHeader } from "../formats/model-header.ts";
import { writeFileIfChanged } from "../host/files.ts";
import type { Model } from "./load.ts";
import { exportTarget } from "./target.ts";

/** Writes `model_pte.h` into `folder`, placed as the board's examples expect, and returns its path. */
export function writeHeader(model: Model, board: Board, folder: string): string {
  const file = path.join(folder, "model_pte.h");
  writeFileIfChanged(file, writeModelHeader(model.bytes, exportTarget(board).header));
  return file;
}
