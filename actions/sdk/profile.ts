import * as z from "zod";
import { type Board, readBoardFile } from "../boards/boards.ts";

/** A board's sdk.json. Paths and globs are relative to mcuxsdk/. */
const profileSchema = z.strictObject({
  /** The board's name in the SDK. */
  board: z.string(),
  version: z.string(),
  /** The first release that will do, and what earlier ones lack. */
  oldest: z.strictObject({ version: z.string(), reason: z.string() }).optional(),
  /** What SdkRootDirPath names in the board's published guide. */
  rootVariable: z.enum(["parent", "mcuxsdk"]),
  projects: z.array(z.string()),
  /** Single files or folders of other projects. */
  paths: z.array(z.string()).default([]),
  /** Belongs to other boards and devices, so it is never fetched. "!" takes a path back. */
  foreign: z.array(z.string()),
  /** Left out of the minimal scope too. */
  unused: z.array(z.string()),
  /** Files that prove the SDK usable, and what each stands for. */
  requires: z.record(z.string(), z.string()),
  /** The CMake variables that `west build` would pass, for a project without presets. */
  variables: z.record(z.string(), z.string()),
  /** What only the releases that have a certain file insist on, with or without presets. */
  variablesIfPresent: z.record(z.string(), z.record(z.string(), z.string())).default({}),
  /** What apply-patches applies when it is given none. */
  patches: z.array(z.string()).default([]),
});

export type SdkProfile = z.output<typeof profileSchema>;

/** Undefined for a board that needs no SDK. */
export function sdkProfile(board: Board): SdkProfile | undefined {
  return readBoardFile(board, "sdk.json", profileSchema);
}
