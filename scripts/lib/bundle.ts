// Builds dist/. With --check, builds elsewhere and fails if dist/ differs.
import fs from "node:fs";
import path from "node:path";
import * as esbuild from "esbuild";
import { buildFolderAtomically, remove, withScratchFolder } from "../../actions/host/files.ts";
import { sha256OfFolder } from "../../actions/host/hash.ts";
import { log } from "../../actions/host/log.ts";
import { run } from "../../actions/host/process.ts";
import { productPath } from "../../actions/host/product.ts";
import { recipeDigest, RECIPES } from "../../actions/host/recipe-digest.ts";
import { stubs } from "./generated/stubs.ts";

/** A fixed place, since ncc names its chunks after their modules' paths. */
const COMPILED = "build/compiled";

function runScript(script: string, ...args: string[]): Promise<string> {
  return run(process.execPath, [path.join("node_modules", script), ...args], { cwd: productPath() });
}

/** ncc keeps every module of a package that does not declare itself free of side effects. */
async function trimToolkit(): Promise<void> {
  const unusedIsDroppable: esbuild.Plugin = {
    name: "drop-oidc",
    setup(build) {
      build.onResolve({ filter: /oidc-utils/ }, (args) => ({
        path: path.join(args.resolveDir, args.path),
        sideEffects: false,
      }));
    },
  };
  await esbuild.build({
    absWorkingDir: productPath(),
    entryPoints: ["actions/github/toolkit.ts"],
    outfile: `${COMPILED}/actions/github/toolkit.js`,
    bundle: true,
    format: "esm",
    platform: "node",
    plugins: [unusedIsDroppable],
  });
}

/** The sources do not ship, so the bundle gets their digests as constants. */
function fixRecipeDigests(): void {
  const names = Object.keys(RECIPES) as (keyof typeof RECIPES)[];
  const digests = JSON.stringify(Object.fromEntries(names.map((name) => [name, recipeDigest(name)])));
  fs.writeFileSync(
    productPath(COMPILED, "actions/host/recipe-digest.js"),
    `export const recipeDigest = (name) => (${digests})[name];\n`,
  );
}

/** ncc would minify only the entry, and none of the lazy chunks. Names stay, for stack traces. */
async function minifyChunks(folder: string): Promise<void> {
  for (const name of fs.readdirSync(folder).filter((file) => file.endsWith("index.js"))) {
    const file = path.join(folder, name);
    const { code } = await esbuild.transform(fs.readFileSync(file), {
      minifyWhitespace: true,
      minifySyntax: true,
      lineLimit: 500,
      legalComments: "none",
    });
    fs.writeFileSync(file, code);
  }
}

/** ncc turns an import that it cannot resolve into a call that fails only when it is reached. */
function refuseUnresolvedImports(folder: string): void {
  for (const name of fs.readdirSync(folder)) {
    const missing = /eval\("require"\)\("(\.[^"]*)"\)/.exec(
      fs.readFileSync(path.join(folder, name), "utf8"),
    )?.[1];
    if (missing !== undefined)
      throw new Error(`The import of ${missing} was not bundled. Import it statically.`);
  }
}

/** ncc takes a constant path to a file of this repository for an asset, copies it and redirects the code there. */
function refuseAssets(folder: string): void {
  const asset = fs
    .readdirSync(folder)
    .find((name) => !/index\.js$|^(licenses\.txt|package\.json)$/.test(name));
  if (asset !== undefined)
    throw new Error(`ncc redirected a path to its own copy of ${asset}. Do not resolve it as a constant.`);
}

/** memory.html inlines this script as text. */
async function bundlePageScript(folder: string): Promise<void> {
  const licence = fs.readFileSync(productPath("node_modules", "d3-hierarchy", "LICENSE"), "utf8");
  await esbuild.build({
    absWorkingDir: productPath(),
    entryPoints: ["browser/main.ts"],
    outfile: path.join(folder, "memory-page.js"),
    bundle: true,
    minify: true,
    lineLimit: 500,
    footer: { js: `/* Includes d3-hierarchy.\n${licence}*/` },
  });
  fs.appendFileSync(path.join(folder, "licenses.txt"), `\nd3-hierarchy\nISC\n${licence}`);
}

async function bundleInto(folder: string): Promise<void> {
  // Given TypeScript, ncc would check the types a second time.
  remove(productPath(COMPILED));
  await runScript("typescript/bin/tsc", "--noCheck", "--noEmit", "false", "--outDir", COMPILED);
  await trimToolkit();
  fixRecipeDigests();
  const options = ["--no-cache", "--quiet", "--target", "es2022", "--license", "licenses.txt"];
  await runScript(
    "@vercel/ncc/dist/ncc/cli.js",
    "build",
    `${COMPILED}/actions/index.js`,
    "--out",
    folder,
    ...options,
  );
  await minifyChunks(folder);
  refuseUnresolvedImports(folder);
  refuseAssets(folder);
  await bundlePageScript(folder);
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
