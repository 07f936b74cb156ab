import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { UserError } from "../formats/errors.ts";
import { run } from "../host/process.ts";

/** The Pythons that Vela and the other pinned packages have wheels for. */
export const PYTHON_VERSIONS = { oldest: "3.10", newest: "3.13" };

export type InstalledPackages = Partial<Record<string, { version: string; folder: string }>>;

const LIST_PACKAGES = `
import sys
sys.path[:] = filter(None, sys.path)
import importlib.metadata, json, re
found = {}
for package in importlib.metadata.distributions():
    about = package.metadata
    name = re.sub(r"[-_.]+", "-", about.get("Name", "")).lower()
    found.setdefault(name, {"version": about.get("Version", ""), "folder": str(package.locate_file(""))})
print(json.dumps(found))`;

const listings = new Map<string, Promise<InstalledPackages>>();

/** What a Python has installed, by normalised name. Nothing is imported, so this is quick. */
export function installedPackages(python: string): Promise<InstalledPackages> {
  const listing =
    listings.get(python) ??
    run(python, ["-c", LIST_PACKAGES], { failure: `Cannot list the packages of ${python}.` }).then(
      (json) => JSON.parse(json.slice(json.lastIndexOf("\n{") + 1)) as InstalledPackages,
    );
  listings.set(python, listing);
  return listing;
}

/** pip's arguments for an index's URL, a folder laid out as an index, or a folder of wheels. */
export function indexArguments(index: string, input: string): string[] {
  if (!path.isAbsolute(index)) return ["--index-url", index];
  if (!fs.statSync(index, { throwIfNoEntry: false })?.isDirectory())
    throw new UserError(`"${input}" is ${index}, which is neither a URL nor a folder. Check the path.`);
  const url = pathToFileURL(index).href;
  const hasWheels = fs.readdirSync(index).some((name) => name.endsWith(".whl"));
  return hasWheels ? ["--no-index", "--find-links", url] : ["--index-url", url];
}
