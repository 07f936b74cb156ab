import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Outputs } from "../../actions/host/outputs/outputs.ts";
import { keepingBaseline } from "../../actions/pipeline/baseline-file.ts";
import { scratch } from "../support/files.ts";

/** An output folder whose pipeline was killed after it had replaced the baseline. */
function interrupted() {
  const outputDir = scratch();
  const outputs = new Outputs(outputDir);
  const baseline = outputs.write("memory.json", "before the kill");
  const place = { outputDir, board: undefined, baseline };
  void keepingBaseline(place, () => {
    outputs.write("memory.json", "of the killed run");
    return new Promise<never>(() => {});
  });
  const comparedWith = async () =>
    (
      await keepingBaseline(place, async (file) => ({
        verdict: "pass",
        text: fs.readFileSync(file!, "utf8"),
      }))
    ).text;
  return { place, outputs, comparedWith };
}

test("the run after a killed one has the same baseline", async () => {
  expect(await interrupted().comparedWith()).toBe("before the kill");
});

test("a build in between replaces a killed run's baseline", async () => {
  const { place, outputs, comparedWith } = interrupted();
  await keepingBaseline({ ...place, baseline: undefined }, async () => {
    outputs.write("memory.json", "newer");
    return { verdict: "pass" };
  });
  expect(await comparedWith()).toBe("newer");
});

test("so does a file that the user puts there", async () => {
  const { place, comparedWith } = interrupted();
  fs.writeFileSync(path.join(place.outputDir, "memory.json"), "the user's");
  expect(await comparedWith()).toBe("the user's");
});
