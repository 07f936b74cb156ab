import { installSystemPackages, isDisposableMachine } from "../doctor/install-packages.ts";
import { allSettings } from "../settings/all.ts";
import { toggle } from "../settings/input.ts";
import { defineStep } from "./step.ts";

const { board, toolchain, toolchainUrl, python, project, via, model, backend } = allSettings;

export default defineStep({
  description: "On a GitHub-hosted Ubuntu runner, install the system packages that the pipeline needs.",
  inputs: {
    installPackages: toggle("On GitHub-hosted Ubuntu, install missing system packages such as QEMU.", true),
    ...{ board, toolchain, toolchainUrl, python, project, via, model, backend },
  },
  outputs: {},
  async run(values) {
    const installed =
      values.installPackages && isDisposableMachine() ? await installSystemPackages(values) : [];
    return { document: { installed }, text: "" };
  },
});
