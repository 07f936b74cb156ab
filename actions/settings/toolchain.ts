import { UserError } from "../formats/errors.ts";
import { cacheSettings } from "./common.ts";
import { choice, location, settings, single, text, type Values, withDefault } from "./input.ts";

function parseDigest(digest: string): string {
  const hex = digest.replace(/^sha256:/i, "").toLowerCase();
  if (!/^[\da-f]{64}$/.test(hex))
    throw new UserError(`"${digest}" is not a SHA-256 digest, which is 64 hexadecimal digits.`);
  return hex;
}

export const toolchainSettings = {
  ...settings({
    toolchain: text(
      "An Arm GNU Toolchain release such as `14.2.rel1`, or `system` for the machine's own. Default: the board's release, or `14.2.rel1`.",
    ),
    toolchainUrl: location(
      "The URL or path of a toolchain archive, for an unlisted release. Needs its SHA-256.",
    ),
    toolchainSha256: single("The SHA-256 of the toolchain archive.", parseDigest),
    toolchainMirror: location("A base URL or folder that holds Arm's archives under their own names."),
    multilib: withDefault(
      choice("Which of the toolchain's libraries to keep.", ["cortex-m33", "all"]),
      "cortex-m33",
    ),
  }),
  ...cacheSettings,
};

export type ToolchainSettings = Values<typeof toolchainSettings>;
