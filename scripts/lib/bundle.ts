// Builds dist/. With --check, builds elsewhere and fails if dist/ differs.
import fs from "node:fs";
import path from "node:path";
import { buildFolderAtomically, remove, withScratchFolder } from "../../actions/host/files.ts";
import { sha256OfFolder } from "../../actions/host/hash.ts";
import { log } from "../../actions/host/log.ts";
import { run } from "../../actions/host/process.ts";
import { productPath } from "../../actions/host/product.ts";
import { stubs } from "./generated/stubs.ts";

/** A fixed place, since ncc names its chunks after their modules' paths. */
const COMPILED = "build/compiled";

function node(script: string, ...args: string[]): Promise<string> {
  return run(process.execPath, [path.join("node_modules", script), ...args], { cwd: productPath() });
}

async function bundleInto(folder: string): Promise<void> {
  // Given TypeScript, ncc would check the types a second time.
  remove(productPath(COMPILED));
  await node("typescript/bin/tsc", "--noCheck", "--noEmit", "false", "--outDir", COMPILED);
  const options = ["--no-cache", "--minify", "--quiet", "--target", "es2022", "--license", "licenses.txt"];
  await node(
    "@vercel/ncc/dist/ncc/cli.js",
    "build",
    `${COMPILED}/actions/index.js`,
    "--out",
    folder,
    ...options,
  );
  // memory.html inlines this script as text.
  const d3 = productPath("node_modules", "d3-hierarchy");
  fs.copyFileSync(path.join(d3, "dist", "d3-hierarchy.min.js"), path.join(folder, "d3-hierarchy.min.js"));
  fs.appendFileSync(
    path.join(folder, "licenses.txt"),
    `\nd3-hierarchy\nISC\n${fs.readFileSync(path.join(d3, "LICENSE"), "utf8")}`,
  );
  for (const [name, content] of stubs()) {
    fs.writeFileSync(path.join(folder, name), content, { mode: content.startsWith("#!") ? 0o755 : 0o644 });
  }
}

if (process.argv.includes("--check")) {
  await withScratchFolder(async (folder) => {
    await bundleInto(folder);
    if (sha256OfFolder(folder) === sha256OfFolder(productPath("dist"))) return;
    log.error('dist/ is stale. Run "npm run bundle" and commit the result.');
    process.exitCode = 1;
  });
} else {
  await buildFolderAtomically(productPath("dist"), bundleInto);
}
