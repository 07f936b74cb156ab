import type { VerdictSettings } from "../settings/run.ts";

export interface Profile {
  expect: string[];
  reject: string[];
  /** Finds the inference time. */
  microseconds?: RegExp;
  /** The firmware reads its model from a fixed address. */
  loadsModel?: boolean;
}

const RUNTIME_FAILURES = [
  "Program loading failed",
  "Failed to get method_meta",
  "failed with status",
  "assert failed",
  "Could not allocate memory",
  "/Program identifier '.*' != expected/",
  "/kernel '.*' not found/",
  "Missing operator",
  "is not registered",
];

// Both firmwares print their closing line after a failure too, and healthy lines of the
// Ethos-U driver contain "error" and "fault".
export const PROFILES: Record<NonNullable<VerdictSettings["expectProfile"]>, Profile> = {
  tutorial: {
    expect: [
      "/[1-9]\\d* inferences finished/",
      "/CM33: [1-9]\\d* output\\(s\\):/",
      "Program complete, exiting.",
    ],
    reject: [
      ...RUNTIME_FAILURES,
      "*** HARD FAULT ***",
      "USAGE FAULT PC=0x",
      "BF PC=",
      "ET_PAL_ABORT CALLED",
      "ethosu_init FAILED",
      ") FAILED!",
      "Failed to allocate scratch buffer",
      "Ethos-U invocation failed",
      "Malformed vela_bin_stream",
      "NPU config mismatch",
      "NPU arch mismatch",
      "NPU error(s) occured",
      "not aligned to 16 bytes",
      "bus_status_error 0x1",
    ],
    loadsModel: true,
  },
  cifarnet: {
    expect: ["Model executed successfully.", "/Detected: cat\\b/", "Program complete, exiting."],
    reject: [
      ...RUNTIME_FAILURES,
      "No label detected",
      "/Detected: (?!cat\\b)\\w+ \\(/",
      "Microcode version mismatch",
    ],
    microseconds: /Inference time: (\d+) us/,
  },
};
