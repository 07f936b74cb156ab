import { UserError } from "../formats/errors.ts";
import { Draft } from "./draft.ts";
import type { PatchRecord } from "./load.ts";
import type { Patch } from "./patch.ts";
import { saveChanges, undoUnfinishedSave } from "./save.ts";

export interface PatchOptions {
  /** Work out the result and write nothing. */
  dryRun?: boolean;
  revert?: boolean;
}

export interface PatchResult {
  patches: (PatchRecord & { status: "applied" | "already applied" | "reverted" | "not applied" })[];
  /** The files that changed, or would: relative to the tree. */
  files: string[];
}

/**
 * Applies all of the patches to `root`, or none. A later patch may overlap an earlier one, so the
 * series is first taken out from its end, in memory; that is what makes a repeat harmless.
 */
export async function applyPatches(
  root: string,
  patches: readonly Patch[],
  { dryRun = false, revert = false }: PatchOptions = {},
): Promise<PatchResult> {
  if (!dryRun) undoUnfinishedSave(root);
  const draft = new Draft(root);
  const present = new Set<Patch>();
  for (const patch of patches.toReversed()) {
    const found = await patch.undo(draft);
    if (found !== "absent") present.add(patch);
    if (found === "foreign" && revert) {
      throw new UserError(
        `Something else made the change of ${patch.name}, so it cannot be reverted here. The tutorial's script leaves the original beside the file, as .bak.`,
      );
    }
  }
  const unpatched = draft.changes();
  // A revert does this too: a patch that neither comes out nor goes in is in conflict, not absent.
  for (const patch of patches) await patch.apply(draft);

  const changes = revert ? unpatched : draft.changes();
  if (!dryRun) saveChanges(root, changes);
  const [had, lacked] = revert
    ? (["reverted", "not applied"] as const)
    : (["already applied", "applied"] as const);
  return {
    patches: patches.map((patch) => ({
      name: patch.name,
      sha256: patch.sha256,
      status: present.has(patch) ? had : lacked,
    })),
    files: changes.map(({ name }) => name).sort(),
  };
}
