import type { Board } from "../boards/boards.ts";
import type { Descriptor } from "../formats/descriptor.ts";
import type { Elf } from "../formats/elf.ts";
import type { NamedRange } from "../formats/ranges.ts";

export interface Image {
  board: Board;
  elf: Elf;
  /** Present in firmware that we built. */
  descriptor?: Descriptor;
}

/** The world outside the chip, as the emulator takes it. */
export interface Stimuli {
  world: Partial<Record<"recordings" | "targets" | "pins" | "terminals" | "standIns", object[]>>;
  /** Whether they expect something of the firmware, and so can be all that it is judged by. */
  haveExpectations: boolean;
}

/** The firmware is held when it reaches `entry`. Each call then has the stack below `stack`, and returns to `back`. */
export interface CallPlaces {
  entry: number;
  back: number;
  stack: number;
}

/** What a route needs to start the firmware once. */
export interface Start extends Image {
  /** The memory outside the image that the firmware uses. */
  areas: NamedRange[];
  /** What goes into that memory before the start. */
  writes: { name: string; address: number; data: Uint8Array }[];
  usesNpu: boolean;
  stimuli?: Stimuli;
  calls?: CallPlaces;
  /** Present when the host talks to our firmware. The request is here when it goes by UART. */
  exchange?: { serialRequest?: Buffer };
}
