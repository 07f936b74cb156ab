import { file, settings, text, texts } from "./input.ts";
import { clockInput, layoutInput } from "./layout.ts";
import { projectSettings } from "./project.ts";

export const firmwareSettings = {
  ...settings({
    app: file(
      "A folder of C and C++ sources to build on the board's port, in place of our runner. It defines `app_main`, and can call each `model` through a generated header.",
    ),
    layout: layoutInput,
    clock: clockInput,
    silicon: text(
      "The revision of the chip, for our runner or an `app`. `rt700`: `A0` or `B0`, whose flash blocks differ. Default: the SDK's.",
    ),
    firmwareFlags: texts(
      "More compiler and linker flags for our runner or an `app`, one a line, such as `-O2`.",
    ),
    executorchPackage: file("A package that `build-executorch` made, to link as it is."),
  }),
  ...projectSettings,
};
