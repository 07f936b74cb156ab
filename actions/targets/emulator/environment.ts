import fs from "node:fs";
import { productPath } from "../../host/product.ts";
import { providePythonEnvironment } from "../../host/python.ts";
import { installedPackages } from "../../model/packages.ts";
import type { EmulatorSettings } from "../../settings/routes.ts";

function readPins(): string[] {
  return (
    fs.readFileSync(productPath("python", "et_cm33_emulator", "requirements.txt"), "utf8").match(/^\w.*/gm) ??
    []
  );
}

async function hasPins(python: string, pins: string[]): Promise<boolean> {
  const installed = await installedPackages(python);
  const pinned = pins.map((pin) => pin.split(";")[0]);
  return ["unicorn", "numpy"].every((name) => pinned.includes(`${name}==${installed[name]?.version ?? ""}`));
}

/** A Python with Unicorn and numpy. One that the user names, and that has the pinned releases, needs no install. */
export async function emulatorPython(settings: EmulatorSettings): Promise<string> {
  const ready = process.env.ET_CM33_EMULATOR_PYTHON;
  if (ready) return ready;
  const pins = readPins();
  if (settings.python !== undefined && (await hasPins(settings.python, pins))) return settings.python;
  const recipe = {
    kind: "emulator",
    label: "the emulator (Unicorn and numpy)",
    // Without bytecode, every run would spend a second compiling numpy.
    installs: [["--no-deps", "--only-binary", ":all:", "--compile", ...pins]],
  };
  return (await providePythonEnvironment(recipe, settings)).python;
}
