import { cacheSettings, pythonSettings } from "./common.ts";
import { location, program, settings, type Values } from "./input.ts";

/** Each is a row of targets/table.ts. */
export const ROUTES = ["qemu", "emulator", "renode", "remoteproc", "jlink", "linkserver", "pyocd"] as const;
export type Via = (typeof ROUTES)[number];

export const condaSettings = settings({
  condaMirror: location(
    "A URL or folder that holds the conda-forge channel, for Renode, and for a Python when none fits.",
  ),
});

/** Where the emulators come from. */
export const emulatorSettings = {
  ...cacheSettings,
  ...pythonSettings,
  ...condaSettings,
  ...settings({
    renode: program("A Renode that is installed already. Default: the pinned one, from conda-forge."),
  }),
};

export type EmulatorSettings = Values<typeof emulatorSettings>;
