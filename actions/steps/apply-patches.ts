import { patchInPlace } from "../sdk/patch-in-place.ts";
import { file, toggle } from "../settings/input.ts";
import { patchingSettings } from "../settings/patching.ts";
import { sdkSettings } from "../settings/sdk.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description:
    "Apply patches to the SDK, all or none. With none named, it applies the board's built-in ones.",
  inputs: {
    sdk: sdkSettings.sdk,
    ...patchingSettings,
    board: sdkSettings.board,
    target: file("A folder to patch in place of the SDK, such as an ExecuTorch checkout."),
    dryRun: toggle("Say what would change, and change nothing.", false),
    revert: toggle("Take the patches out again.", false),
  },
  outputs: {
    changed: "`true` when a file changed, or would have in a dry run.",
    files: "Those files, one a line, relative to `mcuxsdk/` or the target.",
  },
  async run(values) {
    const { root, patches, files } = await patchInPlace(values);
    const lines = [
      ...patches.map(({ name, status }) => `${name}: ${status}`),
      ...files.map((name) => `  ${name}`),
      `${files.length} ${files.length === 1 ? "file" : "files"} ${values.dryRun ? "would change (dry run)" : "changed"} in ${root}`,
    ];
    return {
      document: { root, patches, files, dryRun: values.dryRun },
      text: lines.join("\n"),
      outputs: { changed: files.length > 0, files: files.join("\n") },
    };
  },
});
