import path from "node:path";
import { remove } from "../host/files.ts";
import { outputFolder } from "../settings/output-folder.ts";

type Place = Parameters<typeof outputFolder>[0];

/** Where a pipeline keeps a baseline that it is about to replace. It outlives a killed run. */
export function keptBaselineFolder(place: Place): string {
  return path.join(outputFolder(place), ".et-cm33-baseline");
}

/** Every step that writes a newer map or report calls this, or the killed run's copy would win later. */
export function forgetKeptBaseline(place: Place): void {
  remove(keptBaselineFolder(place));
}
