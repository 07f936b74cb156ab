import fs from "node:fs";
import path from "node:path";
import { productPath } from "../host/product.ts";
import { apiName } from "./model-api-interface.ts";

/** The main.c of a new app that calls this model or script, whatever its inputs and outputs are. */
export function starterApp(modelFile: string): string {
  const template = fs.readFileSync(productPath("firmware", "runner", "starter", "main.c"), "utf8");
  return template.replaceAll("NAME", apiName(path.parse(modelFile)));
}
