import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { globSync } from "tinyglobby";
import { fromSource } from "./cli.ts";
import { repoRoot, scratch, writeTree } from "./files.ts";

const MANIFESTS = ["action.yml", "*/action.yml", "internal/*/action.yml", ".github/workflows/*.yml"];

async function generateFromSource(root: string) {
  const { stubs } = await import("../../scripts/lib/generated/stubs.ts");
  const { stepManifests } = await import("../../scripts/lib/generated/manifests.ts");
  const { rootManifest } = await import("../../scripts/lib/generated/root-action.ts");
  writeTree(
    path.join(root, "dist"),
    Object.fromEntries(stubs(pathToFileURL(path.join(repoRoot, "actions/index.ts")).href)),
  );
  writeTree(root, Object.fromEntries(await stepManifests()));
  writeTree(root, { "action.yml": await rootManifest() });
}

/**
 * A copy of the product as a runner would check it out. act and actionlint do not know `uses: $/x`,
 * so it is rewritten: to `org/et-cm33/x@v1` unless `rewrite` says otherwise.
 */
export async function stageProduct(rewrite = (target: string) => `org/et-cm33/${target}@v1`) {
  const root = scratch();
  const shipped = JSON.parse(fs.readFileSync(path.join(repoRoot, "package.json"), "utf8")).files;
  const patterns = [
    "package.json",
    "LICENSE",
    ".github/actionlint.yaml",
    ...MANIFESTS,
    ...shipped.map((folder: string) => `${folder}/**`),
  ];
  for (const file of globSync(patterns, { cwd: repoRoot, dot: true, ignore: ["**/build/**"] })) {
    fs.cpSync(path.join(repoRoot, file), path.join(root, file));
  }
  if (fromSource) await generateFromSource(root);
  for (const file of globSync(MANIFESTS, { cwd: root, absolute: true, dot: true })) {
    fs.writeFileSync(
      file,
      fs.readFileSync(file, "utf8").replace(/uses: \$\/(\S+)/g, (_, target) => `uses: ${rewrite(target)}`),
    );
  }
  return root;
}
