import { checkFirmware } from "../checks/check.ts";
import { UserError } from "../formats/errors.ts";

import { openBundle } from "../release/bundle.ts";
import { checksSettings } from "../settings/checks.ts";
import { boardSettings, outputSettings } from "../settings/common.ts";
import { file } from "../settings/input.ts";
import { modelSettings } from "../settings/model.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Check that an ELF will load on the board and can run the model.",
  inputs: {
    elf: file("The firmware. It need not be one that et-cm33 built."),
    bundle: file(
      "A release bundle, in place of `elf`. Its own board and models apply unless others are given.",
    ),
    ...boardSettings,
    ...modelSettings,
    ...checksSettings,
    ...outputSettings,
  },
  outputs: {
    errors: "The number of errors that are not waived.",
    warnings: "The number of warnings that are not waived.",
  },
  async run(values) {
    if (values.elf !== undefined && values.bundle !== undefined)
      throw new UserError('Give "elf" or "bundle", not both.');
    const bundle = values.bundle === undefined ? undefined : await openBundle(values.bundle);
    const elf = values.elf ?? bundle?.elf;
    if (elf === undefined) throw new UserError('There is no firmware to check. Give "elf" or "bundle".');
    const models = values.model.length > 0 ? values.model : (bundle?.models ?? []);
    const report = checkFirmware({ ...values, board: values.board ?? bundle?.board }, { elf, models });
    const { findings } = report.document;
    const errors = findings.filter(({ severity }) => severity === "error").length;
    return { ...report, outputs: { errors, warnings: findings.length - errors } };
  },
});
