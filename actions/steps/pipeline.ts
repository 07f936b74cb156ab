import { boardReference } from "../boards/boards.ts";
import { runPipeline } from "../pipeline/pipeline.ts";
import { reportPipeline } from "../pipeline/report.ts";
import { allSettings, settingGroups } from "../settings/all.ts";
import { defaultConfigFile } from "./resolve.ts";
import { configInput, defineStep } from "./step.ts";

export default defineStep({
  description: "Export, set up, build, check and run, overlapping what it can.",
  inputs: { config: configInput, ...allSettings },
  // The names that setup-toolchain and setup-sdk use.
  aliases: {
    version: {
      description: "`sdk-version` when it is a tag such as `v25.09.00`, and `toolchain` otherwise.",
      standsFor: (value) => (/^v?2\d\./i.test(value) ? "sdk-version" : "toolchain"),
    },
    url: { description: "The same as `toolchain-url`.", standsFor: () => "toolchain-url" },
    sha256: { description: "The same as `toolchain-sha256`.", standsFor: () => "toolchain-sha256" },
  },
  groups: settingGroups,
  outputs: {
    verdict: "`pass`, `flashed`, `fail` or `error`.",
    board: "The board's id, or the folder of your own.",
    "ran-on": "Where the firmware ran, such as `imx93` or `imx93-emulated`. Empty when nothing ran.",
    "output-dir": "The folder with the firmware and the reports.",
    elf: "The firmware.",
    map: "The linker map.",
    "executorch-dir": "The ExecuTorch package that was linked, if any.",
  },
  hasVerdict: true,
  buildsFirmware: true,
  async run(values, typed) {
    const result = await runPipeline(values, { typed, config: values.config ?? defaultConfigFile() });
    const { verdict, board, folder, firmware } = result;
    return {
      ...reportPipeline(result),
      outputs: {
        verdict,
        board: boardReference(board),
        "ran-on": result.run?.ranOn,
        "output-dir": folder,
        elf: firmware?.elf,
        map: firmware?.map,
        "executorch-dir": firmware?.executorch?.path,
      },
      environment: firmware?.neutron && { NEUTRON_LIB_DIR: firmware.neutron.folder },
    };
  },
});
