/** What is known of a library's calls through pointers. All names are as linked. */
export interface Rule {
  callers: RegExp;
  targets?: RegExp;
  /** Otherwise, a library with none of `targets` is not the one that this rule knows. */
  mayBeNone?: true;
  /** The arrays that the linker fills, by the stem of their symbols. */
  arrays?: string[];
  /** The functions that register a callback, and which of their arguments it is. */
  registered?: [RegExp, number][];
  /** With one of these linked, there may be other targets. */
  unless?: RegExp;
  /** The file that some code must come from. Link-time optimisation names none, and may dissolve a registration. */
  source?: RegExp;
}
