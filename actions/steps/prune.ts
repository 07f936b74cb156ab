import { formatRoundedBytes } from "../formats/units.ts";
import { cacheRoot } from "../host/cache/location.ts";
import { pruneCache } from "../host/cache/prune.ts";
import { decimal, toggle, withDefault } from "../settings/input.ts";
import { defineStep } from "./step.ts";

export default defineStep({
  description: "Remove local cache entries that have not been used for a while.",
  inputs: {
    days: withDefault(decimal("Remove entries that were last used more than this many days ago."), 30),
    dryRun: toggle("List what would be removed, and remove nothing.", false),
  },
  outputs: {},
  async run({ days, dryRun }) {
    const removed = await pruneCache(days, dryRun);
    const total = formatRoundedBytes(removed.reduce((sum, { bytes }) => sum + bytes, 0));
    const lines = removed.map(({ label, bytes }) => `${formatRoundedBytes(bytes).padStart(11)}  ${label}`);
    return {
      document: { cache: cacheRoot(), dryRun, removed },
      text: [...lines, `${dryRun ? "Would free" : "Freed"} ${total} in ${cacheRoot()}.`].join("\n"),
    };
  },
});
