import { UserError } from "../formats/errors.ts";
import { file, settings, single } from "./input.ts";

/** "90%" is 90. The sign is needed, as 0.9 and 1 can each be read in two ways. */
function parsePercentage(text: string): number {
  const value = Number(/^(\d+\.?\d*|\.\d+)\s*%$/.exec(text === "0" ? "0%" : text)?.[1]);
  if (!(value <= 100))
    throw new UserError(`"${text}" is not a percentage. Write one from 0% to 100%, with its sign.`);
  return value;
}

export const testSetSetting = settings({
  testSet: file(
    "An `.npz` file of samples for the firmware to run: `inputs`, and optionally `labels`. Default: the script's `test_set`.",
  ),
});

export const accuracyDropSetting = settings({
  maxAccuracyDrop: single(
    "Fail when accuracy is further than this below the float model's or the base branch's, such as `1%` for one point.",
    parsePercentage,
  ),
});

export const accuracySettings = {
  ...testSetSetting,
  ...settings({
    minAccuracy: single(
      "Fail when less of the test set is classified rightly, such as `90%`.",
      parsePercentage,
    ),
  }),
  ...accuracyDropSetting,
};
