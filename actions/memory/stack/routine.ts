import type { StackGap } from "./schema.ts";
import type { Value } from "./values.ts";

export interface Call {
  at: number;
  /** What the caller holds on the stack meanwhile. A tail call usually holds nothing. */
  depth: number;
  target: Value;

  isCertain: boolean;
  /** What the caller's own arguments must be for it to happen. */
  needs: number;
  arguments: Value[];
}

/** What the code that is entered at one address does. */
export class Routine {
  readonly address: number;
  /** The most that it holds on the stack. */
  frame = 0;
  /** The same, in code that is known to run on this stack. */
  certainFrame = 0;
  /** By how much `frame` and its calls' depths may be too high. */
  slack = 0;
  readonly calls = new Map<number, Call>();
  readonly gaps = new Map<number, StackGap["kind"]>();
  /** The addresses that it loads as constants. */
  readonly constants = new Set<number>();
  /** What it writes to fixed addresses. */
  readonly stores = new Map<number, Value>();
  /** The addresses that it writes at an unknown distance from. */
  readonly indexedStores = new Set<number>();
  /** The bytes and halves that it writes to the core's registers, by their address or its base. */
  readonly partStores = new Map<number, Value>();
  /** By place, what it writes to the vector table that the core is using. */
  readonly installs = new Map<number, Value>();
  returns = false;
  usesFloat = false;
  /** It sets the main stack's pointer back to the top. */
  restartsStack = false;
  /** It may return with the process stack in use. */
  switchesStack = false;

  constructor(address: number) {
    this.address = address;
  }
}
