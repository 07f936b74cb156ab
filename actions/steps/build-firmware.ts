import { buildFirmware } from "../firmware/build.ts";
import { publishStandIns } from "../firmware/stand-ins.ts";
import { displayPath } from "../host/files.ts";
import { forgetKeptBaseline } from "../pull-request/kept-baseline.ts";
import { buildFirmwareSettings } from "../settings/build-firmware.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Build our runner for the model, or your own CMake project, into an ELF, bin, hex and map.",
  inputs: buildFirmwareSettings,
  buildsFirmware: true,
  outputs: {
    elf: "The firmware.",
    bin: "The same as raw bytes.",
    hex: "The same as Intel HEX.",
    map: "The linker map.",
    "output-dir": "The folder that holds them, with `build.json` and `models/`.",
    "build-id": "The id that the firmware prints when it starts. Empty for a `project`.",
  },
  async run(values) {
    const firmware = await buildFirmware(values);
    await publishStandIns(values, firmware);
    const { folder, elf, bin, hex, map, record, neutron } = firmware;
    forgetKeptBaseline(values);
    const files = [elf, bin, hex, map].flatMap((file) =>
      file === undefined ? [] : `  ${displayPath(file)}`,
    );
    return {
      document: { elf, bin, hex, map, outputDir: folder, ...record },
      text: [`Built for ${record.board}${record.buildId ? `, build ${record.buildId}` : ""}:`, ...files].join(
        "\n",
      ),
      outputs: { elf, bin, hex, map: map ?? "", "output-dir": folder, "build-id": record.buildId ?? "" },
      environment: neutron && { NEUTRON_LIB_DIR: neutron.folder },
    };
  },
});
