// Writes every file that is derived from the steps' inputs. With --check, fails if one is stale.
import fs from "node:fs";
import { writeFileIfChanged } from "../../actions/host/files.ts";
import { log } from "../../actions/host/log.ts";
import { productPath } from "../../actions/host/product.ts";
import { boardSchemas } from "./generated/board-schemas.ts";
import { configSchema } from "./generated/config-schema.ts";
import { stepManifests } from "./generated/manifests.ts";
import { referencePage } from "./generated/reference.ts";
import { rootManifest } from "./generated/root-action.ts";
import { runSchema } from "./generated/run-schema.ts";

const files = new Map([
  ...(await stepManifests()),
  ["action.yml", await rootManifest()],
  ["docs/reference/inputs.md", await referencePage()],
  ["data/et-cm33.schema.json", configSchema()],
  ["data/run.schema.json", runSchema()],
  ...boardSchemas(),
]);

for (const [name, content] of files) {
  const file = productPath(name);
  if (!process.argv.includes("--check")) {
    writeFileIfChanged(file, content);
  } else if (!fs.existsSync(file) || fs.readFileSync(file, "utf8") !== content) {
    log.error(`${name} is stale. Run "npm run generate" and commit the result.`);
    process.exitCode = 1;
  }
}
