// Firmware can fail for want of a device that "stimuli" does not describe.
import { BeyondEmulator } from "../route.ts";

/** See python/et_cm33_emulator/world/absences.py. */
export interface Absences {
  message: string;
  /** Whether it asked for what nobody has described, and a board may well have. */
  isUnknown: boolean;
}

/** Adds them to a failure's message. One that an undescribed device may have caused is no verdict. */
export function withAbsences<Result extends { verdict: string; message?: string; fault?: unknown }>(
  result: Result,
  absences: Absences | null | undefined,
  hasCrashed: boolean,
): Result {
  if (!absences || result.verdict !== "fail") return result;
  const message = `${result.message ?? ""}\n${absences.message}`;
  if (absences.isUnknown && !hasCrashed && !result.fault) throw new BeyondEmulator(message);
  return { ...result, message };
}
