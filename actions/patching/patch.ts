import type { Draft } from "./draft.ts";

/** A change to a tree. Each method works on a draft, and one that throws leaves the draft as it was. */
export interface Patch {
  /** A built-in patch's name, or a diff's file name. */
  name: string;
  sha256: string;
  /** The files that it names, less any a/ and b/. */
  files(): Promise<string[]>;
  /** Takes the patch out if the draft has it, and says whether it had. */
  undo(draft: Draft): Promise<"removed" | "absent" | "foreign">;
  /** Throws a UserError that names the file and the place when the patch does not fit. */
  apply(draft: Draft): Promise<void>;
}
