import { expect, it, vi } from "vitest";
import { loadModel } from "../../actions/model/load.ts";
import { buildTwin } from "../../actions/pipeline/twin.ts";
import { runFirmware } from "../../actions/run/run.ts";
import { allSettings } from "../../actions/settings/all.ts";
import { resolveInputs } from "../../actions/steps/resolve.ts";
import { scratch } from "../support/files.ts";
import { standInPackage, writeStandInModel } from "../support/firmware.ts";
import { ethosUDelegate, writeModel } from "../support/pte.ts";

async function twinOf(model: string, more: Record<string, string> = {}) {
  vi.stubEnv("ET_CM33_CACHE", scratch());
  const inputs: Record<string, string> = {
    ...{ board: "imx93", toolchain: "system", "executorch-package": standInPackage },
    ...{ layout: "model=0xC0000000+1M", patches: "imx93-got", ...more },
  };
  const settings = await resolveInputs({ inputs: allSettings } as any, (name) => inputs[name]);
  return buildTwin(settings as any, { folder: scratch(), models: [loadModel(model)] } as any);
}

const model = writeStandInModel(`${scratch()}/m.pte`);

it("runs a board's CPU-only model on QEMU, without the board's layout and patches", async () => {
  const { settings, firmware } = (await twinOf(model)) as any;
  const { document } = await runFirmware(settings, { elf: firmware.elf, models: [model] });
  expect(document).toMatchObject({ verdict: "pass", board: "qemu", outputsChecked: true });
});

it("leaves alone a model for the NPU, and a pipeline that is told not to run", async () => {
  expect(
    await twinOf(writeModel(`${scratch()}/npu.pte`, { delegates: [ethosUDelegate({})] })),
  ).toBeUndefined();
  expect(await twinOf(model, { run: "false" })).toBeUndefined();
});
