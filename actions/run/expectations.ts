import { publicName } from "../settings/input.ts";
import type { VerdictSettings } from "../settings/run.ts";

const EXPECTATIONS = [
  "input",
  "expectedOutput",
  "testSet",
  "expect",
  "reject",
  "expectProfile",
  "messages",
] as const;

/** The inputs that are set, and that only a run can honour. Limits are the gate's. */
export function givenExpectations(settings: VerdictSettings): string[] {
  const given = EXPECTATIONS.filter((key) => [settings[key] ?? []].flat().length > 0).map(publicName);
  return Object.keys(settings.stimuli).length > 0 ? [...given, "stimuli"] : given;
}
