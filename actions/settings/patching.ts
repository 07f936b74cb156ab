import { listOf, parsePath, settings, type Values } from "./input.ts";

/** What the user typed, which may be a built-in patch's name, and the folder that a path starts from. */
export interface PatchRequest {
  text: string;
  base: string;
}

function patchList(description: string): ReturnType<typeof listOf<PatchRequest>> {
  return listOf(description, (text, base) => ({ text, base: parsePath(".", base) }));
}

export const patchingSettings = settings({
  patches: patchList(
    "Patches for the SDK, in order: `imx93-got`, `ethosu-trace-log`, or unified diffs as files, folders or globs.",
  ),
});

export const executorchPatchSettings = settings({
  executorchPatches: patchList("Unified diffs for ExecuTorch, in order, as files, folders or globs."),
});

export type PatchingSettings = Values<typeof patchingSettings>;
